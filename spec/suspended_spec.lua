-- The time that coroutines wait, against readings of their own clock around each yield.

local lprof = require "lprof"
local native, scheduler = require "native", require "scheduler"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local now = native.wall_time
local OPTIONS = { clock = "wall", suspended = true }

local function waits_by(profile, key)
  local waits = {}
  for _, row in ipairs(profile:labels({ key = key })) do
    waits[row.name] = row.suspended > 0 and row.suspended or nil
  end
  return waits
end

local function sum(amounts)
  local total = 0
  for _, amount in pairs(amounts) do
    total = total + amount
  end
  return total
end

local function assert_same_split(expected, recorded)
  assert.near(1, sum(recorded) / sum(expected), 0.05)
  for name, time in pairs(expected) do
    assert.near(100 * time / sum(expected), 100 * (recorded[name] or 0) / sum(recorded), 3)
  end
end

local function wait_for_ever(kind)
  lprof.label("kind", kind)
  coroutine.yield()
end

-- Every fourth is of the kind "rare".
local function start_waiting(count)
  local threads = {}
  for index = 1, count do
    threads[index] = coroutine.create(wait_for_ever)
    coroutine.resume(threads[index], index % 4 == 0 and "rare" or "usual")
  end
  return threads
end

describe("suspended time", function()
  -- Other specs leave coroutines behind.
  before_each(function()
    collectgarbage()
  end)

  it("is charged to an older coroutine's stack and line, for as long as it waits", function()
    local wait_for_reply = load("\nreturn function()\ncoroutine.yield()\nend", "=client")()
    lprof.name(wait_for_reply, "wait_for_reply")
    local resume = coroutine.wrap(function()
      pcall(wait_for_reply)
    end)
    resume()
    local start = now()
    local profile = lprof.run(OPTIONS, scheduler.sleep, 0.1)
    local waited = profiles.row(profile, "wait_for_reply").total
    assert.is_true(0.1 < waited and waited < now() - start, waited)
    resume()
    assert.equal(waited, profiles.stacks(profile)["(suspended);(anonymous);pcall;wait_for_reply;coroutine.yield"])
    local lines = {}
    for _, row in ipairs(profile:lines()) do
      lines[row.source .. ":" .. row.line] = row.self
    end
    assert.equal(waited, lines["client:3"])
  end)

  it("is not recorded without the option, which needs the wall clock", function()
    local threads = start_waiting(4)
    assert.is_nil(profiles.row(lprof.run({ clock = "wall" }, scheduler.sleep, 0.01), "(suspended)"))
    assert.matches("'suspended' needs clock = \"wall\"", select(2, pcall(lprof.start, { suspended = true })))
    assert.equal(4, #threads)
  end)

  it("leaves out coroutines that have ended or failed, or are resuming another", function()
    local function sleep_inside()
      coroutine.wrap(scheduler.sleep)(0.03)
    end
    local threads = {}
    local profile = lprof.run(OPTIONS, function()
      for _, fate in ipairs({
        { "waits", coroutine.yield },
        { "ends", now },
        { "fails", error },
        { "resumes", sleep_inside },
      }) do
        threads[#threads + 1] = coroutine.create(function()
          lprof.label("fate", fate[1])
          fate[2]()
        end)
        coroutine.resume(threads[#threads])
      end
    end)
    local waits = waits_by(profile, "fate")
    assert.same({ waits = assert(waits.waits), ["(none)"] = waits["(none)"] }, waits)
  end)

  it("splits interleaved requests that come and go within 3 points", function()
    local waited, timers = { fast = 0, medium = 0, slow = 0 }, {}
    local function request(route, delay)
      lprof.label("route", route)
      local start = now()
      timers[coroutine.running()] = start + delay * (0.5 + math.random())
      coroutine.yield()
      waited[route] = waited[route] + now() - start
    end
    local profile = lprof.run(OPTIONS, function()
      local rounds = 180
      while rounds > 0 or next(timers) do
        for route, delay in pairs(rounds > 0 and { fast = 0.02, medium = 0.06, slow = 0.12 } or {}) do
          coroutine.resume(coroutine.create(request), route, delay)
        end
        rounds = rounds - 1
        native.spin(0.001)
        scheduler.sleep(0.008)
        for thread, due in pairs(timers) do
          if due <= now() then
            timers[thread] = nil
            coroutine.resume(thread)
          end
        end
      end
    end)
    local recorded = waits_by(profile, "route")
    recorded["(none)"] = nil
    assert_same_split(waited, recorded)
  end)

  it("is not short of waits that begin while the thread is busy, and end as it wakes", function()
    local threads, waited = start_waiting(6), 0
    local task = coroutine.wrap(function()
      lprof.label("phase", "busy")
      while true do
        native.spin(0.001 + 0.002 * math.random())
        local start = now()
        coroutine.yield()
        waited = waited + now() - start
      end
    end)
    local function serve()
      for _ = 1, 100 do
        task()
        native.spin(0.004)
        scheduler.sleep(0.003)
      end
      task()
    end
    local recording = version.scoped(lprof.start(OPTIONS))
    -- Noise dies down as the recording goes on, and a bias would not.
    local share
    for _ = 1, 10 do
      serve()
      share = waits_by(recording:peek(), "phase").busy / waited
      if math.abs(share - 1) < 0.03 then
        break
      end
    end
    assert.near(1, share, 0.05, #threads)
  end)

  it("follows a loop of short waits that return as a tick breaks them", function()
    local waited = { short = 0, long = 0 }
    local task = coroutine.wrap(function()
      while true do
        for phase, milliseconds in pairs({ short = 1, long = 4 }) do
          lprof.label("phase", phase)
          local start = now()
          coroutine.yield(start + milliseconds / 1000)
          waited[phase] = waited[phase] + now() - start
        end
      end
    end)
    local profile = lprof.run(OPTIONS, function()
      for _ = 1, 400 do
        local due = task()
        repeat
          native.wait_once(1)
        until now() >= due
      end
    end)
    assert.near(100 * waited.short / sum(waited), 100 * waits_by(profile, "phase").short / profile:info().duration, 6)
  end)

  it("lets Lua code end that starts a broken wait again from the beginning", function()
    local threads, breaks = start_waiting(4), 0
    lprof.run(OPTIONS, function()
      while not native.wait_once(20) and breaks < 1000 do
        breaks = breaks + 1
        lprof.zone("retry", start_waiting, #threads)
      end
    end)
    assert.is_true(breaks < 1000)
  end)

  it("is in every period of a recording that rotates more often than it ticks, and in no frame", function()
    local threads, start = start_waiting(4), now()
    local recording = version.scoped(lprof.start({ clock = "wall", suspended = true, interval = 60 }))
    for _ = 1, 3 do
      lprof.frame()
      scheduler.sleep(0.002)
      lprof.frame()
      assert.is_true(recording:last_frame().totals.samples < #threads)
      local waited = waits_by(recording:rotate(), "kind").rare
      assert.is_true(0.002 < waited and waited < now() - start, waited)
    end
  end)

  it("follows a host that resumes coroutines itself, with hardly any work between its waits", function()
    local waited = { first = 0, second = 0 }
    local task = coroutine.create(function()
      for round = 1, 6 do
        local phase = round % 2 == 1 and "first" or "second"
        lprof.label("phase", phase)
        local start = now()
        coroutine.yield(round % 2 == 1 and 0.04 or 0.12)
        waited[phase] = waited[phase] + now() - start
      end
    end)
    local recorded = waits_by(lprof.run(OPTIONS, scheduler.drive, task), "phase")
    recorded["(none)"] = nil
    assert_same_split(waited, recorded)
  end)

  it("reaches each of many states on one thread before a long wait", function()
    local source = [[
      local lprof, native, threads = require "lprof", require "native", {}
      local recording = lprof.start { clock = "wall", suspended = true }
      for index = 1, 20 do
        threads[index] = coroutine.wrap(coroutine.yield)
        threads[index]()
      end
      local start = native.wall_time()
      return function()
        return recording:stop():info().suspended / (#threads * (native.wall_time() - start))
      end
    ]]
    for _, share in ipairs({ scheduler.in_states(0.4, source) }) do
      assert.near(1, share, 0.5)
    end
  end)

  it("stands for all of 20,000 coroutines while the thread works, and goes on after a rotation", function()
    local threads = start_waiting(20000)
    local recording = version.scoped(lprof.start(OPTIONS))
    recording:rotate()
    -- Noise dies down as the recording goes on, and a bias would not.
    local profile
    for _ = 1, 30 do
      native.spin(0.4)
      profile = recording:peek()
      local waits = waits_by(profile, "kind")
      if math.abs(waits.rare / (waits.rare + waits.usual) - 0.25) < 0.02 then
        break
      end
    end
    local time = #threads * profile:info().duration
    assert_same_split({ rare = time / 4, usual = time * 3 / 4 }, waits_by(profile, "kind"))
  end)

  it("does no harm when another OS thread runs coroutines and allocates nothing", function()
    local function dive(levels)
      return levels == 0 and (coroutine.yield() or 0) or dive(levels - 1) + 1
    end
    local divers = {}
    for index = 1, 4 do
      divers[index] = coroutine.wrap(function()
        for round = 0, math.maxinteger do
          dive(round * 7 % 200)
        end
      end)
    end
    -- The first pass grows the stacks.
    local worker = coroutine.create(function()
      for _, rounds in ipairs({ 200, 30000 }) do
        for _ = 1, rounds do
          for index = 1, #divers do
            divers[index]()
          end
        end
        coroutine.yield()
      end
    end)
    coroutine.resume(worker)
    local options = { clock = "wall", suspended = true, interval = 0.0001, depth = 50 }
    assert.is_true(lprof.run(options, scheduler.resume_elsewhere, worker):info().suspended > 0)
  end)

  it("says so when another OS thread runs the state unannounced", function()
    local threads = start_waiting(10)
    local profile = lprof.run(OPTIONS, function()
      scheduler.resume_elsewhere(coroutine.create(function()
        threads = start_waiting(#threads)
      end))
      scheduler.sleep(0.05)
    end)
    assert.matches("Another thread ran this state", table.concat(profile:info().warnings))
  end)

  it("says so, and does no harm, when the host takes the allocator away", function()
    local warnings = shell.evaluate([[
      local lprof, native, scheduler = require "lprof", require "native", require "scheduler"
      local threads = {}
      local function refill(size)
        for index = 1, 2000 do
          threads[index] = coroutine.wrap(function(...) coroutine.yield(...) native.spin(0) end)
          threads[index](("x"):rep(size + index % 200))
        end
      end
      refill(0)
      local recording = lprof.start { clock = "wall", suspended = true, interval = 0.0001 }
      scheduler.restore_allocator()
      for round = 1, 15 do
        refill(round * 10)
        collectgarbage()
      end
      coroutine.wrap(native.spin)(0.02)
      return recording:stop():info().warnings
    ]])
    assert.matches("not seen being made", table.concat(warnings))
  end)
end)
