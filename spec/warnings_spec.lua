local dkjson = require "dkjson"
local envelope = require "spec.support.envelope"
local habits = require "habits"
local lalloc, lheap, lprof = require "lalloc", require "lheap", require "lprof"
local native = require "native"
local noise = require "spec.support.noise"
local profiles = require "spec.support.profiles"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"

local function warnings(result)
  return table.concat(result:info().warnings, "\n")
end

describe("a loop at a steady rate", function()
  -- The loops mostly sleep, so several run at once.
  local function run_loops(rates, options, env, hosted)
    local pipes, results = {}, {}
    for index, rate in ipairs(rates) do
      local program = hosted and shell.HOSTS .. "/frames" or shell.LUA
      local words =
        { env or "", shell.quote(program), "spec/support/game_loop.lua", rate, shell.quote(options), hosted }
      pipes[index] = io.popen(table.concat(words, " "))
    end
    for index, pipe in ipairs(pipes) do
      results[index] = assert(dkjson.decode(pipe:read("a")))
      results[index].rate = rates[index]
      assert(pipe:close())
    end
    return results
  end

  -- Within four and a half standard deviations of as many independent samples.
  local function assert_right_shares(result)
    local interval = result.info.timer == "tick" and 0.004 or result.info.interval
    for index, spent in ipairs(result.spent) do
      assert.near(spent, result.recorded[index], 4.5 * math.sqrt(spent * interval), dkjson.encode(result))
    end
  end

  local function is_warned(result)
    return table.concat(result.info.warnings):find('lockstep.*timer = "monotonic"') ~= nil
  end

  -- A crowded machine has kept it behind its schedule, so its rate was not steady and it never slept.
  local function is_starved(result)
    return result.info.duration > 3.1
  end

  local function assert_right(results)
    -- On a busy machine, the kernel's tick now and then stands in for a tenth of the perf events. That may be warned of.
    local perf_warnings = 0
    for _, result in ipairs(results) do
      local timer = result.info.timer
      perf_warnings = perf_warnings + (timer == "perf" and is_warned(result) and 1 or 0)
      local may_warn = timer == "tick" or timer == "perf" and perf_warnings <= 1
      if timer ~= "tick" or not (is_warned(result) or is_starved(result)) then
        assert_right_shares(result)
      end
      assert(may_warn or not is_warned(result), dkjson.encode(result))
    end
  end

  local RATES = { 20, 25, 50, 60 }

  it("gets its true shares, at an interval that divides its period too", function()
    assert_right(run_loops({ 25, 50, 60 }, "{ interval = 0.001 }"))
    assert_right(run_loops({ 25, 50 }, "{ interval = 0.004 }"))
  end)

  it("gets them from the wall clock, which sees each short burst between two waits", function()
    assert_right(run_loops({ 20, 50, 60, 300 }, "{ clock = 'wall' }", "LPROF_PERF=0"))
  end)

  it("gets them from the monotonic timer without perf events", function()
    assert_right(run_loops(RATES, "{ timer = 'monotonic' }", "LPROF_PERF=0"))
  end)

  it("gets them from that timer when the host waits in C #host", function()
    assert_right(run_loops({ 25, 50 }, "{ timer = 'monotonic' }", "LPROF_PERF=0", "hosted"))
  end)

  it("gets them or a warning from the wall clock when the host waits in C #host", function()
    for _, result in ipairs(run_loops({ 25, 50 }, "{ clock = 'wall' }", nil, "hosted")) do
      if not is_warned(result) then
        assert_right_shares(result)
      end
    end
  end)

  it("gets them or a warning from the kernel's tick, and no warning if it is out of step", function()
    -- A busy machine may shake the loops out of step, and they then get their true shares.
    local results, some_in_step
    for _ = 1, 4 do
      results = run_loops({ 20, 25, 50, 60, 37.3 }, "{}", "LPROF_PERF=0")
      assert_right(results)
      some_in_step = is_warned(results[1]) or is_warned(results[2]) or is_warned(results[3])
      if some_in_step then
        break
      end
    end
    assert.is_true(some_in_step)
    -- It may also put any loop in step, by starting its bursts just after a tick.
    local ticks_missed_it = results[5].info.rate < 170
    assert.is_true(ticks_missed_it or not is_warned(results[5]))
  end)
end)

describe("the monotonic timer", function()
  it("breaks a wait once, and leaves it out of the profile", function()
    local profile, interruptions = lprof.run({ timer = "monotonic" }, function()
      profiles.burn(0.05)
      return native.wait_stubbornly(60) + 0
    end)
    assert.same({ "monotonic", "cpu" }, { profile:info().timer, profile:info().clock })
    noise.at_most(1, interruptions)
    noise.at_least(90, profiles.share(profile, "burn"))
  end)

  it("is an option of the command and of lprof.auto", function()
    local path, script = shell.path(".lprof"), shell.script("")
    shell.output({ shell.LPROF, "run", "--timer", "monotonic", "-o", path, script })
    assert.equal("monotonic", lprof.load(path):info().timer)
    os.remove(path)
    shell.output({ "env", "LPROF=timer=monotonic,output=" .. path, shell.LUA, "-l", "lprof.auto", script })
    assert.equal("monotonic", lprof.load(path):info().timer)
  end)
end)

