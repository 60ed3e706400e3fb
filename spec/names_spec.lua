local lprof = require "lprof"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

-- Long enough for several kernel ticks.
local WORK = "local deadline = os.clock() + 0.03 repeat for _ = 1, 50000 do end until os.clock() > deadline"

local function compile(source, name)
  return assert(load(source:gsub("WORK", WORK), name or "=chunk", "t", setmetatable({}, { __index = _G })))
end

local function assert_named(profile, expected)
  local names = profiles.names(profile)
  for _, name in ipairs(expected) do
    assert(names[name] == 1, ("expected one %s in\n%s"):format(name, profile:render("text", { limit = 99 })))
  end
end

describe("a function's name", function()
  it("is the one it was defined with, whatever it is called through", function()
    local profile = lprof.run(compile([[
      local Player, game, later = {}, { world = {} }
      local function update() WORK end
      local assigned = function() WORK end
      function later() WORK end
      function Player:update() WORK end
      function Player.new() WORK end
      function game.world.step() WORK end
      function global() WORK end
      local handlers = { on_key = function() WORK end }
      for _, f in ipairs({ update, assigned, later, Player.update, Player.new, game.world.step, global, handlers.on_key }) do
        f()
      end
      pcall(function() WORK end)
    ]]))
    assert_named(profile, { "update", "assigned", "later", "Player:update", "Player.new", "game.world.step" })
    assert_named(profile, { "global", "on_key" })
    assert.truthy(profile:render("folded"):find("(main chunk) (chunk);pcall;(anonymous) (chunk:13) ", 1, true))
  end)

  it("is found past the 255th constant", function()
    local constants = {}
    for index = 1, 300 do
      constants[index] = ("t.k%d = 1"):format(index)
    end
    local source = "local t = {} " .. table.concat(constants, " ") .. " function t:late() WORK end pcall(t.late)"
    assert_named(lprof.run(compile(source)), { "t:late" })
  end)

  it("comes from modules and classes once their chunks are collected", function()
    package.loaded.json = compile(
      [[
      local M = {}
      local function scan() WORK end
      function M.decode() pcall(scan) WORK end
      return M]],
      "@lib/json.lua"
    )()
    package.loaded["game.monster"] = compile(
      [[
      local Monster = {}
      Monster.__index = Monster
      function Monster.new() return setmetatable({}, Monster) end
      function Monster:think() WORK end
      return Monster]],
      "@game/monster.lua"
    )()
    finally(function()
      package.loaded.json, package.loaded["game.monster"] = nil, nil
    end)
    collectgarbage()
    local profile = lprof.run(function()
      pcall(package.loaded.json.decode)
      package.loaded["game.monster"].new():think()
    end)
    assert_named(profile, { "json.decode", "scan", "Monster:think" })
    local row = profiles.row(profile, "json.decode")
    assert.same({ "lib/json.lua", 3, "lua" }, { row.source, row.line, row.kind })
  end)

  it("is the module's field for a C function, even through an alias", function()
    local lpeg, text = require "lpeg", ("a"):rep(100000)
    local alias, pattern = string.rep, (lpeg.P("a") + "bc") ^ 0
    local file = assert(io.open("/dev/null", "w"))
    local profile = lprof.run(function()
      profiles.repeat_for(0.05, alias, "ab", 100000)
      profiles.repeat_for(0.05, pattern.match, pattern, text)
      profiles.repeat_for(0.05, file.write, file, table.unpack({ text:byte(1, 200) }))
    end)
    file:close()
    assert_named(profile, { "string.rep", "lpeg.match", "file:write" })
    local row = profiles.row(profile, "string.rep")
    assert.same({ "[C]", 0, "c" }, { row.source, row.line, row.kind })
  end)

  it("survives stripping, where the bytecode still has it", function()
    local source = "function stripped_global() WORK end stripped_global() pcall(function() WORK end)"
    local profile = lprof.run(load(string.dump(compile(source), true), "ignored", "b", { os = os, pcall = pcall }))
    assert.equal("?", profiles.row(profile, "stripped_global").source)
    assert.equal(0, profile:lines()[1].line)
  end)

  it("has the source that Lua's own messages give a loaded string", function()
    for _, prefix in ipairs({ "", "--\n" }) do
      local chunk = assert(load(prefix .. WORK))
      assert.equal(debug.getinfo(chunk, "S").short_src, lprof.run(chunk):functions()[1].source)
    end
  end)
end)

