-- Recordings of time on the target, held to what the programs measure themselves.

local shell = require "spec.support.shell"
local target = require "spec.targets.support.target"

local function sum(values)
  local total = 0
  for _, value in pairs(values) do
    total = total + value
  end
  return total
end

-- Each measured name has its share of the whole profile, within 5 points.
local function assert_split(result, recorded)
  assert.is_truthy(next(result.measured, (next(result.measured))), "fewer than two phases were measured")
  for name, seconds in pairs(result.measured) do
    local share = 100 * ((recorded or result.totals)[name] or 0) / result.info.totals.time
    assert.near(100 * seconds / sum(result.measured), share, 5, name)
  end
end

-- The share of the profile in stacks that have these frames in a row.
local function share_under(result, frames)
  local inside, total = 0, 0
  for stack, amount in result.folded:gmatch("([^\n]+) (%d+)\n") do
    total = total + amount
    inside = inside
      + ((";" .. stack:gsub(" [^;]*:%d+%)?", "") .. ";"):find(";" .. frames .. ";", 1, true) and amount or 0)
  end
  return 100 * inside / total
end

local PHASES = [[
  local function light() work.burn(0.1, "light") end
  local function medium() work.burn(0.2, "medium") end
  local function heavy() work.burn(0.3, "heavy") end
]]

local function split(env)
  return target.evaluate(PHASES .. [[
    local recording, began = assert(lprof.start()), portable.cpu_time()
    for _ = 1, 3 do light() medium() heavy() end
    local clock, digest = portable.cpu_time() - began, work.digest(recording:stop())
    digest.clock = clock
    return digest
  ]], env)
end

