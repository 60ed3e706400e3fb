-- lprof.zone. A pass's time must lie between readings of the test's own clock inside it and around it.

local lalloc, lprof = require "lalloc", require "lprof"
local native = require "native"
local profiles = require "spec.support.profiles"
local version = require "spec.support.version"

local now, sink = native.wall_time, { false }

-- For each pass. The zones' clock is only set by the system's once a millisecond.
local SLACK = 0.000005

local function make(count)
  for _ = 1, count do
    sink[1] = {}
  end
end

local function record(work)
  return (lalloc.run(coroutine.wrap(work)))
end

local function rows_of(profile)
  local rows = {}
  for _, row in ipairs(profile:zones()) do
    rows[row.name] = row
  end
  return rows
end

local function counts_of(profile)
  local counts = {}
  for name, row in pairs(rows_of(profile)) do
    counts[name] = row.count
  end
  return counts
end

local function made_in(profile, zone)
  local row = profiles.row(profile:filter({ zone = zone }), "make", "count")
  return row and row.self or 0
end

local function assert_between(least, value, most, passes)
  local slack = SLACK * (passes or 1)
  assert(least - slack <= value and value <= most + slack, ("%g is not from %g to %g"):format(value, least, most))
end

describe("a zone", function()
  it("has an exact count, and the times of the test's own clock, across yields too", function()
    local inner, outer = { 0, 0 }, { 0, 0 }
    local function add(sums, time)
      sums[1], sums[2] = sums[1] + time, math.max(sums[2], time)
    end
    local function request()
      for round = 1, 100 do
        local before = now()
        local zone = lprof.zone("request")
        local start = now()
        native.spin(round % 4 * 0.0001)
        coroutine.yield()
        add(inner, now() - start)
        zone:close()
        add(outer, now() - before)
      end
    end
    local profile = lprof.run(function()
      local first, second = coroutine.wrap(request), coroutine.wrap(request)
      for _ = 0, 100 do
        first()
        second()
      end
    end)
    local row = rows_of(profile).request
    assert.equal(200, row.count)
    assert_between(inner[1], row.total, outer[1], 200)
    assert_between(inner[2], row.longest, outer[2])
  end)

  it("holds what happens inside it, in inner zones and in the coroutines that it resumes", function()
    local profile = record(function()
      local other = coroutine.wrap(function()
        lprof.zone("other", function()
          make(1)
          coroutine.yield()
          make(2)
        end)
      end)
      local outer = lprof.zone("outer")
      make(10)
      lprof.zone("inner", make, 100)
      other()
      make(1000)
      outer:close()
      other()
      make(10000)
    end)
    assert.same({ 1111, 100, 3 }, { made_in(profile, "outer"), made_in(profile, "inner"), made_in(profile, "other") })
    assert.same({ outer = 1, inner = 1, other = 1 }, counts_of(profile))
  end)

  it("ends after an error, as a to-be-closed value or around a function", function()
    local profile = record(function()
      assert.same({ false, "failed" }, { pcall(lprof.zone, "around", error, "failed") })
      if not version.IS_53 then
        pcall(version.with_closing, lprof.zone("closing"), error)
      end
      make(1)
    end)
    assert.same({ around = 1, closing = not version.IS_53 and 1 or nil }, counts_of(profile))
    assert.same({ 0, 0 }, { made_in(profile, "around"), made_in(profile, "closing") })
  end)

  it("that an error has left open ends with the one around it, or when its code runs again", function()
    local function fail()
      local zone = lprof.zone("left open")
      assert(false)
      zone:close()
    end
    local profile = record(function()
      local outer = lprof.zone("outer")
      for _ = 1, 1000 do
        pcall(fail)
      end
      outer:close()
      make(1)
    end)
    assert.same({ outer = 1, ["left open"] = 1000 }, counts_of(profile))
    assert.same({ 0, {} }, { made_in(profile, "left open"), profile:info().warnings })
  end)

  it("may be begun by a helper, inside another of its name", function()
    local open = {}
    local function push(name)
      open[#open + 1] = lprof.zone(name)
    end
    local function push_through_local(name)
      local zone = lprof.zone(name)
      open[#open + 1] = zone
    end
    local profile = record(function()
      for _, name in ipairs({ "group", "draw", "group" }) do
        push(name)
      end
      push_through_local("item")
      push_through_local("item")
      while #open > 0 do
        make(1)
        table.remove(open):close()
      end
    end)
    assert.same({ 5, 4, 2 }, { made_in(profile, "group"), made_in(profile, "draw"), made_in(profile, "item") })
    assert.same({}, profile:info().warnings)
  end)

  it("warns if passes overlap, as those of callbacks do", function()
    local profile = record(function()
      local callbacks = {}
      for index = 1, 2 do
        local zone = lprof.zone("query")
        callbacks[index] = function()
          zone:close()
        end
      end
      callbacks[1]()
      callbacks[2]()
    end)
    assert.matches("Zones must nest", profile:info().warnings[1])
  end)

  it("ends when its coroutine dies", function()
    local lived, kept = 0, {}
    local profile = lprof.run(function()
      for round = 1, 3000 do
        local start, thread =
          now(), coroutine.create(function()
            lprof.zone("doomed")
            assert(round % 2 == 0)
          end)
        coroutine.resume(thread)
        lived = lived + now() - start
        kept[round % 10] = thread
      end
      native.spin(0.01)
    end)
    assert.equal(3000, rows_of(profile).doomed.count)
    assert_between(0, rows_of(profile).doomed.total, lived, 3000)
  end)

  it("is not ended by a second close, or by another coroutine", function()
    local profile = record(function()
      local outer = lprof.zone("a")
      local inner = lprof.zone("a")
      inner:close()
      local other = lprof.zone("b")
      inner:close()
      coroutine.wrap(other.close)(other)
      make(1)
      outer:close()
      other:close()
      outer:close()
      make(10)
    end)
    assert.same({ a = 2, b = 1 }, counts_of(profile))
    assert.same({ 1, 1 }, { made_in(profile, "a"), made_in(profile, "b") })
  end)

  it("counts each level of a recursion, and its time once, however deep", function()
    local function descend(levels)
      local zone = lprof.zone("descend")
      local _ = levels > 1 and descend(levels - 1) or native.spin(0.0001)
      zone:close()
      return true
    end
    for _, levels in ipairs({ 20, 1000 }) do
      local start = now()
      local profile = record(function()
        descend(levels)
      end)
      local row = rows_of(profile).descend
      assert.same({ levels, row.longest }, { row.count, row.total })
      assert_between(0.0001, row.total, now() - start)
      assert.equal(levels > 256, table.concat(profile:info().warnings):find("Over 256 zones") ~= nil)
    end
  end)

  it("is cut at a recording's start, rotation and stop, and counted once", function()
    coroutine.wrap(function()
      lprof.zone("long")
      native.spin(0.002)
      local recording = version.scoped(lalloc.start())
      for _, take in ipairs({ "peek", "rotate", "stop" }) do
        make(1)
        native.spin(0.001)
        local profile = recording[take](recording)
        assert.near(profile:info().duration, rows_of(profile).long.total, 1e-9)
        assert.equal(take == "stop" and 0 or 1, rows_of(profile).long.count)
      end
      assert.equal(1, made_in(recording:stop(), "long"))
    end)()
  end)

  it("makes no garbage", function()
    local function pass()
      local outer = lprof.zone("outer")
      lprof.zone("outer", type, 1)
      if not version.IS_53 then
        version.with_closing(lprof.zone("inner"), type, 1)
      end
      outer:close()
    end
    assert.equal(0, version.bytes_of(pass))
    version.scoped(lprof.start())
    assert.equal(0, version.bytes_of(pass))
  end)

  it("names the cause of misuse", function()
    assert.matches("string expected, got number", select(2, pcall(lprof.zone, 1)))
    assert.matches("the name is empty", select(2, pcall(lprof.zone, "")))
    assert.matches("contains zeros", select(2, pcall(lprof.zone, "a\0b")))
    assert.matches("function expected", select(2, pcall(lprof.zone, "a", nil)))
    local zone = version.scoped(lprof.zone("a"))
    assert.matches("lprof.zone expected", select(2, pcall(zone.close)))
  end)

  it("becomes (other) after 1,024 names, with a warning", function()
    local result = require("spec.support.shell").evaluate([[
      local lprof = require "lprof"
      local profile = lprof.run(function()
        for id = 1, 3000 do lprof.zone("request " .. id):close() end
        lprof.zone("request 1"):close()
      end)
      local counts = {}
      for _, row in ipairs(profile:zones()) do counts[row.name] = row.count end
      return { #profile:zones(), counts["request 1"], counts["(other)"], table.concat(profile:info().warnings) }
    ]])
    assert.same({ 1025, 2, 3000 - 1024 }, { table.unpack(result, 1, 3) })
    assert.matches("over 1,024 names", result[4])
  end)
end)
