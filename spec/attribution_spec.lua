local lprof = require "lprof"
local native = require "native"
local noise = require "spec.support.noise"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local burn, share, stack_share = profiles.burn, profiles.share, profiles.stack_share
local at_least = noise.at_least
local FAST = { interval = 0.00025 }

-- Times each part with the thread's CPU clock, and returns true and profiled percentages.
local SPLIT = [[
  local lprof, native = require "lprof", require "native"
  local profiles = require "spec.support.profiles"
  local function in_loop() profiles.burn(0.07) end
  local function in_c() native.%s(0.11) end
  local function body() while true do profiles.burn(0.05) coroutine.yield() end end
  local resume = coroutine.wrap(body)
  local function in_coroutine() resume() end
  local parts, spent, all = { in_loop = in_loop, in_c = in_c, in_coroutine = in_coroutine }, {}, 0
  %s
  local profile = lprof.run({ clock = %q }, function()
    for _ = 1, 5 do
      for name, part in pairs(parts) do
        local start = clock()
        part()
        spent[name], all = (spent[name] or 0) + clock() - start, all + clock() - start
      end
    end
  end)
  local result = { info = profile:info(), all = all, parts = {} }
  for name in pairs(parts) do
    result.parts[name] = { 100 * spent[name] / all, profiles.share(profile, name) }
  end
  return result
]]

describe("time", function()
  local function check_split(c_function, clock, env, prelude)
    prelude = ("local clock = native.%s_time %s"):format(clock, prelude or "")
    local result = shell.evaluate(SPLIT:format(c_function, prelude, clock), { env = env })
    for name, shares in pairs(result.parts) do
      assert.near(shares[1], shares[2], 3, name)
    end
    assert.near(result.all, result.info.totals.time, 0.06 * result.all)
    assert.equal(0, result.info.dropped)
    return result.info
  end

  it("is split between a loop, a C call and a coroutine as a clock measures it", function()
    local info = check_split("spin", "cpu")
    assert.near(info.samples / info.totals.time, info.rate, 0.01)
    if info.timer == "perf" then
      assert.near(1000, info.rate, 200)
    end
  end)

  it("is split as well at the kernel's tick rate, without perf events", function()
    assert.equal("tick", check_split("spin", "cpu", "LPROF_PERF=0").timer)
  end)

  it("is split as well by the wall clock", function()
    assert.equal("monotonic", check_split("spin", "wall").timer)
  end)

  it("is split as well when the C call is in the kernel", function()
    check_split("spin_in_kernel", "cpu")
  end)

  it("is split as well when the program has its own hook", function()
    check_split("spin", "cpu", nil, "debug.sethook(function() end, 'cr', 100000)")
  end)

  it("goes to a C function that ends in an error", function()
    local profile = lprof.run(pcall, native.spin_then_fail, 0.1)
    at_least(90, stack_share(profile, "pcall;native.spin_then_fail"))
  end)

  it("does not go to a tiny leaf merely for being called", function()
    local function leaf() end
    local caller = load([[local leaf = ...
      local x = 0
      for _ = 1, 1000 do ]] .. ("x = x + 1 "):rep(100) .. [[ leaf() end]])
    local profile = lprof.run(FAST, profiles.repeat_for, 0.3, caller, leaf)
    at_least(80, share(profile, "(main chunk)", "self"))
  end)

  it("goes to a tiny leaf that does the work", function()
    local leaf = load("local function leaf(x) " .. ("x = x + 1 "):rep(100) .. " end return leaf")()
    local profile = lprof.run(FAST, profiles.repeat_for, 0.3, function()
      for _ = 1, 1000 do
        leaf(1)
      end
    end)
    at_least(80, share(profile, "leaf", "self"))
  end)

  it("stays with a function that ends in a tail call #portable", function()
    local source = "local function last() end local function worker(x) %s return last() end return worker"
    local worker = load(source:format(("x = x + 1 "):rep(100)))()
    local profile = lprof.run(FAST, profiles.repeat_for, 0.3, function()
      for _ = 1, 1000 do
        worker(1)
      end
    end)
    at_least(75, share(profile, "worker", "self"))
  end)

  it("is split between lines by their work, with no call or jump between them", function()
    local source = "local x = 0 for _ = 1, 1000 do\n%s\n%s\nend"
    local work = load(source:format(("x = x + 1 "):rep(300), ("x = x + 1 "):rep(100)), "=lines")
    local profile = lprof.run(FAST, profiles.repeat_for, 0.5, work)
    local lines, total = profile:lines(), profile:info().totals.time
    assert.same({ "lines", 2, "lines", 3 }, { lines[1].source, lines[1].line, lines[2].source, lines[2].line })
    assert.near(0.75, lines[1].self / total, 0.15)
    assert.near(0.25, lines[2].self / total, 0.15)
  end)

  it("goes to the line that called a C function, even far down a long chunk", function()
    local work = load("local spin, x = ...\n" .. ("x = 1\n"):rep(300) .. ("\n"):rep(400) .. "spin(0.1)\nx = 2", "=far")
    local first = lprof.run(work, native.spin):lines()[1]
    assert.same({ "far", 702 }, { first.source, first.line })
  end)

  it("counts recursion once in a total", function()
    local function descend(levels)
      if levels > 0 then
        descend(levels - 1)
      end
      burn(0.005)
    end
    assert.near(98, share(lprof.run(descend, 20), "descend"), 2.001)
  end)

  it("keeps both ends of a deep stack, across coroutines, and says that it cut the rest", function()
    local result = shell.evaluate([[
      local lprof, profiles = require "lprof", require "spec.support.profiles"
      local function descend(levels, seconds)
        local next_level = levels % 100 == 0 and coroutine.wrap(descend) or descend
        local _ = levels == 0 and profiles.burn(seconds) or levels > 0 and next_level(levels - 1, seconds)
      end
      local function import() descend(1000, 0.3) end
      local function export() descend(1000, 0.1) end
      local shallow, whole = lprof.start({ depth = 8 }), lprof.start({ depth = 2000 })
      import() export()
      shallow, whole = shallow:stop(), whole:stop()
      return { profiles.share(shallow, "import"), profiles.share(shallow, "export"),
        profiles.stack_share(shallow, "(truncated);" .. ("descend;"):rep(7) .. "burn"),
        shallow:info().warnings, whole:info().warnings, profiles.share(whole, "(truncated)") }
    ]])
    assert.near(75, result[1], 4)
    assert.near(25, result[2], 4)
    at_least(85, result[3])
    assert.matches("Raise depth", result[4][1])
    assert.same({ {}, 0 }, { result[5], result[6] })
  end)
end)

