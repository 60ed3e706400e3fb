local books = require "spec.support.books"
local lprof = require "lprof"
local noise = require "spec.support.noise"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"

local PRELUDE = [[
  local habits, lalloc, lprof, native = require "habits", require "lalloc", require "lprof", require "native"
  local profiles = require "spec.support.profiles"
  local burn, share = profiles.burn, profiles.share
  local function warnings(profile) return table.concat(profile:info().warnings, "\n") end
]]

local function evaluate(source, env)
  return shell.evaluate(PRELUDE .. source, { env = env })
end

local TIMERS = {
  { "the cpu clock", "{}" },
  { "the kernel's tick", "{}", "LPROF_PERF=0" },
  { "the wall clock", "{ clock = 'wall' }" },
  { "the monotonic timer", "{ timer = 'monotonic' }" },
}

describe("a host that changes its signals after the start", function()
  for _, timer in ipairs(TIMERS) do
    it("lives, gets hardly a tick, and is told, under " .. timer[1] .. " #portable", function()
      local results = evaluate(
        ([[
        local results = {}
        for _, habit in ipairs({ "default", "ignore", "catch", "block" }) do
          local recording = assert(lprof.start(%s))
          burn(0.03)
          if habit == "block" then habits.block_signals(true) else habits.set_signals(habit) end
          burn(0.09)
          local strays = habit == "block" and habits.read_signalfd() or habits.signals_caught()
          local profile = recording:stop()
          results[habit] = { strays, share(profile, "(unknown)"), warnings(profile) }
        end
        return results
      ]]):format(timer[2]),
        timer[3]
      )
      for habit, result in pairs(results) do
        assert.is_true(result[1] <= 12, habit)
        assert.near(77, result[2], 22, habit)
        assert.matches("timer was lost.*SIGURG", result[3])
      end
    end)
  end

  it("is sampled again from the next rotation if it only reset them", function()
    local BETWEEN_KERNEL_TICKS = [[
      profiles.repeat_for(0.05, function()
        habits.sleep_until((native.wall_time() // 0.004 + 1.1) * 0.004)
        habits.work_for(0.002)
      end)
    ]]
    for _, work in ipairs({ "burn(0.06)", BETWEEN_KERNEL_TICKS }) do
      local result = evaluate(([[
        local recording = lprof.start({ interval = 0.01 })
        burn(0.025)
        habits.set_signals("default")
        %s
        local lost = recording:rotate()
        burn(0.2)
        local found = recording:stop()
        return { warnings(lost):match("timer was lost"), warnings(found), share(found, "burn") > 90 }
      ]]):format(work))
      assert.same({ "timer was lost", "", true }, result)
    end
  end)

  it("does not have the time that it blocked them for charged to where it unblocks them #portable", function()
    local result = evaluate([[
      local profile = lprof.run(function()
        for _ = 1, 10 do habits.block_signals(true) burn(0.015) habits.block_signals(false) burn(0.015) end
      end)
      return { share(profile, "(unknown)"), share(profile, "habits.block_signals"), warnings(profile) }
    ]])
    assert.near(55, result[1], 20)
    noise.at_most(10, result[2])
    assert.matches("blocked", result[3])
  end)

  it("is not said to block them when it only saves their mask", function()
    local result = evaluate([[
      local profile = lprof.run(function() repeat habits.save_signal_masks() until os.clock() > 0.2 end)
      return { share(profile, "habits.save_signal_masks") > 80, warnings(profile) }
    ]])
    assert.same({ true, "" }, result)
  end)

  it("has a wait that lets them in broken at most once #portable", function()
    local result = evaluate([[
      local recording, broken = lprof.start(), 0
      habits.block_signals(true)
      for _ = 1, 15 do burn(0.005) broken = broken + (habits.wait_unmasked() and 0 or 1) end
      return { broken <= 2, warnings(recording:stop()):find("blocked") ~= nil }
    ]])
    assert.same({ true, true }, result)
  end)

  it("can exec with a tick pending", function()
    local source = [[
      lprof.start() habits.block_signals(true) burn(0.02)
      habits.exec(..., "-e", "require('habits').block_signals(false) print('lived')")
    ]]
    assert.equal("lived\n", shell.lua(PRELUDE .. source, shell.LUA))
  end)
end)

describe("a host", function()
  it("with the smallest sigaltstack is sampled, native frames included", function()
    local source = "habits.set_signal_stack(2048) return { share(lprof.run({ native = true }, burn, 0.1), 'burn') }"
    noise.at_least(90, evaluate(source)[1])
  end)

  it("whose standard input is closed finds it closed", function()
    local script = shell.script('require("lprof").start() print(io.read(1))')
    assert.matches("^nil\tBad file descriptor", shell.output({ "sh", "-c", '"$0" "$1" <&-', shell.LUA, script }))
  end)

  it("that closes every descriptor keeps its shares, and its own files under the same numbers", function()
    local result = evaluate(([[
      local recording = lprof.start()
      local had_perf = recording:peek():info().timer == "perf"
      habits.close_descriptors()
      local own = io.open(%q, "w")
      local function in_kernel() native.spin_in_kernel(0.02) end
      for _ = 1, 10 do burn(0.04) in_kernel() end
      local profile = recording:stop()
      return { share(profile, "burn"), own:write("mine"):close(), had_perf == (warnings(profile):find("closed") ~= nil) }
    ]]):format(shell.path()))
    assert.near(66, result[1], 10)
    assert.same({ true, true }, { result[2], result[3] })
  end)

  for extent, kept in pairs({ all = 0, part = 40960 }) do
    it("that unmaps " .. extent .. " of a recorded state's arena lives, and gets its output", function()
      local path = shell.path(".lprof")
      local inside = ("local burn = %s require('lprof').start({ output = %q }) require('lalloc').start() burn(0.05)"):format(
        profiles.BURN,
        path
      )
      local source = ("habits.in_arena(%q, %d) native.spin(0.03) native.wait_stubbornly(5)"):format(inside, kept)
      shell.output({ shell.LUA, shell.script(PRELUDE .. source), env = "ASAN_OPTIONS=detect_leaks=0" })
      assert.near(0.05, profiles.row(lprof.load(path), "burn").total, 0.02)
    end)
  end

  it("that loads lprof.auto on many threads at once has one of them watched", function()
    for _ = 1, 5 do
      local directory = shell.directory()
      local source = "require('habits').on_threads(6, 'require \"lprof.auto\" for _ = 1, 1e5 do end')"
      local result = shell.run({ "env", "-C", directory, "LPROF=every=1s", shell.LUA, "-e", source })
      assert.equal(0, result.status, result.err)
      assert.equal(5, select(2, result.err:gsub("another state is being watched", "")))
      assert.matches("^cpu%-%d+%-1.lprof\n$", shell.output({ "ls", directory }))
    end
  end)

  it("with two copies of lprof in one state gets right profiles from both", function()
    local copy = shell.path(".so")
    shell.write(copy, shell.read(package.searchpath("lprof", package.cpath)))
    local results = evaluate(([[
      local other = package.loadlib(%q, "luaopen_lprof")()
      local recordings, results = { lprof.start(), other.start(), lprof.start({ clock = "wall" }) }, {}
      for index = 10, 17 do
        load(("local function f%%d() (%%s)(0.09) end f%%d()"):format(index, profiles.BURN, index), "=same")()
        collectgarbage()
      end
      for at, recording in ipairs(recordings) do
        local profile = recording:stop()
        results[at] = { warnings(profile) }
        for index = 10, 17 do results[at][index - 8] = (profiles.row(profile, "f" .. index) or {}).total or 0 end
      end
      return { results[1], results[2] }
    ]]):format(copy))
    for _, result in ipairs(results) do
      assert.equal("", table.remove(result, 1))
      for _, seconds in ipairs(result) do
        assert.near(0.09, seconds, 0.05)
      end
    end
  end)
end)

describe("Lua on a fiber", function()
  for _, case in ipairs({
    { "from malloc", "'malloc', 1 << 16" },
    { "from mmap", "'mmap', 1 << 16" },
    { "whose top is not marked", "'malloc', 1 << 16, true" },
    -- Each tick searches all of it, so ticks are few.
    { "that is two megabytes deep", "'mmap', 1 << 22", bytes = 1 << 21, seconds = 0.8 },
  }) do
    it(case[1] .. " is charged to its functions, under those that entered it", function()
      local result = evaluate(([[
        local function work() burn(%g) for _ = 1, 4 do native.userdata(50000, nil) end end
        local function body() habits.below(%d, work) end
        local function enter() habits.on_fiber(function() coroutine.wrap(body)() end, %s) end
        local timed, allocated = lprof.start(), lalloc.start()
        enter()
        timed, allocated = timed:stop(), allocated:stop()
        local path = "enter;habits.on_fiber;(anonymous);(coroutine.wrap);body;habits.below;work;"
        return { profiles.stack_share(timed, path .. "burn"), profiles.stack_share(allocated, path .. "native.userdata") }
      ]]):format(case.seconds or 0.1, case.bytes or 16, case[2]))
      noise.at_least(60, result[1])
      assert.is_true(result[2] > 85, result[2])
    end)
  end

  -- The kernel puts each new stack straight below the newest recording's tables, which then grow and move.
  it("whose end is unknown survives lying next to lprof's own memory", function()
    local count = evaluate([[
      local kept, recording = {}, nil
      local function keep()
        kept[#kept + 1] = coroutine.running()
        string.gsub("x", ".", function() return native.userdata(8, nil) and "" end)
      end
      local function many() for _ = 1, 40 do coroutine.wrap(keep)() end end
      for _ = 1, 20 do
        recording = lalloc.start()
        habits.on_fiber(keep, "unguarded", 1 << 16, true)
        habits.on_fiber(many, "unguarded", 1 << 16, true)
      end
      return profiles.row(recording:stop(), "native.userdata", "count").self
    ]])
    assert.equal(41, count)
  end)
end)

describe("with lalloc running too", function()
  it("time inside the allocator goes to the function that allocates", function()
    local result = evaluate([[
      lalloc.start({ sample_bytes = 16 })
      local function litter() for _ = 1, 1000 do local _ = {} end end
      local spent = 0
      local profile = lprof.run(function()
        for _ = 1, 40 do
          local started = native.cpu_time()
          profiles.repeat_for(0.002, litter)
          spent = spent + native.cpu_time() - started
          burn(0.003)
        end
      end)
      return { 100 * spent / profile:info().totals.time, share(profile, "litter"), share(profile, "(unknown)") }
    ]])
    assert.near(result[1], result[2], 14)
    noise.at_most(5, result[3])
  end)
end)

describe("many states #host", function()
  local function run_scene(scene, env)
    local output = shell.output({ shell.HOSTS .. "/crowd", scene, env = env })
    return require("dkjson").decode(output)
  end

  for scene, what in pairs({
    one = "on one thread",
    wall = "on one thread, by the wall clock at 10 kHz",
    bare = "that the host calls unprotected",
    pool = "that move between four workers",
  }) do
    it(what .. " share its timers, and each gets its own time", function()
      local result = run_scene(scene)
      assert.is_true(result.timers <= 2 * result.threads, result.timers)
      books.assert_balanced(result.recorded, result.spent, result.unrecorded)
      assert.equal(0, result.strangers)
      assert.near(result.heavy_spent / result.in_jobs, result.heavy_recorded / result.recorded_in_jobs, 0.15)
      noise.at_least(0.7 * result.in_jobs, result.recorded_in_jobs)
    end)
  end

  it("leave the collector's time to the thread that collects", function()
    local result = run_scene("elsewhere")
    noise.at_most(0.05, result.idle_in_collector)
    noise.at_least(0.6, result.host_in_collector)
  end)

  it("lose no time on threads that end before their first tick", function()
    local result = run_scene("brief")
    noise.at_least(0.97 * result.in_jobs, result.recorded)
    assert.is_true(result.recorded < 1.03 * result.spent)
  end)
end)

describe("a host's own threads and signals #host", function()
  local function run_scene(scene, env)
    return require("dkjson").decode(shell.output({ shell.HOSTS .. "/rivals", scene, env = env }))
  end

  it("see a pending cancel act neither in a tick nor as the thread ends #portable", function()
    assert.same({ cancelled = false }, run_scene("cancel"))
  end)

  it("can hand a state round, and each moment of wall time counts once #portable", function()
    for _, env in ipairs({ "LPROF_PERF=", "LPROF_PERF=0" }) do
      local result = run_scene("relay", env)
      books.assert_balanced(result.recorded, result.spent, result.attaching)
    end
  end)

  it("keep a SIGURG handler that jumps away or breaks a wait #portable", function()
    assert.same({ handled = 3, read = -1 }, run_scene("handler"))
  end)
end)

describe("memory", function()
  it("is flat over ever-new chunks with rotate, and comes back on stop", function()
    local result = evaluate(
      [[
      local function mapped()
        return tonumber(io.open("/proc/self/status"):read("a"):match("RssAnon:%s*(%d+)")) / 1024
      end
      local kept = assert(load("local function old() return {} end return old", "=kept"))()
      lprof.name(kept, "given")
      local long, recording, count, sizes = lprof.start(), lalloc.start(), 0, {}
      burn(0.02)
      for round = 1, 12 do
        for _ = 1, 10000 do count = count + 1 load("return {" .. count .. "}")() end
        recording:rotate():close()
        collectgarbage()
        sizes[round] = mapped()
      end
      kept()
      local named = profiles.row(recording:stop(), "given") ~= nil and profiles.row(long:stop(), "burn") ~= nil
      collectgarbage()
      return { sizes[12] - sizes[4], mapped() - sizes[4], named }
    ]],
      "ASAN_OPTIONS=quarantine_size_mb=0"
    )
    assert.is_true(result[1] < 6, result[1])
    assert.is_true(result[2] < 1, result[2])
    assert.is_true(result[3])
  end)
end)

describe("a host made of random habits", function()
  for seed = 1, 3 * (math.tointeger(tonumber(os.getenv("TORTURE_SEEDS"))) or 4) do
    it("lives, and balances its books or warns, for seed " .. seed, function()
      local env = "ASAN_OPTIONS=detect_leaks=0 " .. (seed % 3 == 0 and "LPROF_PERF=0" or "")
      local words =
        { "timeout", "-s", "KILL", 60, shell.LUA, "spec/support/unruly.lua", seed, shell.directory(), env = env }
      local result = shell.run(words)
      assert.equal(0, result.status, result.out .. result.err)
      assert.matches("lived\n$", result.out)
    end)
  end
end)
