local books = require "spec.support.books"
local lfs = require "lfs"
local lprof = require "lprof"
local native = require "native"
local noise = require "spec.support.noise"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local burn = profiles.burn

-- Up to 40 ms of missed perf periods may go to a later sample, so close comparisons need a larger `scale`.
local function first_half(scale)
  burn(0.1 * (scale or 1))
end

local function second_half(scale)
  burn(0.2 * (scale or 1))
end

local function total(profile, name)
  return (profiles.row(profile, name) or { total = 0 }).total
end

local function kernel_objects()
  local count = select(2, (shell.read("/proc/self/timers") or ""):gsub("ID:", ""))
  for _ in lfs.dir("/proc/self/fd") do
    count = count + 1
  end
  return count
end

describe("a recording", function()
  it("describes itself", function()
    local info = lprof.run({ title = "level 1", interval = 0.01 }, burn, 0.3):info()
    assert.same(
      { "cpu", "cpu", "level 1", 0.01, 0 },
      { info.kind, info.clock, info.title, info.interval, info.dropped }
    )
    -- On a busy machine the kernel lets several periods pass between two signals.
    assert.near(75, info.rate, 35)
    assert.near(info.samples / info.totals.time, info.rate, 0.01)
    assert.near(0.3, info.totals.time, 0.06)
    assert.equal(info.samples, info.totals.samples)
    assert.is_true(info.duration >= 0.3)
  end)

  it("overlaps others, whatever their options and the order they stop in", function()
    local outer = lprof.start({ title = "outer" })
    first_half(4)
    local others = { lprof.start({ depth = 2 }), lprof.start({ interval = 0.005 }), lprof.start({ clock = "wall" }) }
    second_half(4)
    local whole = outer:stop()
    assert.near(0.4, total(whole, "first_half"), 0.08)
    assert.near(0.8, total(whole, "second_half"), 0.08)
    for _, recording in ipairs(others) do
      local part = recording:stop()
      assert.equal(0, total(part, "first_half"))
      -- The rest of its time goes to stopping the others.
      noise.at_least(0.68, total(part, "second_half"))
    end
  end)

  it("gives the profile so far to peek, and starts afresh after rotate", function()
    local recording = version.scoped(lprof.start())
    first_half(3)
    local early = recording:peek()
    local before = early:render("json")
    second_half(3)
    local rotated = recording:rotate()
    first_half(3)
    local rest = recording:stop()
    assert.equal(before, early:render("json"))
    assert.near(0.9, total(rotated, "first_half") + total(rotated, "second_half"), 0.09)
    assert.near(0.3, total(rest, "first_half"), 0.06)
    assert.equal(0, total(rest, "second_half"))
  end)

  it("gives the same profile each time it is stopped", function()
    local recording = lprof.start()
    assert.equal(recording:stop(), recording:stop())
    assert.equal(recording:stop(), recording:peek())
    assert.error_matches(function()
      recording:rotate()
    end, "stopped recording")
  end)

  it("stops and writes its output when closed, and cannot be used then", function()
    local paths = { shell.path(".lprof"), shell.path(".JSON") }
    local escaped = lprof.start({ output = paths })
    version.with_closing(escaped, first_half)
    assert.near(0.1, total(lprof.load(paths[1]), "first_half"), 0.02)
    assert.matches('^{"info"', shell.read(paths[2]))
    assert.error_matches(function()
      escaped:peek()
    end, "closed recording")
  end)

  for ending, code in pairs({ ["the state closes"] = "", ["os.exit"] = "os.exit(0)" }) do
    it("goes on after it is dropped, until " .. ending, function()
      local directory = shell.directory()
      shell.lua(
        ([[
        require("lfs").chdir(...)
        require("lprof").start({ output = "out.lprof" })
        collectgarbage()
        require("lfs").chdir("/")
        local burn = %s
        burn(0.1)
        %s]]):format(profiles.BURN, code),
        directory
      )
      assert.near(0.1, total(lprof.load(directory .. "/out.lprof"), "burn"), 0.02)
    end)
  end

  it("refuses to start if its output cannot be written", function()
    local path = shell.path("/missing/out.lprof")
    assert.same({ nil, path .. ": No such file or directory", 2 }, { lprof.start({ output = path }) })
  end)

  it("loses nothing if its output fails later", function()
    local directory = shell.directory()
    local recording = lprof.start({ output = directory .. "/out.lprof" })
    first_half()
    assert(lfs.rmdir(directory))
    assert.same({ nil, directory .. "/out.lprof: No such file or directory", 2 }, { recording:stop() })
    assert.near(0.1, total(recording:stop(), "first_half"), 0.02)
  end)

  it("names the option that is misused, and what it accepts", function()
    for options, message in pairs({
      [{ intervall = 1 }] = "unknown option 'intervall' (expected title, interval,",
      [{ "cpu" }] = "unknown option 1",
      [{ interval = 0 }] = "option 'interval' must be a number of seconds from 0.0001 to 60.0, not 0",
      [{ interval = 0 / 0 }] = "option 'interval' must be",
      [{ interval = "1" }] = "option 'interval' must be",
      [{ clock = "real" }] = "option 'clock' must be 'cpu' or 'wall', not 'real'",
      [{ depth = 1.5 }] = "option 'depth' must be an integer from 1 to 100000, not 1.5",
      [{ timeline = 1 }] = "option 'timeline' must be a boolean, not 1",
      [{ title = {} }] = "option 'title' must be a string, not a table",
      [{ output = true }] = "option 'output' must be a path or a list of paths",
      [{ output = "a.svg" }] = "a.svg: unknown format; the extension must be .lprof,",
      [{ output = "a\0.txt" }] = "NUL",
      cpu = "table of options expected, got string",
    }) do
      assert.error_matches(function()
        lprof.start(options)
      end, message, 1, true)
    end
  end)

  it("leaves no timer or descriptor behind", function()
    local before = kernel_objects()
    local running = { lprof.start(), (lprof.start({ clock = "wall" })) }
    assert.is_true(kernel_objects() > before)
    running[1]:stop()
    running[2]:stop()
    assert.is_false(pcall(lprof.run, error))
    coroutine.resume(coroutine.create(lprof.run), error)
    collectgarbage()
    assert.equal(before, kernel_objects())
  end)

  it("keeps a timeline in order, if asked", function()
    local profile = lprof.run({ timeline = true }, function()
      first_half()
      second_half()
    end)
    local samples, sum, order = profile:timeline(), 0, {}
    for index, sample in ipairs(samples) do
      sum = sum + sample.time
      assert.is_true(sample.at >= (index > 1 and samples[index - 1].at or 0))
      if sample.stack[1].name == "burn" and sample.stack[2].name ~= order[#order] then
        order[#order + 1] = sample.stack[2].name
      end
    end
    assert.same({ "first_half", "second_half" }, order)
    assert.equal(profile:info().samples, #samples)
    assert.is_true(sum <= profile:info().totals.time + 1e-6)
    assert.same({}, lprof.run(first_half):timeline())
  end)

  -- On a busy machine a recording now and then ends with some time at a stack that has no sample.
  it("gives the timeline's last sample the time after it", function()
    local exact = 0
    for _ = 1, 12 do
      local profile, sum = lprof.run({ timeline = true }, burn, 0.04), 0
      for _, sample in ipairs(profile:timeline()) do
        sum = sum + sample.time
      end
      exact = exact + (math.abs(profile:info().totals.time - sum) < 1e-6 and 1 or 0)
    end
    noise.at_least(6, exact, "of 12 timelines that add up")
  end)

  describe("with a tick that comes while its profile is taken", function()
    it("has no sample after its end", function()
      local recording = version.scoped(books.start_unaudited({ clock = "wall", interval = 0.0001, timeline = true }))
      local samples, deadline = 0, os.time() + 30
      while samples < 2000 do
        assert(os.time() < deadline, "too few samples")
        local profile = recording:rotate()
        for _, sample in ipairs(profile:timeline()) do
          assert(sample.at <= profile:info().duration, "a sample is late")
          samples = samples + 1
        end
        profile:close()
      end
    end)

    it("counts that tick's time once", function()
      local started = native.wall_time()
      local recording = version.scoped(books.start_unaudited({ clock = "wall" }))
      repeat
        local profile = recording:peek()
        local elapsed, info = native.wall_time() - started, profile:info()
        assert(elapsed < 30, "too few samples")
        assert(info.totals.time <= elapsed, "more time was recorded than has passed")
        profile:close()
      until info.samples > 300
    end)
  end)

  it("grows with distinct stacks, not with time", function()
    local recording = version.scoped(lprof.start({ interval = 0.0001 }))
    burn(0.1)
    local early = #recording:peek():render("native")
    burn(0.5)
    assert.is_true(#recording:peek():render("native") < early + 500)
  end)
end)

describe("lprof.run", function()
  it("passes arguments and results, nils included", function()
    local results = table.pack(lprof.run(function(...)
      return select("#", ...), ...
    end, nil, 2, nil))
    assert.same({ results[1], 3, nil, 2, nil, n = 5 }, results)
    assert.equal(7, select(2, lprof.run(nil, math.abs, -7)))
    assert.equal(2, select(2, lprof.run(setmetatable({}, { __call = table.pack }), 1)).n)
  end)

  it("lets an error pass with its value and traceback, and still writes its output", function()
    local thrown, path = {}, shell.path(".lprof")
    assert.equal(thrown, select(2, pcall(lprof.run, { output = path }, error, thrown)))
    assert.truthy(lprof.load(path))
    local function thrower()
      error("deep")
    end
    local _, traceback = xpcall(lprof.run, debug.traceback, thrower)
    assert.matches("recording_spec.lua:" .. debug.getinfo(thrower, "S").linedefined .. ">", traceback, 1, true)
  end)

  it("needs a function", function()
    assert.error_matches(function()
      lprof.run({ title = "x" })
    end, "function expected")
  end)

  it("stays out of the stacks", function()
    for name in pairs(profiles.names(lprof.run(first_half))) do
      assert.not_matches("^lprof", name)
    end
  end)
end)