describe("a warning", function()
  it("is absent from an ordinary run", function()
    local work = require "spec.support.corpus"
    for _, options in ipairs({ {}, { clock = "wall" }, { timer = "monotonic" }, { native = true }, { interval = 1 } }) do
      assert.equal("", warnings(lprof.run(options, profiles.repeat_for, 0.1, work)))
    end
    assert.equal("", warnings(lalloc.run(work)))
    assert.equal("", warnings(lheap.snapshot()))
    local source = "return require('lprof').run(require('spec.support.profiles').burn, 1):info().warnings"
    assert.same({}, shell.evaluate(source, { env = "LPROF_PERF=0" }))
  end)

  it("says that the time went to waiting, to other threads or to children", function()
    local WORK = "local stop = require('native').cpu_time() + 0.1 repeat until require('native').cpu_time() > stop"
    assert.matches('^[^\n]*waiting.*clock = "wall"[^\n]*$', warnings(lprof.run(native.wait_stubbornly, 400)))
    assert.matches("^Other threads[^\n]*$", warnings(lprof.run(habits.on_threads, 1, WORK)))
    assert.matches("^Child processes[^\n]*$", warnings(lprof.run(shell.lua, WORK)))
    local recorded_there = lprof.run(habits.on_threads, 1, "r = require('lprof').start() " .. WORK)
    assert.no_match("Other threads", warnings(recorded_there))
  end)

  local it_has_static_lua = shell.HAS_DEBIANS_LUA and it or pending
  it_has_static_lua("says that calibration failed, in a Lua without unwind tables #host", function()
    local directory = shell.directory()
    local line = [[
      objcopy -R .eh_frame "$(cc -print-file-name=liblua$LUA_VERSION.a)" "$0/liblua.a"
      cc $1 -I$LUA_HEADERS spec/hosts/frames.c -Wl,-E,--whole-archive "$0/liblua.a" -Wl,--no-whole-archive -lm -o "$0/host"
    ]]
    shell.output({
      "sh",
      "-ec",
      line,
      directory,
      os.getenv("SANITIZE") and "-fsanitize=address" or "",
      env = "LD_PRELOAD=",
    })
    local script = shell.script([[
      local profiles = require "spec.support.profiles"
      local profile = require("lprof").run(coroutine.wrap(profiles.burn), 0.1)
      print(profiles.share(profile, "burn") > 90, profile:info().warnings[1])
      os.exit(0)
    ]])
    assert.matches("^true\tCalibration failed.*unwind", shell.output({ directory .. "/host", script }))
  end)

  it("says that a snapshot inside a finalizer could not collect", function()
    local snapshot
    setmetatable({}, {
      __gc = function()
        snapshot = lheap.snapshot()
      end,
    })
    collectgarbage()
    local path = shell.path(".lprof")
    assert(snapshot:save(path))
    assert.matches("finalizer", warnings(lheap.load(path)))
    for _, format in ipairs({ "text", "json", "html" }) do
      assert.matches("inside a finalizer", snapshot:render(format))
      assert.matches("inside a finalizer", lheap.snapshot():render(format, { base = snapshot }))
    end
  end)

  describe("of a profile", function()
    local function descend(levels)
      return levels == 0 and {} or (descend(levels - 1))
    end
    local cut, whole = lalloc.run({ depth = 1 }, descend, 5), lalloc.run(descend, 5)
    local sentence, path = cut:info().warnings[1], shell.path(".lprof")
    assert(cut:save(path))

    it("is in every report", function()
      for _, view in ipairs({ "summary", "functions", "lines", "tree", "inverted", "types", "frames", "owners" }) do
        assert.matches("\nWarning: " .. sentence .. "\n", cut:render("text", { view = view }), 1, true)
      end
      assert.same({ sentence }, dkjson.decode(cut:render("json")).info.warnings)
      assert.matches(sentence, cut:render("html"), 1, true)
      local exported = shell.path(".pb.gz")
      assert(cut:save(exported))
      assert.matches(sentence, readers.pprof("-comments", exported), 1, true)
      assert.matches(sentence, shell.run({ shell.LPROF, "report", path, "-f", "folded" }).err, 1, true)
    end)

    it("is wrapped for a narrow terminal", function()
      for line in cut:render("text", { width = 50 }):match("Warning:.-\n\n"):gmatch("[^\n]+") do
        assert.is_true(#line <= 50)
      end
    end)

    it("outlives saving, merging, comparing and filtering, once each", function()
      local loaded = lprof.load(path)
      for _, derived in ipairs({
        loaded,
        whole:merge(loaded):merge(cut),
        whole:diff(loaded, { edited = true }),
        (loaded:filter({ owner = "(shared)" })),
      }) do
        assert.same({ sentence }, derived:info().warnings)
      end
    end)

    it("is found past a section that a later release has added, and stays text", function()
      local body = envelope.unwrap(shell.read(path))
      local file = envelope.wrap(body, 1, 2, "\99" .. ("x"):rep(100000), "\2\1\5\27[31m")
      local loaded = assert(lprof.load(shell.write(shell.path(), file)))
      assert.same({ "\27[31m" }, loaded:info().warnings)
      assert.same(cut:tree(), loaded:tree())
      assert.matches("Warning: \\x1b[31m", loaded:render("text"), 1, true)
    end)
  end)
end)
