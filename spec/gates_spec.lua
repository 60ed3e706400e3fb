require "lprof.busted"
local envelope = require "spec.support.envelope"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local function command(...)
  return shell.run({ shell.LPROF, ... })
end

describe("lprof diff", function()
  -- Large enough to hide a doubling of Lua's string table, which the length of a path can tip.
  -- That length also decides where the collector would shrink the stack, so it is stopped.
  local SOURCE = [[
collectgarbage("stop") %slocal function steady()
  for _ = 1, 30000 do local _ = {} end
  %sfor _ = 1, 20000 do local _ = {} end
end
local function changing()
  for _ = 1, 5000 do local _ = {} end
  for _ = 1, %d do local _ = {} end
end
local list = { function() for _ = 1, 7000 do local _ = {} end end,
  function() for _ = 1, 9000 do local _ = {} end end }
steady() changing() pcall(list[1]) pcall(list[2])]]

  local function record(above, within, count)
    local script, output = shell.directory() .. "/app.lua", shell.path(".lprof")
    shell.output({
      shell.LPROF,
      "run",
      "-q",
      "-m",
      "alloc",
      "-o",
      output,
      shell.write(script, SOURCE:format(above, within, count)),
    })
    return output
  end

  local base = record("", "", 10000)

  it("passes code that was only edited and moved", function()
    local result = command("diff", base, record("\n", "\n\n", 10000), "--fail-over", "1%")
    assert.equal(0, result.status)
    assert.not_matches("steady", result.out)
    assert.not_matches("anonymous", result.out)
    assert.matches("^\nPassed: bytes", result.err)
  end)

  it("fails with status 1, and names the function and the line that grew", function()
    local grown = record("\n\n\n", "\n", 20000)
    local result = command("diff", base, grown, "--fail-over", "5%")
    assert.equal(1, result.status)
    assert.matches("Defined at\n +%+" .. version.TABLE_BYTES .. "0 kB [^\n]* changing ", result.out)
    assert.matches("Line\n +%+" .. version.TABLE_BYTES .. "0 kB [^\n]* changing +%S+app.lua:11\n", result.out)
    assert.not_matches("steady", result.out)
    assert.matches("^\nFailed: bytes went from [%d.]+ MB to [%d.]+ MB %(%+12.%d%%%); the limit is %+5%%\n$", result.err)
    assert.equal(0, command("diff", base, grown, "--fail-over", "15").status)
    assert.equal(0, command("diff", base, grown).status)
    assert.equal(0, command("diff", grown, base, "--fail-over", "0%").status)
  end)

  it("exits with 2 for bad usage", function()
    assert.equal(2, command("diff", base, base, "--fail-over", "much").status)
    assert.equal(2, command("diff", base, "spec/fixtures/v1-cpu.lprof").status)
    assert.equal(2, command("diff", base, "spec/fixtures/v1-heap.lprof").status)
  end)
end)

describe("a file that cannot be read", function()
  for _, fixture in ipairs({ "v1-cpu", "v1-heap" }) do
    it("gets one line that names the cause, and status 2, from every command: " .. fixture, function()
      local good = ("spec/fixtures/%s.lprof"):format(fixture)
      local bytes = shell.read(good)
      for cause, content in pairs({
        ["No such file"] = false,
        empty = "",
        truncated = bytes:sub(1, #bytes // 2),
        damaged = bytes:sub(1, 60) .. string.char(bytes:byte(61) ~ 1) .. bytes:sub(62),
        ["not an lprof file"] = "{}",
        newer = envelope.wrap(envelope.unwrap(bytes), 1, 3),
      }) do
        local path = content and shell.write(shell.path(" x.lprof"), content) or shell.path(".lprof")
        for _, words in ipairs({ { "report", path }, { "diff", good, path }, { "leaks", path, good } }) do
          local result = command(table.unpack(words))
          assert.same({ 2, "" }, { result.status, result.out })
          assert.matches("^lprof: [^\n]+%.lprof: [^\n]*" .. cause .. "[^\n]*\n$", result.err)
        end
      end
    end)
  end
end)

describe("the terminal", function()
  local path = shell.path(".lprof")
  local source = "local function %s() for _ = 1, 99 do local _ = {} end end %s()"
  require("lalloc").run({ output = path }, function()
    load(source:format("f", "f"), "@" .. ("directory/"):rep(20) .. "long.lua")()
    load(source:format("g", "g"), "@日本語.lua")()
  end)

  local function on_terminal(env)
    local line = ("stty cols 70; %s report %s"):format(shell.quote(shell.LPROF), shell.quote(path))
    return shell.output({ "script", "-qec", line, "/dev/null", env = "TERM=xterm " .. env })
  end

  it("gets colour unless NO_COLOR is set, and a pipe never does", function()
    assert.matches("\27%[1m", on_terminal("NO_COLOR="))
    assert.not_matches("\27", on_terminal("NO_COLOR=1"))
    assert.not_matches("\27", command("report", path).out)
  end)

  it("gets long paths shortened to fit, and a pipe gets them whole", function()
    local text = on_terminal("NO_COLOR=1")
    assert.matches("%.%.%.[%w/]*long.lua:1\r\n", text)
    for line in text:gmatch("\n(  [^\r]*)") do
      assert.is_true(utf8.len(line) <= 70, line)
    end
    assert.matches(("directory/"):rep(20), command("report", path).out)
  end)

  it("may be a pipe that closes", function()
    local line = '{ sleep 0.2; "$0" report "$1" -f json; echo $? >&2; } | true'
    assert.equal("0\n", shell.run({ "sh", "-c", line, shell.LPROF, path }).err)
  end)
end)

describe("lprof.busted", function()
  local kept = {}

  local function litter(count)
    for _ = 1, count do
      local _ = {}
    end
  end

  it("holds a function to an allocation budget, and names the line that broke it", function()
    local ten, eleven = 10 * version.TABLE_BYTES, 11 * version.TABLE_BYTES
    assert.allocates_at_most(ten, litter, 10)
    assert.allocates_at_most(0, litter, 0)
    local line = debug.getinfo(litter, "S").linedefined + 2
    assert.error_matches(
      function()
        assert.allocates_at_most(ten, litter, 11)
      end,
      ("at most %d bytes to be allocated, but %d were:\n  %d bytes at %%S+gates_spec.lua:%d"):format(
        ten,
        eleven,
        eleven,
        line
      )
    )
  end)

  it("passes garbage and a cache that is full, and names the path of a leak", function()
    local calls = 0
    assert.does_not.leak(function()
      calls = calls + 1
      kept[calls % 8] = { ("x"):rep(99) }
    end)
    assert.error_matches(function()
      assert.does_not.leak(function()
        kept[#kept + 1] = { leaked = true }
      end)
    end, "60 {leaked}, held by [^\n]*kept%[%*%], allocated at %S+gates_spec.lua:%d+")
    local weak = setmetatable({}, { __mode = "k" })
    assert.does_not.leak(function()
      weak[{}] = next(weak) == nil
    end)
    assert.does.leak(function()
      kept.log = kept.log or {}
      table.insert(kept.log, true)
    end)
  end)
end)