describe("the collector's time", function()
  -- The collector runs only in collect(), so the clock knows its share.
  local EXPLICIT = [[
    local lprof, native = require "lprof", require "native"
    local profiles = require "spec.support.profiles"
    local kept = {}
    for i = 1, 300000 do kept[i] = { i } end
    require("spec.support.version").set_collector(%q)
    collectgarbage("stop")
    local spent = 0
    local function collect()
      local start = native.cpu_time()
      profiles.repeat_for(0.1, collectgarbage)
      spent = spent + native.cpu_time() - start
    end
    local profile = lprof.run(function()
      for _ = 1, 3 do collect() profiles.burn(0.1) end
    end)
    return { 100 * spent / profile:info().totals.time, profiles.share(profile, "(garbage collector)"),
      profiles.stack_share(profile, "collect;spec.support.profiles.repeat_for;collectgarbage;(garbage collector)") }
  ]]

  local TRIGGERED = [[
    local lprof = require "lprof"
    local profiles = require "spec.support.profiles"
    require("spec.support.version").set_collector(%q)
    local kept = {}
    local function litter() for i = 1, 50000 do kept[i] = { i } end end
    local profile = lprof.run(function()
      for _ = 1, 3 do profiles.repeat_for(0.15, litter) profiles.burn(0.05) end
    end)
    return { profiles.stack_share(profile, "litter;(garbage collector)"),
      profiles.stack_share(profile, "burn;(garbage collector)") }
  ]]

  for _, mode in ipairs(version.COLLECTOR_MODES) do
    it("matches a clock in " .. mode .. " mode", function()
      local measured, profiled, under_caller = table.unpack(shell.evaluate(EXPLICIT:format(mode)))
      assert.near(measured, profiled, 4)
      assert.near(profiled, under_caller, 1)
    end)

    it("is under the function that triggered it in " .. mode .. " mode", function()
      local under_litter, under_burn = table.unpack(shell.evaluate(TRIGGERED:format(mode)))
      at_least(8, under_litter)
      assert.equal(0, under_burn)
    end)
  end

  it("includes finalizers, which show as themselves", function()
    local function release()
      burn(0.1)
    end
    local profile = lprof.run(function()
      setmetatable({}, { __gc = release })
      collectgarbage()
    end)
    assert.near(0.1, profiles.row(profile, "burn").total, 0.02)
    at_least(share(profile, "burn", "self") - 0.001, stack_share(profile, "(garbage collector);release;burn"))
  end)
end)

