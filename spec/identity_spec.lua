-- Which functions share a row, and whose name it gets. Allocations are exact, so they do the counting.

local habits = require "habits"
local lalloc, lheap, lprof = require "lalloc", require "lheap", require "lprof"
local native = require "native"
local profiles = require "spec.support.profiles"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local function compile(source, name)
  return assert(
    load(source, name or "=chunk", "t", setmetatable({ habits = habits, native = native }, { __index = _G }))
  )
end

-- Sorted "name=blocks" for the functions from a source that allocate in their own frames.
local function rows(profile, source)
  local found = {}
  for _, row in ipairs(profile:functions({ metric = "count" })) do
    found[#found + 1] = row.self > 0
        and row.source == source
        and row.name ~= "(main chunk)"
        and row.name .. "=" .. row.self
      or nil
  end
  table.sort(found)
  return table.concat(found, " ")
end

local function allocations(source, ...)
  return (lalloc.run(compile(source), ...))
end

-- Returns what a chunk returns, once the chunk itself is gone.
local function orphan(chunk)
  local result = chunk()
  chunk = nil -- luacheck: ignore 311
  collectgarbage()
  return result
end

describe("C closures of one C function", function()
  it("get their own time", function()
    local api = { cheap = habits.bind(0.0005, 0), costly = habits.bind(0.0045, 0) }
    local profile = lprof.run(profiles.repeat_for, 0.4, function()
      for _, call in pairs(api) do
        call()
      end
    end)
    assert.near(90, profiles.share(profile, "api.costly"), 12)
    assert.near(10, profiles.share(profile, "api.cheap"), 9.9)
  end)

  it("get their own allocations, from one call site too", function()
    local api = { one = habits.bind(0, 8), two = habits.bind(0, 8) }
    local profile =
      allocations("local api = ... for _, name in ipairs({ 'one', 'two', 'two' }) do api[name]() end", api)
    assert.equal("api.one=1 api.two=2", rows(profile, "[C]"))
  end)

  it("stay one entry if they are made by the thousand, whatever addresses they reuse", function()
    local profile = allocations([[
      for _ = 1, 20000 do for _ in habits.bind(0, 8) do end end
      for _ = 1, 10000 do local step = habits.bind(0, 8) step() local skip = habits.bind(0, 8) skip() end
    ]])
    assert.equal("(for iterator)=20000 habits.bind=40000 skip=10000 step=10000", rows(profile, "[C]"))
  end)

  it("are named after the classes of sol2 and LuaBridge, in snapshots too", function()
    local sol = { __name = "sol.sol::d::u<game::Player>", __newindex = habits.bind(0, 8) }
    function sol.__index()
      return habits.bind(0, 8)
    end
    local bridge = { __index = habits.bind(0, 8), [habits.pointer(0x71)] = "const Enemy" }
    local objects = { native.userdata(8, sol), native.userdata(8, bridge) }
    local profile =
      allocations("local a, b = ... a:update() a.health = 1 a.health = 2 local _ = b.rage", table.unpack(objects))
    assert.equal(
      "Enemy.rage (get)=1 game::Player.health (set)=2 game::Player:update=1 habits.bind=1",
      rows(profile, "[C]")
    )
    for _, strings in ipairs({ 0, 64 }) do
      local snapshot = lheap.snapshot({ strings = strings })
      assert.same({ 1, 1 }, { #snapshot:objects({ class = "game::Player" }), #snapshot:objects({ class = "Enemy" }) })
    end
  end)

  it("are globals, not fields of another name for the globals", function()
    package.loaded.b, _G.bound_global = _G, habits.bind(0, 8)
    finally(function()
      package.loaded.b, _G.bound_global = nil, nil
    end)
    assert.equal("bound_global=1", rows(lalloc.run(_G.bound_global), "[C]"))
  end)
end)

describe("lprof.name", function()
  it("names one closure, in Lua or in C, and not its siblings", function()
    local make =
      compile("local function make(own) local function made() return {}, own end return made end return make")()
    local first, second, third, bound = make(), make(), make(), habits.bind(0, 8)
    assert(lprof.name(first, "search") and lprof.name(second, "add") and lprof.name(bound, "Physics:step"))
    local profile = allocations("for _, call in ipairs({ ... }) do call() end", first, second, second, third, bound)
    assert.same({ "add=2 made=1 search=1", "Physics:step=1" }, { rows(profile, "chunk"), rows(profile, "[C]") })
  end)

  it("covers what the function has already used, and keeps it no longer alive", function()
    local recording, watch =
      lalloc.start(), setmetatable({ compile("return function() return {} end")() }, { __mode = "v" })
    local late = watch[1]
    late()
    lprof.name(late, "renamed")
    late()
    late = nil -- luacheck: ignore 311
    collectgarbage()
    assert.same({ "renamed=2" }, { rows(recording:stop(), "chunk"), watch[1] })
  end)

  it("wants a function and a name", function()
    for _, arguments in ipairs({ { {}, "a" }, { print }, { print, "" } }) do
      assert.is_false(pcall(lprof.name, table.unpack(arguments)))
    end
  end)
end)

describe("a name", function()
  it("is not that of one of the functions that a wrapper stands for", function()
    local profile = allocations([[
      local function logged(action) return function() action() return {} end end
      API = { search = logged(type and function() end), add = logged(function() end) }
      API.search() API.search() API.add()
    ]])
    assert.equal("(anonymous)=3 logged=4", rows(profile, "chunk"))
  end)

  it("is the key that all the closures share", function()
    local make = orphan(compile("return function(own) return function() return {}, own end end"))
    local first, second = { tick = make() }, { tick = make() }
    local function call_both()
      return pcall(first.tick), pcall(second.tick)
    end
    assert.equal("tick=2", rows(lalloc.run(call_both), "chunk"))
  end)

  it("never holds a key that is the program's data", function()
    for _, user in ipairs({ "alice@example.org", "alice", "Alice" }) do
      local sessions = { [user] = { _name = user, close = orphan(compile("return function() return {} end")) } }
      local callbacks = { [user] = orphan(compile("return function() return { 1 } end")) }
      local profile = lalloc.run(function()
        sessions[user].close()
        callbacks[user]()
      end)
      assert.equal("(anonymous)=2 close=1", rows(profile, "chunk"))
    end
  end)

  it("is not a module's key that the source computes, even if that code is gone", function()
    local source = "local M = {}\nM[...] = function() return {} end\nreturn M"
    local user = ("alice_%d"):format(7)
    package.loaded.waiting = orphan(function()
      return load(source)(user)
    end)
    finally(function()
      package.loaded.waiting = nil
    end)
    assert.no.matches(user, lalloc.run(package.loaded.waiting[user]):render("folded"))
  end)

  it("is the one that it was defined by, not an alias", function()
    local source = "local M = {}\nfunction M.search() return {} end\nM.find = M.search\nreturn M"
    package.loaded.aliased = orphan(assert(loadfile(shell.script(source))))
    finally(function()
      package.loaded.aliased = nil
    end)
    assert.matches("aliased.search", lalloc.run(package.loaded.aliased.search):render("folded"))
  end)

  it("is the key in a table of definitions, even if the code never spells it out", function()
    local handlers = orphan(function()
      return compile("local on = {} function on.login() return {} end function on.leave() return {} end return on")()
    end)
    local profile = allocations("local all = ... for _, call in pairs(all) do pcall(call) end", handlers)
    assert.equal("handlers.leave=1 handlers.login=1", rows(profile, "chunk"))
  end)

  it("is there for every function of the standard library, even one that is stored nowhere", function()
    local names = shell.evaluate([[
      local lalloc, names = require "lalloc", {}
      local functions = { io.stdin:lines(), (utf8.codes("", true)), table.unpack(package.searchers) }
      for _, library in ipairs({ _G, io, debug, package, string, getmetatable(""), getmetatable(io.stdin) }) do
        for name, value in pairs(library) do
          local harmless = name ~= "debug" and name ~= "print" and name ~= "sethook" and name ~= "dofile"
          functions[#functions + 1] = type(value) == "function" and harmless and value or nil
        end
      end
      local loaded, path = package.loaded, package.path
      for _, call in ipairs(functions) do
        -- Each allocates a message, or something else.
        local profile = lalloc.run(pcall, call, setmetatable({}, { __name = ("x"):rep(50) }), {})
        for _, row in ipairs(profile:functions()) do names[row.name] = row.kind == "c" or nil end
      end
      return names
    ]])
    for name in pairs(names) do
      assert.not_matches("0x", name)
    end
    for _, name in ipairs({
      "(preload searcher)",
      "(all-in-one searcher)",
      "(utf8.codes iterator)",
      version.IS_53 and "string.rep" or "string.__add",
      "require",
    }) do
      assert.is_true(names[name], name)
    end
  end)

  it("comes from the source if the bytecode that defined it is gone, unless the file has changed", function()
    local SOURCE =
      "local function lex(a, ...)\n  return {}\nend\nlocal scan = function(b)\n  return {}\nend\nreturn { lex, scan }"
    local function run(chunk, source)
      local functions = orphan(chunk)
      return rows(allocations("for _, call in ipairs(...) do pcall(call) end", functions), source)
    end
    for _, text in ipairs({ SOURCE, "\u{FEFF}" .. SOURCE:gsub("\n", "\r\n"):gsub("function lex", "function\tlex ") }) do
      local path = shell.write(shell.path(), text)
      local functions = orphan(function()
        return dofile(path)
      end)
      assert.equal("lex=1 scan=1", rows(allocations("for _, call in ipairs(...) do pcall(call) end", functions), path))
    end
    assert.equal(
      "lex=1 scan=1",
      run(function()
        return load(SOURCE)()
      end, '[string "local function lex(a, ...)..."]')
    )
    local path = shell.script(SOURCE)
    assert.equal(
      "(anonymous)=1 scan=1",
      run(function()
        return dofile(path), shell.write(path, (SOURCE:gsub("lex%(a", "other(z")))
      end, path)
    )
  end)

  it("has its table's key if it has namesakes", function()
    local profile = allocations([[
      local visitors = { op = { after = function() return {} end, only = function() return {} end },
        ["if"] = { nested = { 1 }, after = function() return {} end } }
      local fallback = { after = function() return {} end }
      for _, call in ipairs({ visitors.op.after, visitors.op.only, visitors["if"].after, fallback.after }) do call() end
    ]])
    assert.equal("fallback.after=1 if.after=1 only=1 op.after=1", rows(profile, "chunk"))
  end)
end)

describe("different functions", function()
  it("stay apart when they are stripped and alike", function()
    local bytecode = string.dump(load("return function() return {} end"), true)
    local functions = { load(bytecode)(), load(bytecode)() }
    collectgarbage()
    local profile = allocations("local f = ... pcall(f[1]) pcall(f[2]) pcall(f[2])", functions)
    assert.equal("(anonymous)=1 (anonymous)=2", rows(profile, "?"))
  end)

  it("stay apart when they share a chunk name and differ only in what they call", function()
    local profile = lalloc.run(function()
      for _, call in ipairs({ "math.abs(1)", "math.sin(1)", "math.abs(2)", "tostring(true)", "type(true)" }) do
        compile(call .. " return {}", "=script")()
      end
    end)
    local blocks = {}
    for _, row in ipairs(profile:functions({ metric = "count" })) do
      blocks[#blocks + 1] = row.source == "script" and row.self or nil
    end
    assert.same({ 2, 1, 1, 1 }, blocks)
  end)

  it("stay apart in a merge when they are stripped, and each profile has only one", function()
    local function profile_of(source)
      local stripped = load(string.dump(compile(source), true))
      return (lalloc.run(stripped()))
    end
    local one, two = "return function() return {} end", "return function() return {}, {} end"
    local sum = profile_of(one):merge(profile_of(two)):merge(profile_of(two))
    assert.equal("(anonymous)=1 (anonymous)=4", rows(sum, "?"))
  end)

  it("stay apart when they share a line and differ only in a constant", function()
    local SOURCE = "local f = { function() return {}, 1 end, function() return {}, 2 end } "
    assert.equal(
      "(anonymous)=1 (anonymous)=2",
      rows(allocations(SOURCE .. "pcall(f[1]) pcall(f[2]) pcall(f[2])"), "chunk")
    )
    local functions = orphan(function()
      return compile(SOURCE .. "return f", "=gone")()
    end)
    local profile = allocations("local f = ... pcall(f[1]) pcall(f[2]) pcall(f[2])", functions)
    assert.equal("(anonymous)=1 (anonymous)=2", rows(profile, "gone"))
  end)

  it("stay apart when their chunks have long names, whose ends are kept", function()
    local folder = "mods/" .. ("very long/"):rep(30)
    local functions = lalloc
      .run(function()
        load("local _ = {}", folder .. "a/crops.lua")()
        load("local _ = {}", folder .. "a/water.lua")()
      end)
      :render("folded")
    assert.matches('%[string "mods/[^\n]*/crops.lua"%]', functions)
    assert.matches('%[string "mods/[^\n]*/water.lua"%]', functions)
  end)

  it("stay apart in pprof and in folded stacks", function()
    local profile = lalloc.run(function()
      compile("local function work() return {} end work()", "@a/init.lua")()
      compile("local function work() return {} end work() work()", "@b/init.lua")()
      compile("pcall(function() return {} end) pcall(function() return {}, {} end)")()
    end)
    local path = shell.path(".pb.gz")
    assert(profile:save(path))
    local top = readers.pprof_top(path, "-sample_index=alloc_objects")
    assert.same({ 1, 2 }, { top["work a/init.lua:1"][1], top["work b/init.lua:1"][1] })
    assert.same({ 1, 2 }, { top["(anonymous) chunk:1"][1], top["(anonymous) chunk:1 #2"][1] })
    assert.matches("(anonymous) (chunk:1) #2 ", profile:render("folded"), 1, true)
  end)

  it("stay apart when their C++ names are long and begin alike #host", function()
    local source, library = shell.path(".cpp"), shell.path(".so")
    shell.write(
      source,
      ([[
      #include <lua.hpp>
      template <class A, int N> __attribute__((noinline)) void work() { for (volatile int i = 0; i < 300000; i = i + 1); }
      struct %s {};
      extern "C" int call(lua_State *) { work<%s, 1>(); work<%s, 2>(); return 0; }
    ]]):gsub("%%s", ("Long"):rep(100))
    )
    shell.output({
      "c++",
      "-shared",
      "-fPIC",
      "-O1",
      "-I" .. shell.LUA_HEADERS,
      source,
      "-o",
      library,
      env = "LD_PRELOAD=",
    })
    local profile = lprof.run({ native = true }, profiles.repeat_for, 0.3, assert(package.loadlib(library, "call")))
    for number = 1, 2 do
      assert.near(50, profiles.share(profile, ("void work<%s, %d>()"):format(("Long"):rep(100), number)), 30)
    end
  end)
end)

describe("one function", function()
  it("stays one row when it is compiled again with other constants", function()
    for _, line_break in ipairs({ " ", "\n" }) do
      local profile = lalloc.run(function()
        for _, constant in ipairs({ "1", "300", "70000", "1e100", "-5", "'7'" }) do
          local source =
            "local M = {} function M.render(x) local y = x + %s if x == %s then y = 0 end%sreturn {} end return M"
          local page = compile(source:format(constant:gsub("'", ""), constant, line_break), "@page.tpl")()
          page.render(2)
        end
      end)
      assert.matches("^%a+.render=6$", rows(profile, "page.tpl"))
    end
  end)

  it("of very many in a chunk has its own name, however they are laid out", function()
    for _, form in ipairs({
      "M.f%d = function() return {} end\n",
      "do local function f%d() return {} end M[#M + 1] = f%d end ",
    }) do
      local parts = { "local M = {}\n" }
      for index = 1, 5000 do
        parts[index + 1] = form:format(index, index)
      end
      local profile = allocations(table.concat(parts) .. "for _, call in pairs(M) do call() end")
      assert.equal(5000, select(2, rows(profile, "chunk"):gsub("f%d+=1", "")))
    end
  end)
end)
