-- Files pass between the target and the native build, and may have any name.

local lfs = require "lfs"
local shell = require "spec.support.shell"
local target = require "spec.targets.support.target"

local EXCHANGE = "spec/targets/support/exchange.lua"

local function list(directory, pattern)
  local names = {}
  for name in lfs.dir(directory) do
    names[#names + 1] = name:find(pattern) and name or nil
  end
  table.sort(names)
  return names
end

local function contents(path)
  -- gzip's header names the system.
  return path:find("%.pb%.gz$") and shell.output({ "gzip", "-dc", path }) or shell.read(path)
end

-- Shows only the place where they part, since a report can be megabytes long.
local function assert_same_bytes(expected, actual, name)
  if expected ~= actual then
    local at = 1
    while expected:byte(at) == actual:byte(at) do
      at = at + 1
    end
    local first = math.max(1, at - 60)
    assert.equal(expected:sub(first, at + 60), actual:sub(first, at + 60), ("%s, at byte %d"):format(name, at))
  end
end

-- The target and the native build each write every report of every file in a directory.
local function assert_same_reports(directory, least)
  local names, native, foreign = list(directory, "%.lprof$"), shell.directory(), shell.directory()
  assert.is_true(#names >= least)
  shell.output({ shell.LUA, EXCHANGE, "report", directory, native, table.unpack(names) })
  target.lua(EXCHANGE, "report", directory, foreign, table.unpack(names))
  local reports = list(native, "^[^.]")
  assert.is_true(#reports >= 4 * #names)
  assert.same(reports, list(foreign, "^[^.]"))
  for _, name in ipairs(reports) do
    assert_same_bytes(contents(native .. "/" .. name), contents(foreign .. "/" .. name), name)
  end
end

describe("the target and the native build give the same reports", function()
  it("of every fixture", function()
    assert_same_reports("spec/fixtures", 13)
  end)

  it("of files that the native build has just written", function()
    local directory = shell.directory()
    shell.output({ shell.LUA, EXCHANGE, "record", directory })
    assert_same_reports(directory, 4)
  end)

  it("of files that the target has just written", function()
    local directory = shell.directory()
    target.lua(EXCHANGE, "record", directory)
    assert_same_reports(directory, 4)
  end)
end)

describe("a path with Japanese and Cyrillic letters", function()
  local NAME = "計測 профиль"
  local directory

  before_each(function()
    directory = shell.directory() .. "/データ-данные"
    assert(lfs.mkdir(directory))
  end)

  local function path(suffix)
    return ("%s/%s%s"):format(directory, NAME, suffix)
  end

  local function assert_files(...)
    local names = { ... }
    for index, suffix in ipairs(names) do
      names[index] = NAME .. suffix
    end
    assert.same(names, list(directory, "[^.]"))
  end

  it("serves save, load, output and dump", function()
    local titles = target.evaluate(([[
      local saved, output, dumped = %q, %q, %q
      assert(assert(lprof.start({ title = "время", output = output })):stop():save(saved))
      assert(lheap.dump(dumped, { title = "replaced" }))
      assert(lheap.dump(dumped, { title = "ヒープ" }))
      return { assert(lprof.load(saved)):info().title, assert(lheap.load(dumped)):info().title }
    ]]):format(path("1.lprof"), path("2.lprof"), path("3.lprof")))
    assert.same({ "время", "ヒープ" }, titles)
    assert_files("1.lprof", "2.lprof", "3.lprof")
  end)

  it("serves lprof run and lprof report", function()
    target.succeeded(target.lprof("run", "-q", "--title", NAME, "-o", path(".lprof"), target.script("work.burn(0.05)")))
    target.succeeded(target.lprof("report", path(".lprof"), "-o", path(".txt")))
    assert_files(".lprof", ".txt")
    assert.matches(NAME, shell.read(path(".txt")), 1, true)
  end)

  it("serves the output of lprof.auto", function()
    assert.equal("", target.succeeded(target.watch("output=" .. path("-%n.lprof"), "work.burn(0.05)")).err)
    assert_files("-1.lprof")
  end)

  it("is in the message when it is missing", function()
    local result = target.lprof("report", path(".lprof"))
    assert.equal(2, result.status)
    assert.matches(NAME, result.err, 1, true)
  end)
end)

if target.has.fork then
  describe("a forked dump", function()
    it("is exact", function()
      local path = shell.path(".lprof")
      assert.is_true(
        target.evaluate(
          ("HEAP = work.make_heap() return assert(assert(lheap.dump(%q, { fork = true })):wait())"):format(path)
        )
      )
      local info = target.load(path):info()
      assert.equal(info.gc_bytes, info.bytes)
      assert.is_true(info.bytes > 300000)
    end)
  end)
end
