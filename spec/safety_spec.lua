local lprof = require "lprof"
local native = require "native"
local noise = require "spec.support.noise"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local TIMERS = {
  { name = "the cpu clock", clock = "cpu" },
  { name = "the cpu clock without perf events", clock = "cpu", env = "LPROF_PERF=0" },
  { name = "the wall clock", clock = "wall" },
}

local function prelude(timer)
  return ("require('lprof').start({ interval = 0.0001, clock = %q, timeline = true })"):format(timer.clock)
end

describe("at 10 kHz", function()
  local expected = shell.output({ shell.LUA, "spec/support/turbulence.lua" })

  for _, timer in ipairs(TIMERS) do
    it(timer.name .. " changes nothing in a turbulent program that closes while recording", function()
      local words = { shell.LUA, "-e", prelude(timer), "spec/support/turbulence.lua", env = timer.env }
      assert.equal(expected, shell.output(words))
    end)

    it(timer.name .. " goes on in a parent that forks, whose children keep off its output #portable", function()
      local result = shell.evaluate(
        ([[
        local lprof, native = require "lprof", require "native"
        local profiles, path = require "spec.support.profiles", %q
        local recording = lprof.start({ interval = 0.0001, clock = %q, output = path })
        local statuses = {}
        for round = 1, 6 do
          local child = native.fork()
          if child == 0 then
            -- On a busy machine, a short run may meet no kernel tick.
            local sampled = false
            for _ = 1, 20 do sampled = sampled or profiles.row(lprof.run(profiles.burn, 0.03), "burn") ~= nil end
            if round %% 2 == 0 then recording:stop() end
            os.exit(sampled, round %% 3 == 0)
          end
          statuses[round] = native.wait_for(child)
        end
        local written = io.open(path) ~= nil
        recording:rotate()
        profiles.burn(0.1)
        return { statuses = statuses, written = written, time = recording:stop():info().totals.time }
      ]]):format(shell.path(".lprof"), timer.clock),
        timer
      )
      assert.same({ 0, 0, 0, 0, 0, 0 }, result.statuses)
      assert.is_false(result.written)
      noise.at_least(0.08, result.time)
    end)
  end

  it("a thousand recordings still let the program finish #portable", function()
    assert.equal(
      "done\n",
      shell.lua([[
      for _ = 1, 1000 do require("lprof").start({ interval = 0.0001, depth = 10000 }) end
      local function descend(n) if n > 0 then descend(n - 1) else for _ = 1, 3e6 do end end end
      descend(500)
      print("done")
    ]])
    )
  end)
end)

describe("a blocking call", function()
  for index = 1, 2 do
    it("never fails with EINTR under " .. TIMERS[index].name, function()
      local source = prelude(TIMERS[index])
        .. [[
        local native, failures = require "native", 0
        for round = 1, 20000 do
          for _ = 1, 2000 do end
          failures = failures + (native.wait_once(round % 100 == 0 and 1 or 0) and 0 or 1)
        end
        return { failures }
      ]]
      assert.same({ 0 }, shell.evaluate(source, TIMERS[index]))
    end)
  end

  it("that C retries is interrupted at most once by the wall clock #portable", function()
    noise.at_most(1, (select(2, lprof.run({ clock = "wall" }, native.wait_stubbornly, 100))))
  end)

  -- On Linux, work between two tries starts the timer again, as docs/limits.md says.
  for how, work in pairs({ ["at once"] = 0, ["after some work"] = os.getenv("TARGET") == "posix" and 0.003 or nil }) do
    it(("that Lua retries from the start, %s, ends under the wall clock #portable"):format(how), function()
      local recording = version.scoped(lprof.start({ clock = "wall" }))
      local tries = 1
      while not native.wait_once(30) and tries < 200 do
        tries = tries + 1
        profiles.repeat_for(work, os.clock)
      end
      assert.is_true(tries < 200)
      assert.truthy(recording:stop())
    end)
  end

  it("that an allocator retries from the start ends under the wall clock #portable", function()
    local source = [[
      local scheduler = require "scheduler"
      local recording = require("lprof").start({ clock = "wall" })
      collectgarbage()
      scheduler.wait_in_free()
      for _ = 1, 100000 do local _ = {} end
      scheduler.restore_allocator()
      recording:close()
      return { scheduler.interruptions_in_free() }
    ]]
    assert.is_true(shell.evaluate(source)[1] < 100)
  end)

  it("that follows a run of interrupted ones gets its own time #portable", function()
    local function rest()
      native.wait_stubbornly(100)
    end
    for run = 7, 10 do
      local profile = lprof.run({ clock = "wall" }, function()
        for _ = 1, run do
          native.wait_once(5)
        end
        rest()
      end)
      noise.at_least(0.07, profiles.row(profile, "rest").total, "after " .. run)
    end
  end)
end)