describe("the cpu clock", function()
  it(
    "finds a known split, and a total that matches the thread's clock",
    target.sampled(function()
      local result = split()
      assert_split(result)
      assert.near(result.clock, result.info.totals.time, target.margin(result.clock))
      assert.equal(0, result.info.dropped)
    end)
  )

  if target.IS_EMULATED then
    it(
      "does so with pages of 64 KiB",
      target.sampled(function()
        assert_split(split(target.LARGE_PAGES))
      end)
    )
  end

  it(
    "finds the split in coroutines that Lua resumes, under their resumer",
    target.sampled(function()
      local result = target.evaluate(PHASES .. [[
      local function first() while true do light() coroutine.yield() end end
      local function second() while true do heavy() coroutine.yield() end end
      local older = coroutine.create(first)
      local recording = assert(lprof.start())
      local newer = coroutine.wrap(second)
      local function schedule() for _ = 1, 3 do assert(coroutine.resume(older)) medium() newer() end end
      schedule()
      return work.digest(recording:stop())
    ]])
      assert_split(result)
      assert.near(100, 100 * result.totals.schedule / result.info.totals.time, 5)
    end)
  )

  it(
    "finds the split in a coroutine that C resumes",
    target.sampled(function()
      assert_split(target.evaluate(PHASES .. [[
      local function task() light() coroutine.yield() heavy() end
      local recording = assert(lprof.start())
      for _ = 1, 3 do portable.drive(coroutine.create(task)) medium() end
      return work.digest(recording:stop())
    ]]))
    end)
  )

  -- The monotonic timer is the documented way out of lockstep with the kernel's tick. A worker needs its priority
  -- to be on time, which Wine ignores and Linux gives only to root. Without it, the profile must say so.
  it(
    "finds the split in a loop that sleeps between frames",
    target.sampled(function()
      local result = target.evaluate(("local is_coarse = %s"):format(target.has.clock_step > 0) .. [[
      local turns, clock = work.turns_in(0.001), is_coarse and portable.wall_time or portable.cpu_time
      local function input() work.spin(turns) end
      local function physics() work.spin(3 * turns) end
      local function draw() work.spin(2 * turns) end
      local phases, times = { input, physics, draw }, { {}, {}, {} }
      local recording = assert(lprof.start({ timer = "monotonic" }))
      for frame = 1, 150 do
        for index, phase in ipairs(phases) do
          local began = clock()
          phase()
          times[index][frame] = clock() - began
        end
        lprof.frame()
        portable.sleep(0.005)
      end
      local profile, measured = recording:stop(), {}
      -- A coarse CPU clock cannot time a phase, and the wall clock is right only where nothing cut in.
      for index, name in ipairs({ "input", "physics", "draw" }) do
        table.sort(times[index])
        measured[name] = 0
        for rank = 1, is_coarse and 50 or 150 do measured[name] = measured[name] + times[index][rank] end
      end
      return work.digest(profile, measured)
    ]])
      if target.has.outside or not table.concat(result.info.warnings):find("held up") then
        assert_split(result)
      end
    end)
  )

  it(
    "leaves sleep out",
    target.sampled(function()
      local result = target.evaluate([[
      local function compute() work.burn(0.2, "compute") end
      local function rest() portable.sleep(0.2) end
      local recording = assert(lprof.start())
      compute() rest() compute()
      return work.digest(recording:stop())
    ]])
      local spent = result.measured.compute
      assert.near(spent, result.info.totals.time, target.margin(spent))
      assert.near(0, result.totals.rest or 0, 0.01 + target.has.clock_step)
      assert.is_true(result.info.duration > spent + 0.1)
    end)
  )

  if target.has.lines then
    it(
      "finds the hot line of a function",
      target.sampled(function()
        local result = target.evaluate([[
        local function both(first_end, second_end)
          repeat for _ = 1, 200000 do end until portable.cpu_time() >= first_end
          local middle = portable.cpu_time()
          repeat for _ = 1, 200000 do end until portable.cpu_time() >= second_end
          return middle
        end
        local recording, measured = assert(lprof.start()), { ["2"] = 0, ["4"] = 0 }
        for _ = 1, 3 do
          local began = portable.cpu_time()
          local middle = both(began + 0.6, began + 0.75)
          measured["2"], measured["4"] = measured["2"] + middle - began, measured["4"] + portable.cpu_time() - middle
        end
        local profile = recording:stop()
        local digest = work.digest(profile, measured)
        digest.lines = work.column(profile:lines(), "self", "line")
        return digest
      ]])
        assert_split(result, result.lines)
      end)
    )
  end

  it("warns of the hook only where that blurs lines", function()
    local warnings = target.evaluate("return lprof.run(work.burn, 0.1):info().warnings")
    local of_hook = 0
    for _, warning in ipairs(warnings) do
      of_hook = of_hook + (warning:find("hook") and 1 or 0)
    end
    assert.equal(not target.has.lines and target.VERSION ~= "5.3" and 1 or 0, of_hook, table.concat(warnings, "\n"))
  end)

  -- With a coarse clock, a step or two may cross from a phase that makes many system calls to the next.
  it(
    "charges a C function's time to it",
    target.sampled(function()
      assert_split(target.evaluate([[
      local function in_lua() work.burn(0.6, "in_lua") end
      local recording = assert(lprof.start())
      in_lua()
      local began = portable.cpu_time()
      portable.busy(1.2)
      local in_c = portable.cpu_time() - began
      return work.digest(recording:stop(), { in_lua = work.spent.in_lua, ["portable.busy"] = in_c })
    ]]))
    end)
  )
end)

describe("the wall clock", function()
  it(
    "splits the time between sleeping and computing, and adds up to the clock",
    target.sampled(function()
      local result = target.evaluate([[
      local function compute() work.burn(0.05) end
      local function rest() portable.sleep(0.15) end
      local recording, measured = assert(lprof.start({ clock = "wall" })), { compute = 0, rest = 0 }
      for _ = 1, 3 do
        for name, phase in pairs({ compute = compute, rest = rest }) do
          local began = portable.wall_time()
          phase()
          measured[name] = measured[name] + portable.wall_time() - began
        end
      end
      return work.digest(recording:stop(), measured)
    ]])
      assert_split(result)
      assert.near(sum(result.measured), result.info.totals.time, 0.05 * sum(result.measured))
    end)
  )

  it(
    "charges a suspended coroutine for its wait",
    target.sampled(function()
      local result = target.evaluate([[
      local function await() coroutine.yield() end
      local recording = assert(lprof.start({ clock = "wall", suspended = true }))
      local request = coroutine.wrap(function() await() end)
      request()
      local began = portable.wall_time()
      work.burn(0.1)
      portable.sleep(0.3)
      local waited = portable.wall_time() - began
      request()
      return work.digest(recording:stop():filter({ suspended = true }), { waited = waited })
    ]])
      assert.near(result.measured.waited, result.totals.await or 0, 0.1 * result.measured.waited)
    end)
  )
end)

