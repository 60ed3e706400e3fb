-- The lprof command on the target.

local json = require "dkjson"
local shell = require "spec.support.shell"
local target = require "spec.targets.support.target"

local function lprof(...)
  return target.succeeded(target.lprof(...))
end

local SCRIPT = target.script([[
  local function compute() work.burn(0.2) end
  local function rest() portable.sleep(0.2) end
  local function litter() for _ = 1, 1000 do local _ = {} end end
  compute() rest() litter()
  LEAK = {}
  for index = 1, tonumber(arg[1]) or 0 do LEAK[index] = setmetatable({}, { __name = "Leaked" }) end
  print(work.spent[""])
]])

-- Returns the file, and how the command went.
local function record(mode, ...)
  local path = shell.path(".lprof")
  return path, lprof("run", "-m", mode, "-o", path, SCRIPT, ...)
end

describe("lprof run", function()
  it(
    "records cpu time, and prints a summary",
    target.sampled(function()
      local path, result = record("cpu")
      local spent = tonumber(result.out)
      assert.near(spent, target.total(path, "compute"), target.margin(spent))
      assert.matches("burn", result.err)
    end)
  )

  it(
    "records wall time",
    target.sampled(function()
      assert.near(0.22, target.total(record("wall"), "rest"), 0.05)
    end)
  )

  it("records allocations", function()
    local rows = target.load((record("alloc"))):filter({ name = "litter" }):types({ metric = "count" })
    assert.same({ "table", 1000 }, { rows[1].name, rows[1].self })
  end)

  it("passes on the arguments, standard input and the exit status", function()
    local words = {
      "two words",
      'a "quoted" one',
      "",
      [[back\slash]],
      [[ends in \]],
      [[\"]],
      [[\\ \\]],
      "it's",
      "%PATH%",
      "a&b|c",
      "--flag",
    }
    local script = shell.script("print(require('dkjson').encode({ io.read('a'), ... })) os.exit(42)")
    local result = target.run({ target.LUA, target.LPROF, "run", "-q", script, input = "typed", table.unpack(words) })
    assert.same({ 42, "" }, { result.status, result.err })
    assert.same({ "typed", table.unpack(words) }, (json.decode(result.out)))
  end)

  it("shows a script's error, and still saves", function()
    local path = shell.path(".lprof")
    local result = target.lprof("run", "-q", "-o", path, shell.script("error('planted')"))
    assert.equal(1, result.status)
    assert.matches("planted", result.err)
    assert.equal("cpu", target.load(path):info().clock)
  end)

  if target.has.above then
    it("takes a snapshot above a size", function()
      local path = shell.path(".lprof")
      local script = shell.script("local list = {} for index = 1, 60 do list[index] = ('x'):rep(100000) end list = nil")
      lprof("run", "-q", "-m", "heap", "--above", "3MB", "-o", path, script)
      assert.near(3.5e6, target.load(path):info().bytes, 1e6)
    end)
  end
end)

describe("lprof report", function()
  local FIXTURE = "spec/fixtures/v2-cpu.lprof"

  it("prints what the native command prints", function()
    assert.equal(shell.output({ target.NATIVE_LPROF, "report", FIXTURE }), lprof("report", FIXTURE).out)
  end)

  it("writes a binary format to standard output just as to a file", function()
    -- The native format has the title as it is, so this line end is sure to be among the bytes.
    local titled = shell.path(".lprof")
    assert(assert(require("lprof").run({ title = "a\nb" }, os.clock)):save(titled))
    for format, input in pairs({ pprof = FIXTURE, native = titled }) do
      local path = shell.path()
      lprof("report", input, "-f", format, "-o", path)
      assert.equal(shell.read(path), lprof("report", input, "-f", format).raw)
    end
  end)

  it("says which file it cannot read", function()
    local result = target.lprof("report", "absent.lprof")
    assert.equal(2, result.status)
    assert.matches("absent%.lprof.*No such file", result.err)
  end)
end)

describe("lprof diff", function()
  it("fails a gate on growth, and passes it without", function()
    local small, large = record("alloc", 0), record("alloc", 5000)
    lprof("diff", small, small, "--fail-over", "10%")
    local result = target.lprof("diff", small, large, "--fail-over", "10%")
    assert.equal(1, result.status, result.err)
    assert.matches("main chunk", result.out)
  end)
end)

describe("lprof leaks", function()
  it("names what holds the growth between two snapshots of lprof run", function()
    local out = lprof("leaks", record("heap", 100), (record("heap", 3100))).out
    assert.matches("LEAK%[%*%]", out)
    assert.matches("3,000[^\n]*Leaked", out)
  end)
end)
