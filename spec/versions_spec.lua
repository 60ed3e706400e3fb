-- What must come out the same on every version of Lua, although the versions differ inside.

local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"
local noise = require "spec.support.noise"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local MB = 1000000

describe("long results of string.rep and table.concat, which 5.5 keeps outside its count,", function()
  local before, after = shell.path(".lprof"), shell.path(".lprof")

  local function full_size(row)
    return (row.retained or row.bytes) + row.external
  end

  lazy_setup(function()
    local source = [[
      local lheap = require "lheap"
      local before, after = ...
      PAGES, RECORDS = {}, {}
      lheap.dump(before)
      for index = 1, 4 do
        PAGES[index] = index % 2 == 0 and ("x"):rep(1000000) or table.concat({ ("y"):rep(999999), index })
      end
      for index = 1, 5000 do
        RECORDS[index] = { index = index }
      end
      lheap.dump(after)
    ]]
    shell.lua(source, before, after)
  end)

  it("leave the snapshot equal to Lua's count", function()
    local info = lheap.load(after):info()
    assert.equal(info.gc_bytes, info.bytes)
    assert.near(4.5 * MB, info.bytes + info.external_bytes, 0.5 * MB)
  end)

  it("are the first leak, by their full size", function()
    local leak = lheap.load(after):leaks(lheap.load(before))[1]
    assert.same({ "PAGES[*]", "string", 4 }, { leak.path, leak.class, leak.count })
    assert.near(4 * MB, full_size(leak), 1000)
  end)

  it("lead the growth by class and the types", function()
    local base, snapshot = lheap.load(before), lheap.load(after)
    for _, row in ipairs({ snapshot:diff(base)[1], snapshot:types()[1] }) do
      assert.equal("string", row.name)
      assert.near(4 * MB, full_size(row), 0.1 * MB)
    end
    assert.matches("Growth +Count +Class\n[^\n]*%+4%.00 MB[^\n]*\n", snapshot:render("text", { base = base }))
  end)

  it("rank by their full size in classes, clusters and retained sizes", function()
    local snapshot = lheap.load(after)
    local function rank_of(rows, field, name)
      for rank, row in ipairs(rows) do
        if row[field]:find(name, 1, true) then
          return rank, full_size(row)
        end
      end
    end
    for _, query in ipairs({ "classes", "clusters" }) do
      local rank, size = rank_of(snapshot[query](snapshot), "name", "string")
      assert.near(4 * MB, size, 0.1 * MB)
      assert.is_true(rank < rank_of(snapshot[query](snapshot), "name", "{index}"))
    end
    local largest = snapshot:objects({ class = "array", limit = 1 })[1]
    assert.equal("PAGES", snapshot:paths(largest.id)[1].text)
    assert.near(4 * MB, full_size(largest), 1000)
  end)

  it("are known to be cut short after a round trip through a file", function()
    local source = [[
      local lheap = require "lheap"
      BY_KEY = { [("k"):rep(5000)] = setmetatable({}, { __name = "Leaf" }) }
      lheap.dump(...)
      local snapshot = lheap.load(...)
      io.write(snapshot:paths(snapshot:objects({ class = "Leaf" })[1].id)[1].text)
    ]]
    assert.matches('^BY_KEY%["k+%.%.%."%]$', shell.lua(source, shell.path(".lprof")))
  end)

  it("count in the gate of lprof diff", function()
    local result = shell.run({ shell.LPROF, "diff", before, after, "--fail-over", "5%" })
    assert.near(4.5 * MB, 1e6 * result.err:match("bytes went from .* to ([%d.]+) MB"), 0.5 * MB)
  end)

  it("are live in an allocation profile until they are freed", function()
    -- In busted's own state, the collection can leave kilobytes more that are live.
    local result = shell.evaluate([[
      local recording = require("lalloc").start()
      local kept = { ("x"):rep(1000000), ("y"):rep(1000000) }
      kept[2] = nil
      collectgarbage()
      return { #kept[1], recording:stop():info().totals.live_bytes }
    ]])
    assert.near(result[1], result[2], 5000)
  end)

  it("may outlive the recording that saw them made, and many more", function()
    local source = [[
      local lalloc, kept = require "lalloc", {}
      for round = 1, 3000 do
        local recording = assert(lalloc.start())
        kept[round % 50 + 1] = ("x"):rep(5000)
        recording:stop()
      end
      kept = nil
      collectgarbage()
      io.write("freed")
    ]]
    assert.equal("freed", shell.lua(source))
  end)
end)

-- Each was written by a program that kept three strings of 10,000 bytes and a table of 9 fields in KEPT.
-- The sizes are that Lua's own counts for the table.
describe("a snapshot file", function()
  for number, table_bytes in pairs({ ["5.3"] = 568, ["5.5"] = 440 }) do
    it(("written under Lua %s opens here"):format(number), function()
      local snapshot = assert(lheap.load(("spec/fixtures/v2-heap-lua%s.lprof"):format(number)))
      assert.equal(snapshot:info().gc_bytes, snapshot:info().bytes)
      local text = snapshot:objects({ class = "string", limit = 1 })[1]
      assert.near(10000, text.bytes + text.external, 60)
      assert.matches("^KEPT%[%d%]$", snapshot:paths(text.id)[1].text)
      local record = snapshot:object(snapshot:objects({ class = "Record" })[1].id)
      local in_parts = 0
      for _, bytes in pairs(record.parts) do
        in_parts = in_parts + bytes
      end
      assert.same({ table_bytes, table_bytes }, { record.bytes, in_parts })
    end)
  end
end)

describe("close, which stands in for <close> on 5.3,", function()
  it("stops a recording and writes its output", function()
    local path = shell.path(".lprof")
    local recording = lalloc.start({ output = path })
    recording:close()
    assert.equal("alloc", lprof.load(path):info().kind)
  end)

  it("frees a result, and may be called twice", function()
    for _, result in ipairs({ lheap.snapshot(), (lprof.run(tostring, 1)) }) do
      result:close()
      result:close()
      assert.error_matches(function()
        result:info()
      end, "closed")
    end
  end)
end)

describe("run", function()
  it("leaves the whole stack to the caller's message handler, and stops recording", function()
    local function fail_deep()
      error("deep")
    end
    local path = shell.path(".lprof")
    local _, traceback = xpcall(lalloc.run, debug.traceback, { output = path }, function()
      fail_deep()
    end)
    assert.matches("fail_deep", traceback)
    assert.equal(1, select(2, traceback:gsub("stack traceback", "")))
    assert.truthy(lprof.load(path))
  end)
end)

describe("a snapshot's collection", function()
  it("is not failed by finalizers that fail", function()
    local source = [[
      local lheap = require "lheap"
      collectgarbage("stop")
      for _ = 1, 150 do
        setmetatable({}, { __gc = function() error("in a finalizer") end })
      end
      local info = lheap.snapshot():info()
      io.write(info.bytes - info.gc_bytes, " ", #info.warnings)
    ]]
    assert.equal("0 0", shell.lua(source))
  end)

  it("lets the error of a hook through, as Ctrl-C needs", function()
    local source = [[
      local lheap = require "lheap"
      local function interrupt()
        debug.sethook()
        error("interrupted", 0)
      end
      collectgarbage("stop")
      setmetatable({}, { __gc = function() debug.sethook(interrupt, "r") end })
      io.write(tostring(select(2, pcall(lheap.snapshot))))
    ]]
    assert.equal("interrupted", shell.lua(source))
  end)

  it("runs inside a hook, even with the collector stopped", function()
    local source = [[
      local lheap = require "lheap"
      collectgarbage("stop")
      debug.sethook(function()
        debug.sethook()
        io.write(#lheap.snapshot():info().warnings)
      end, "", 100)
      for _ = 1, 1000 do end
    ]]
    assert.equal("0", shell.lua(source))
  end)
end)

describe("an allocation", function()
  local function bytes_by(field, rows)
    local bytes = {}
    for _, row in ipairs(rows) do
      bytes[row[field]] = row.self
    end
    return bytes
  end

  it("in a set whose keys are their own values is not the compiler's", function()
    local profile = lalloc.run(function()
      local set, list = {}, {}
      for index = 1, 1000 do
        rawset(set, "key" .. index, "key" .. index)
        table.insert(list, set)
      end
    end)
    assert.is_nil(bytes_by("name", profile:types()).proto)
  end)

  it("of the compiler is a proto, however deep the function lies", function()
    local source = ("return function() "):rep(6) .. ("x = 1 "):rep(5000) .. ("end "):rep(6)
    local profile = lalloc.run(load, source, "=deep")
    assert.is_true(bytes_by("name", profile:types()).proto > 0.9 * profile:info().totals.bytes)
  end)

  local it_names_varargs = version.IS_55 and it or pending
  it_names_varargs("of a vararg table is charged to its function's first line", function()
    local pack = load("return function(...all)\nlocal _ = 0\nif NEVER then local _ = {} end\nreturn all end", "=pack")()
    local profile = lalloc.run(function()
      for _ = 1, 100 do
        pack(1, 2, 3)
      end
    end)
    local bytes = 100 * version.bytes_of(function()
      return pack(1, 2, 3)
    end)
    local types = bytes_by("name", profile:types())
    assert.equal(bytes, types.table + types["table slots"])
    assert.near(bytes, bytes_by("line", profile:lines())[1], 200)
  end)

  it("that a host makes on a suspended coroutine is not charged to where that yielded", function()
    local function sleeper()
      coroutine.yield("a")
    end
    local suspended = coroutine.create(sleeper)
    coroutine.resume(suspended)
    local profile = lalloc.run(coroutine.resume, suspended, table.unpack({}, 1, 5000))
    local yield = profiles.row(profile, "coroutine.yield")
    assert.is_true(profile:info().totals.bytes > 5000 * 16)
    assert.is_true(not yield or yield.self < 5000)
  end)
end)

describe("lprof.attach_thread", function()
  it("changes nothing on the thread that is recorded already", function()
    local profile, attached = lprof.run(function()
      local done = lprof.attach_thread()
      profiles.burn(0.1)
      return done
    end)
    assert.is_true(attached)
    noise.at_least(85, profiles.share(profile, "burn"))
  end)
end)
