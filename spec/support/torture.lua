-- A random program, which prints a checksum of what it computed. With a second argument, recordings and
-- snapshots start and stop at random inside it, which must not change the checksum.
-- usage: torture.lua SEED [meddle]

local version = require "spec.support.version"

local function generator(state)
  return function(limit)
    state = state * 6364136223846793005 + 1442695040888963407
    return (state >> 33) % limit + 1
  end
end

local seed = math.tointeger(arg[1])
local choose, whim = generator(seed), generator(~seed)
local meddle = function() end
local has_ended = false

-- Calls a function. When meddling, that may be with labels or in a zone, which it can leave by a yield or an error.
local function around(action, ...)
  return action(...)
end

if arg[2] then
  local lalloc, lheap, lprof = require "lalloc", require "lheap", require "lprof"
  local running, snapshots, zones, busy = {}, {}, {}, false
  -- Lua never finalizes a handle that is made while the state closes, so those are closed by hand.
  local late = {}
  local function made(handle, problem)
    late[#late + 1] = has_ended and handle or nil
    return assert(handle, problem)
  end
  local function with_recording(action)
    return function()
      local recording = running[whim(4)]
      return recording and action(recording)
    end
  end
  local FORMATS = { "text", "native", "pprof", "json", "trace", "html" }
  local function replace(recording, problem)
    local slot = whim(4)
    local old = running[slot]
    running[slot] = made(recording, problem)
    return old and assert(made(old:stop()):render(FORMATS[whim(#FORMATS)]))
  end
  local ACTIONS = {
    function()
      local wall = whim(2) == 1
      replace(lprof.start({
        interval = 0.0001,
        clock = wall and "wall" or "cpu",
        suspended = wall and whim(4) > 1,
        native = whim(2) == 1,
        depth = whim(40),
        timeline = true,
      }))
    end,
    function()
      replace(lalloc.start({
        sample_bytes = (whim(2) - 1) * whim(2000),
        depth = whim(40),
        slow_frames = whim(3) == 1 and 0.001 or nil,
        timeline = whim(2) == 1,
      }))
    end,
    with_recording(function(recording)
      made(recording:peek()):tree({ inverted = true })
    end),
    with_recording(function(recording)
      made(recording:rotate()):lines()
    end),
    with_recording(function(recording)
      recording:last_frame()
      local profile = made(recording:peek())
      local whole, sum = profile:info().totals, 0
      for _, row in ipairs(profile:labels({ key = "scope", metric = whole.samples and "samples" or "count" })) do
        sum = sum + row.self
      end
      assert(sum == 0 or sum == (whole.samples or whole.count), "the labels do not add up")
      for _, row in ipairs(profile:zones()) do
        assert(row.longest >= 0 and row.total >= 0, "a zone ended before it began")
      end
      made(profile:filter({ zone = "zone" .. whim(5), suspended = whim(2) == 1 })):functions()
    end),
    function()
      local snapshot = made(lheap.snapshot({ collect = whim(3) == 1, progress = whim(4) == 1 and table.pack or nil }))
      assert(snapshot:info().bytes == snapshot:info().gc_bytes, "inexact")
      local base = snapshots[whim(2)] or snapshot
      assert(snapshot:render("text", { base = whim(2) == 1 and base or nil }))
      snapshots[whim(2)] = snapshot
    end,
    function()
      assert(lheap.track(whim(2) == 1) and lheap.why(running))
    end,
    lprof.frame,
    function()
      lprof.label("key" .. whim(3), whim(4) > 1 and ("x"):rep(whim(600)) or nil)
      lprof.with({ scope = whim(9) }, lprof.zone, "around", string.rep, "x", 50)
    end,
    function()
      zones[whim(4)] = lprof.zone("zone" .. whim(5))
      local _ = whim(2) == 1 and (zones[whim(4)] or lprof.zone("brief")):close()
    end,
    function()
      for level = 1, whim(10) == 1 and 300 or 3 do
        lprof.zone("open" .. level)
      end
    end,
  }
  local function call_and_close(zone, action, ...)
    local result = action(...)
    zone:close()
    return result
  end
  local WRAPPERS = {
    function(...)
      return lprof.with({ scope = whim(9), ["key" .. whim(3)] = whim(2) == 1 }, ...)
    end,
    function(...)
      return lprof.zone("zone" .. whim(5), ...)
    end,
    function(...)
      return version.with_closing(lprof.zone("zone" .. whim(5)), ...)
    end,
    function(...)
      return call_and_close(lprof.zone("zone" .. whim(5)), ...)
    end,
  }
  local call = around
  around = function(...)
    return (WRAPPERS[whim(4 * #WRAPPERS)] or call)(...)
  end
  meddle = function()
    if not busy and whim(40) == 1 then
      busy = true
      local done, problem = pcall(ACTIONS[whim(#ACTIONS)])
      -- The program may be at the very end of its stack.
      if
        not done
        and not tostring(problem):find("stack overflow")
        and not (has_ended and tostring(problem):find("clos"))
      then
        io.stderr:write(tostring(problem), "\n")
        os.exit(1)
      end
      while #late > 0 do
        table.remove(late):close()
      end
      busy = false
    end
  end
end

local checksum, kept, sleepers = 0, {}, {}
local weak = { setmetatable({}, { __mode = "k" }), setmetatable({}, { __mode = "v" }) }

local function note(value)
  checksum = checksum * 31 + value
end

local STEPS

local function run(depth)
  for _ = 1, depth > 0 and choose(3) or 0 do
    meddle()
    around(STEPS[choose(#STEPS)], depth - 1)
  end
  return depth
end

local function wake(thread)
  local resumed, result = coroutine.resume(thread)
  note(resumed and (result or 1) or 2)
end

STEPS = {
  function(depth)
    kept[choose(50)] = { ("x"):rep(choose(99)), run(depth), [choose(9) + 0.5] = kept[choose(50)] and {} }
  end,
  function(depth)
    local slot = choose(8)
    sleepers[slot] = coroutine.create(function()
      for _ = 1, 3 do
        note(pcall(around, coroutine.yield, run(depth)) and 3 or 4)
      end
    end)
    wake(sleepers[slot])
  end,
  function()
    local thread = sleepers[choose(8)]
    if thread and coroutine.status(thread) == "suspended" then
      local _ = choose(4) == 1 and not version.IS_53 and coroutine.close(thread) or wake(thread)
    end
  end,
  function(depth)
    note(#select(
      2,
      xpcall(function()
        around(error, { run(depth) })
      end, function(problem)
        meddle()
        return problem
      end)
    ))
  end,
  function(depth)
    -- It dies of an error or is dropped while it waits, in whatever it is inside.
    wake(coroutine.create(function()
      around(choose(2) == 1 and error or coroutine.yield, run(depth))
    end))
  end,
  function(depth)
    note(version.with_closing(setmetatable({}, { __close = meddle }), run, depth))
  end,
  function()
    setmetatable({ {} }, { __gc = choose(2) == 1 and meddle or coroutine.wrap(meddle) })
  end,
  function()
    weak[choose(2)][kept[choose(50)] or {}] = { kept[choose(50)] }
  end,
  function(depth)
    local pieces = ("local run, depth = ...|return (function(...)|return run(depth) + %d + #{...} end)(1, 2)")
      :format(choose(9))
      :gmatch("[^|]+")
    note(assert(load(function()
      meddle()
      local piece = pieces()
      return piece and piece .. "\n"
    end))(run, depth))
  end,
  function(depth)
    debug.sethook(meddle, ({ "c", "r", "l", "" })[choose(4)], choose(50) + 50)
    note(run(math.min(depth, 1)))
    debug.sethook()
  end,
  function()
    local choice = choose(5)
    local action = choice <= 2 and version.set_collector or collectgarbage
    action(({ "incremental", "generational", "step", "step", "collect" })[choice])
  end,
  function(depth)
    local function descend(levels, ...)
      return levels == 0 and run(depth) + select("#", ...) or 1 + descend(levels - 1, ...)
    end
    note(descend(choose(20), table.unpack({}, 1, choose(200))))
  end,
  function(depth)
    note(#("ab"):gsub(".", function()
      return run(math.min(depth, 2))
    end))
  end,
}

for _ = 1, 300 do
  run(5)
end
print(checksum)
if arg[2] then
  local profile = require("lalloc").run(table.pack)
  local row = profile:labels({ key = "scope" })[1]
  assert(not row or row.name == "(none)", "a label has outlived its scope")
end
has_ended = true