if target.NAME == "windows" then
  describe("the sampler's thread", function()
    it(
      "has ended when the last recording has stopped, so that it does not race the program's exit",
      target.sampled(function()
        local source = [[
          local before, left_behind = portable.thread_count(), 0
          for turn = 1, 200 do
            local recording = assert(lprof.start())
            if turn % 2 == 0 then portable.sleep(0.001) end
            recording:close()
            left_behind = left_behind + portable.thread_count() - before
          end
          local recording = assert(lprof.start())
          return { left_behind, portable.thread_count() - before }
        ]]
        assert.same({ 0, 1 }, target.evaluate(source))
      end)
    )

    it("is not waited for without end while a DLL is loaded or unloaded", function()
      local source = [[
        local running = assert(lprof.start())
        portable.sleep(0.05)
        return portable.while_loading(function()
          return { running:stop():info().kind, assert(lprof.start()):stop():info().kind }
        end)
      ]]
      assert.same({ "cpu", "cpu" }, target.evaluate(source))
    end)
  end)
end

if target.NAME == "posix" then
  describe("on the same processor as the sampler's thread,", function()
    local PROCESSOR = shell.read("/proc/self/status"):match("Cpus_allowed_list:%s*(%d+)")
    local ALONE = "taskset -c " .. PROCESSOR
    local WITH_RIVAL = ALONE .. [[ sh -c 'while kill -0 $$; do :; done 2>/dev/null & exec "$@"' sh]]

    for name, launcher in pairs({ alone = ALONE, ["beside a rival"] = WITH_RIVAL }) do
      it(
        "a program gets most of its samples, or a warning if it was crowded, " .. name,
        target.sampled(function()
          local source = [[
            local recording, elapsed = assert(lprof.start()), 0
            for _ = 1, 40 do
              local began = portable.wall_time()
              work.burn(0.01)
              elapsed = elapsed + portable.wall_time() - began
              portable.sleep(0.002)
            end
            return work.digest(recording:stop(), { spent = work.spent[""], elapsed = elapsed })
          ]]
          local result = target.evaluate(source, launcher)
          local spent, info = result.measured.spent, result.info
          local is_excused = result.measured.elapsed > 1.25 * spent and table.concat(info.warnings):find("held up")
          assert.truthy(info.samples > 700 * spent or is_excused, info.samples)
        end)
      )
    end

    it(
      "being preempted does not pass for the wait that follows",
      target.sampled(function()
        local source = [[
          local function rest() portable.sleep(0.05) end
          local recording, turns = assert(lprof.start({ clock = "wall" })), work.turns_in(0.03)
          for _ = 1, 10 do work.spin(turns) rest() end
          return work.digest(recording:stop())
        ]]
        assert.is_true(target.evaluate(source, WITH_RIVAL).totals.rest > 0.475)
      end)
    )
  end)
end

describe("labels and zones", function()
  it(
    "split the time as the program did",
    target.sampled(function()
      local result = target.evaluate([[
      local recording, elapsed = assert(lprof.start()), 0
      for _ = 1, 3 do
        lprof.with({ route = "/a" }, work.burn, 0.2, "/a")
        local began = portable.wall_time()
        lprof.with({ route = "/b" }, lprof.zone, "query", work.burn, 0.6, "/b")
        elapsed = elapsed + portable.wall_time() - began
      end
      local profile = recording:stop()
      local digest = work.digest(profile)
      digest.routes, digest.zones, digest.elapsed = work.column(profile:labels({ key = "route" }), "self"), profile:zones(), elapsed
      return digest
    ]])
      assert_split(result, result.routes)
      assert.same({ "query", 3 }, { result.zones[1].name, result.zones[1].count })
      assert.near(result.elapsed, result.zones[1].total, 0.05 * result.elapsed)
    end)
  )
end)

if target.has.native then
  describe("native frames", function()
    local function assert_named(env)
      local result = target.evaluate(
        [[
        local function caller() portable.busy(0.3) end
        local recording = assert(lprof.start({ native = true }))
        caller()
        return work.digest(recording:stop())
      ]],
        env
      )
      assert.near(100, share_under(result, "caller;portable.busy;outer_step;middle_step;inner_step"), 20, result.folded)
    end

    it("are named, and stand on the Lua function that called them", target.sampled(assert_named))

    if target.IS_EMULATED then
      it(
        "are so with pages of 64 KiB",
        target.sampled(function()
          assert_named(target.LARGE_PAGES)
        end)
      )
    end
  end)
end
