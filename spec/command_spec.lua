local lprof = require "lprof"
local noise = require "spec.support.noise"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"

local BURN = "local burn = " .. profiles.BURN .. " burn(0.15) "

local function lprof_command(...)
  return shell.run({ shell.LPROF, ... })
end

describe("lprof run", function()
  -- Runs a script with and without the profiler, and returns the profile.
  local function same_as_lua(source, arguments, input)
    local script, output = source and shell.script(source) or "-", shell.path(".lprof")
    local plain = shell.run({ input = input, shell.LUA, script, table.unpack(arguments or {}) })
    local words = { input = input, shell.LPROF, "run", "-qo", output, script, table.unpack(arguments or {}) }
    assert.same(plain, shell.run(words))
    return assert(lprof.load(output)), plain
  end

  local function assert_profiled(profile)
    noise.at_least(0.09, profiles.row(profile, "burn").total)
  end

  it("gives the script its arguments, even ones that look like ours", function()
    local source = "print(...) for index = -3, #arg + 1 do print(index, arg[index]) end"
    same_as_lua(source, { "-o", "--help", "", "two words", "--", "-" })
  end)

  it("leaves the script's world as the interpreter makes it", function()
    same_as_lua([[
      for _, container in ipairs({ _G, package.loaded }) do
        local names = {}
        for name in pairs(container) do names[#names + 1] = name end
        table.sort(names)
        print(table.unpack(names))
      end
      print(package.path, package.cpath, debug.gethook(), debug.traceback(), collectgarbage("incremental"))
    ]])
  end)

  it("leaves standard input to the script, or reads the script from it", function()
    same_as_lua("io.write(io.read('a'))", {}, "one\ntwo")
    assert_profiled(same_as_lua(nil, { "x" }, BURN .. "print(...)"))
  end)

  it("takes a byte order mark, a shebang line, CRLF and bytecode", function()
    local profile = same_as_lua("\u{FEFF}#!/usr/bin/env lua\r\n" .. BURN:gsub("\n", "\r\n") .. "error('line')")
    assert.equal(4, profile:lines()[1].line)
    same_as_lua(string.dump(load("print('compiled')"), true))
  end)

  for ending, code in pairs({
    ["an error"] = "local function fail() error('bad') end fail()",
    ["an error object"] = "error(setmetatable({}, { __tostring = function() return 'object' end }))",
    ["os.exit"] = "io.write('unflushed') os.exit(7)",
    ["os.exit in a coroutine"] = "coroutine.wrap(os.exit)(false)",
    ["os.exit that closes the state"] = "os.exit(3, true)",
    ["Ctrl-C"] = "require('native').interrupt_self() while true do end",
    ["a second Ctrl-C in a coroutine"] = [[
      local interrupt = require("native").interrupt_self
      coroutine.wrap(function() interrupt() interrupt() while true do end end)()]],
  }) do
    it("ends like the interpreter after " .. ending .. ", and writes its output", function()
      local profile, plain = same_as_lua(BURN .. code)
      assert.not_equal(0, plain.status)
      assert_profiled(profile)
    end)
  end

  it("reports a script that is missing or malformed like the interpreter, and keeps the old output", function()
    local output = shell.path(".lprof")
    lprof_command("run", "-qo", output, shell.script(BURN))
    for _, script in ipairs({ shell.script("local = 1"), "missing.lua", "spec" }) do
      assert.same(shell.run({ shell.LUA, script }), lprof_command("run", "-o", output, script))
      assert_profiled(assert(lprof.load(output)))
    end
  end)

  it("reads a script from a pipe only once", function()
    local words = { "sh", "-c", [[echo 'print(42)' | "$0" run -q /dev/stdin]], shell.LPROF }
    assert.equal("42\n", shell.output(words))
  end)

  it("keeps its own frames out of the profile", function()
    local root = same_as_lua(BURN):tree()
    assert.equal("(main chunk)", root.children[1].name)
    assert.equal("burn", root.children[1].children[1].name)
    for index = 2, #root.children do
      assert.matches("^%([pg]", root.children[index].name)
    end
  end)

  it("prints what is slow on standard error", function()
    local result = lprof_command("run", shell.script(BURN .. "print('mine')"))
    assert.same({ 0, "mine\n" }, { result.status, result.out })
    assert.matches("Function +Defined at\n[^\n]* burn ", result.err)
  end)

  it("passes its options on", function()
    local native, text = shell.path(" with space.lprof"), shell.path(".txt")
    local options = { "--mode=wall", "-i", "2ms", "--title", "my title", "--timeline", "-o", native, "--output", text }
    -- It reads no clock, since a busy machine preempts a program there, which could then make the top row.
    local script = shell.script("local function burn() for _ = 1, 2e7 do end end burn()")
    table.move({ "--depth", "1", "--tree", "-n", "1", script }, 1, 6, #options + 1, options)
    assert.matches("Defined at\n[^\n]*%(truncated%) > burn ", lprof_command("run", table.unpack(options)).err)
    local profile = assert(lprof.load(native))
    assert.same({ "wall", 0.002, "my title" }, { profile:info().kind, profile:info().interval, profile:info().title })
    assert.is_true(#profile:timeline() > 0)
    assert.equal(profile:render("text"), shell.read(text))
  end)

  it("refuses bad options and outputs before the script runs", function()
    for message, options in pairs({
      ["No such file or directory"] = { "-o", shell.path("/missing/x.lprof") },
      ["Is a directory"] = { "-o", shell.directory() },
      ["the extension must be"] = { "-o", "x.svg" },
      ["--interval takes a time"] = { "-i", "fast" },
      ["option 'interval' must be"] = { "-i", "1us" },
      ["unknown option '--fast'"] = { "--fast", "-q" },
    }) do
      local result = lprof_command("run", options[1], options[2], shell.script("print('ran')"))
      assert.same({ 2, "" }, { result.status, result.out })
      assert.matches(message, result.err, 1, true)
      assert.not_matches("traceback", result.err)
    end
  end)
end)

describe("lprof report", function()
  local path = shell.path(".lprof")
  local profile = lprof.run({ output = path }, profiles.burn, 0.05)

  it("shows each view", function()
    assert.same({ status = 0, out = profile:render("text"), err = "" }, lprof_command("report", path))
    for _, view in ipairs({ "lines", "tree", "inverted" }) do
      assert.equal(profile:render("text", { view = view }), lprof_command("report", path, "--" .. view).out)
    end
  end)

  it("converts and merges", function()
    assert.equal(profile:render("folded"), lprof_command("report", path, "--format", "folded").out)
    local merged = shell.path(".lprof")
    assert.equal(0, lprof_command("report", path, path, path, "-o", merged).status)
    assert.equal(3 * profile:info().samples, lprof.load(merged):info().samples)
  end)

  it("says in one line why it cannot read a file", function()
    local expected = { status = 2, out = "", err = "lprof: missing.lprof: No such file or directory\n" }
    assert.same(expected, lprof_command("report", "missing.lprof"))
  end)
end)

describe("lprof", function()
  it("explains itself", function()
    assert.matches("run +Run a script", lprof_command("--help").out)
    assert.matches("--interval TIME", lprof_command("run", "--help").out, 1, true)
    assert.equal("lprof " .. lprof._VERSION .. "\n", lprof_command("--version").out)
    assert.equal(2, lprof_command().status)
    assert.equal(2, lprof_command("run").status)
    assert.matches("unknown command 'rnu'", lprof_command("rnu").err)
  end)
end)