describe("the program's own hook", function()
  local function trace(mask, count)
    local events, altered = {}, 0
    local function hook(event, line)
      events[#events + 1] = event .. (line or "")
    end
    local function descend(levels)
      return levels > 0 and descend(levels - 1) + 1 or 0
    end
    coroutine.wrap(function()
      debug.sethook(hook, mask, count)
      for round = 1, 300 do
        descend(round)
        native.wait_stubbornly(round % 30 == 0 and 2 or 0)
        local current, current_mask, current_count = debug.gethook()
        altered = altered + (current == hook and current_mask == mask and current_count == count and 0 or 1)
      end
      debug.sethook()
    end)()
    return table.concat(events, " "), altered
  end

  for _, clock in ipairs({ "cpu", "wall" }) do
    for mask, count in pairs({ l = 0, c = 0, crl = 7, [""] = 100 }) do
      it(("keeps every event of mask %q under the %s clock"):format(mask, clock), function()
        local expected = trace(mask, count)
        local profile, events, altered = lprof.run({ clock = clock, interval = 0.0001 }, trace, mask, count)
        assert.is_true(expected == events)
        assert.equal(0, altered)
        assert.is_true(profile:info().samples > 0)
      end)
    end
  end
end)

describe("the host", function()
  it("keeps its SIGURG handler, which gets its own signals and no others", function()
    assert.equal(
      "1\n",
      shell.lua([[
      local native = require "native"
      native.handle_sigurg()
      require("lprof").start()
      native.spin(0.05)
      print(native.raise_sigurg())
    ]])
    )
  end)

  it("is told when it has blocked SIGURG", function()
    native.block_sigurg(true)
    local recording, message = lprof.start()
    native.block_sigurg(false)
    assert.is_nil(recording)
    assert.matches("SIGURG is blocked", message)
  end)

  it("cannot start a recording that would outlive its state", function()
    assert.matches(
      "the Lua state is closing",
      shell.lua([[
      local lprof
      last = setmetatable({}, { __gc = function() print(lprof.start()) end })
      lprof = require "lprof"
    ]])
    )
  end)

  it("has no Lua memory used on its behalf while recording", function()
    collectgarbage("stop")
    finally(function()
      collectgarbage("restart")
    end)
    local recording = version.scoped(lprof.start({ interval = 0.0001, timeline = true }))
    local collectgarbage = collectgarbage
    profiles.burn(0.001)
    local before = collectgarbage("count")
    profiles.burn(0.1)
    local after = collectgarbage("count")
    assert.equal(before, after)
    assert.is_true(recording:stop():info().samples > 0)
  end)

  it("needs none of the standard libraries' globals", function()
    assert.equal(
      "string.rep",
      shell.lua([[
      local lprof, rep, write, clock = require "lprof", string.rep, io.write, os.clock
      local globals = _G
      for name in pairs(globals) do globals[name] = nil end
      write(lprof.run(function() while clock() < 0.1 do rep("ab", 10000) end end):functions()[1].name)
    ]])
    )
  end)
end)