describe("a code entry", function()
  it("is shared by all closures of a prototype", function()
    local profile = lprof.run(compile("for i = 1, 5 do local function work() local _ = i WORK end work() end"))
    assert_named(profile, { "work" })
  end)

  it("is not shared by two functions on one line", function()
    local profile = lprof.run(compile("pcall(function() WORK end) pcall(function() local _ = 1 WORK end)"))
    local count = 0
    for _, row in ipairs(profile:functions()) do
      count = count + (row.source == "chunk" and row.name == "(anonymous)" and 1 or 0)
    end
    assert.equal(2, count)
  end)

  it("is never made up for a C function that is returning", function()
    local profile = lprof.run({ interval = 0.0001 }, profiles.repeat_for, 0.5, function()
      local empty = {}
      for index = 1, 10000 do
        local _, _, _, _ = math.abs(index), table.remove(empty), rawequal(index, empty), type(empty)
      end
    end)
    assert_named(profile, { "math.abs", "table.remove", "rawequal", "type" })
  end)

  it("never lends its name to a prototype that reuses the address", function()
    local result = shell.evaluate(([[
      local recording, expected = require("lprof").start(), {}
      for index = 10, 29 do
        load(("local function f%%d() %s end pcall(f%%d)"):format(index, index), "=same")()
        collectgarbage()
      end
      for _, row in ipairs(recording:stop():functions()) do expected[row.name] = row.total end
      return expected
    ]]):format(WORK))
    for index = 10, 29 do
      assert.near(0.03, result["f" .. index], 0.02)
    end
  end)

  it("does not multiply when a chunk is reloaded", function()
    local profile = lprof.run({ interval = 0.0002 }, profiles.repeat_for, 0.3, function()
      compile("local function again() for _ = 1, 20000 do end end again()")()
    end)
    assert_named(profile, { "again" })
  end)

  it("costs no memory once its reloaded chunk is gone, and stays with one that is not", function()
    local source = [[
      local recording = %s and require("lalloc").start({ sample_bytes = 1e9 })
      local old = load("local function veteran() return {} end return veteran", "=old")()
      local name, kept = require("lprof").name, {}
      name(old, "given")
      for round = 1, 40 do
        local chunks = {}
        for index = 1, 4000 do
          chunks[index] = load("return 1", "=again")
          if recording then name(chunks[index], "again") end
        end
        chunks = nil
        collectgarbage()
        if recording then recording:rotate():close() end
        -- These take the freed memory, so that the next chunks get new addresses.
        for _ = 1, 25000 do kept = { kept } end
      end
      local resident = io.open("/proc/self/status"):read("a"):match("VmRSS:%%s*(%%d+)") * 1024
      return { resident = resident, heaviest = require("lalloc").run(old):functions()[1].name }]]
    local plain, recorded = shell.evaluate(source:format(false)), shell.evaluate(source:format(true))
    assert.equal("given", recorded.heaviest)
    -- A sanitizer neither reuses nor overwrites freed memory.
    assert.is_true(
      os.getenv("SANITIZE") ~= nil or recorded.resident - plain.resident < 2e6,
      recorded.resident - plain.resident
    )
  end)

  it("does not keep its function alive", function()
    local recording = version.scoped(lprof.start())
    local chunk = compile("WORK")
    local watch = setmetatable({ chunk }, { __mode = "v" })
    chunk()
    chunk = nil -- luacheck: ignore 311
    collectgarbage()
    assert.is_nil(watch[1])
    local sources = {}
    for _, row in ipairs(recording:stop():lines()) do
      sources[row.source or ""] = true
    end
    assert.is_true(sources.chunk)
  end)
end)