describe("a coroutine", function()
  local function body()
    burn(0.1)
  end

  it("made before the start is seen, under its resumer", function()
    local created = coroutine.create(body)
    local function resumer()
      coroutine.resume(created)
    end
    at_least(85, stack_share(lprof.run(resumer), "resumer;coroutine.resume;body;burn"))
  end)

  it("shows the whole chain of resumers", function()
    local function middle()
      pcall(coroutine.wrap(body))
    end
    local function outer()
      coroutine.resume(coroutine.create(middle))
    end
    local profile = lprof.run(coroutine.wrap(outer))
    local chain = "(coroutine.wrap);outer;coroutine.resume;middle;pcall;(coroutine.wrap);body;burn"
    at_least(85, stack_share(profile, chain))
  end)

  it("can start the recording, and yield inside lprof.run", function()
    local resume = coroutine.wrap(function()
      return lprof.run(function()
        burn(coroutine.yield())
        return "done"
      end)
    end)
    resume()
    local profile, result = resume(0.1)
    assert.equal("done", result)
    at_least(85, share(profile, "burn"))
  end)

  it("resumed by a C function that hides it is seen", function()
    local function middle()
      native.resume_first({ coroutine.create(body) })
    end
    local profile = lprof.run(native.resume_first, { coroutine.create(middle) })
    at_least(85, stack_share(profile, "native.resume_first;middle;native.resume_first;body;burn"))
  end)

  it("called from C with lua_pcall is seen", function()
    at_least(85, stack_share(lprof.run(native.call_on_new_thread, body), "native.call_on_new_thread;body;burn"))
  end)

  it("keeps its time in a ping-pong of short turns", function()
    local player = load("local x = 0 while true do " .. ("x = x + 1 "):rep(2000) .. " coroutine.yield() end", "=player")
    local serve = coroutine.wrap(player)
    local profile = lprof.run(FAST, profiles.repeat_for, 0.3, function()
      for _ = 1, 100 do
        serve()
      end
    end)
    at_least(75, stack_share(profile, "(coroutine.wrap);(main chunk)"))
  end)

  local it_closes = version.IS_53 and pending or it
  it_closes("shows its to-be-closed variables under coroutine.close", function()
    local suspended = coroutine.create(function()
      version.with_closing(setmetatable({}, { __close = body }), coroutine.yield)
    end)
    coroutine.resume(suspended)
    local profile = lprof.run(coroutine.close, suspended)
    at_least(85, share(profile, "coroutine.close"))
    at_least(85, share(profile, "burn"))
  end)

  for _, host in ipairs({ "engine", shell.HAS_DEBIANS_LUA and "engine-cxx" or nil }) do
    it("resumed by the C host " .. host .. " is told from the host's own time", function()
      local script = shell.script([[
        local profiles = require "spec.support.profiles"
        local recording = require("lprof").start()
        function entity()
          for turn = 1, 4 do
            pcall(turn == 2 and error or profiles.burn, 0.2)
            coroutine.yield()
          end
        end
        return entity, function(inside, outside)
          local profile = recording:peek()
          local share = profiles.share
          print(100 * inside / (inside + outside), share(profile, "entity"), share(profile, "(program)"))
        end
      ]])
      local measured, entity, program = shell.output({ shell.HOSTS .. "/" .. host, script }):match("(.*)\t(.*)\t(.*)")
      assert.near(tonumber(measured), tonumber(entity), 3)
      assert.near(100 - tonumber(measured), tonumber(program), 3)
    end)
  end
end)

describe("the wall clock", function()
  local function check_waits()
    local spent = {}
    local function short_nap()
      native.wait_stubbornly(60)
    end
    local function long_nap()
      native.wait_stubbornly(180)
    end
    local profile = lprof.run({ clock = "wall" }, function()
      for name, nap in pairs({ short_nap = short_nap, long_nap = long_nap }) do
        local start = native.wall_time()
        nap()
        spent[name] = native.wall_time() - start
      end
      burn(0.03)
    end)
    for name, seconds in pairs(spent) do
      assert.near(seconds, profiles.row(profile, name).total, 0.025)
    end
  end

  it("charges each wait to its own caller", check_waits)

  it("does so under the program's own hook too", function()
    debug.sethook(function() end, "l")
    finally(debug.sethook)
    check_waits()
  end)

  -- A deep stack keeps the handler busy for half of the time, so many of the stops come there.
  it("leaves the time for which a thread is stopped in the handler where the tick found it", function()
    local result = shell.evaluate([[
      local lprof, native = require "lprof", require "native"
      local function work() for _ = 1, 100000 do end end
      local function dive(levels)
        if levels > 0 then dive(levels - 1) end
        while true do coroutine.yield() work() end
      end
      local resume = coroutine.wrap(dive)
      resume(9000)
      local function deep() resume() end
      local line = "for _ in $(seq 60); do kill -STOP $0; sleep 0.02; kill -CONT $0; sleep 0.002; done"
      local stopper = io.popen(("sh -c '%s' %d"):format(line, native.process_id()))
      local spent, began = 0, native.wall_time()
      local profile = lprof.run({ clock = "wall", interval = 0.0001, depth = 10000 }, function()
        repeat
          local start = native.wall_time()
          deep()
          spent = spent + native.wall_time() - start
          for _ = 1, 6 do work() end
        until start - began > 1.5
      end)
      stopper:close()
      return { 100 * spent / profile:info().duration, require("spec.support.profiles").share(profile, "deep") }
    ]])
    assert.near(result[1], result[2], 5)
  end)

  it("sees time that the cpu clock does not", function()
    noise.at_most(0.05, lprof.run(os.execute, "sleep 0.2"):info().totals.time)
    at_least(0.15, profiles.row(lprof.run({ clock = "wall" }, os.execute, "sleep 0.2"), "os.execute").self)
  end)
end)
