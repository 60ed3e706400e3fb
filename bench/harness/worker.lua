-- One round of one workload. A process for each round varies the addresses and the hash seed.
-- usage: worker.lua SUITE_MODULE WORKLOAD; prints name, ratio, rate and timer for each setting

local overhead = require "bench.harness.overhead"
local probes = require "probes"
local workloads = require "bench.harness.workloads"

local SLICE = 0.03

---@type bench.Comparison
local suite = require(arg[1])
local workload = workloads[arg[2]]
local steps = 0

---@param count integer
local function work(count)
  for _ = 1, count do
    workload.step()
  end
end

---Times a fixed amount of work. Starting and stopping the profiler are not part of it.
---@param setting? bench.Setting
---@return number seconds
---@return number? rate
---@return string? timer
local function slice(setting)
  local stop = setting and not setting.cold and setting.start()
  -- Plain slices warm up too, so that all are evenly spaced and find the heap in a like state.
  -- The length varies so that no setting keeps meeting one phase of the heap's ageing.
  work(steps // 2 + math.random(steps))
  if workload.allocates then
    collectgarbage()
    -- A large block makes malloc merge the small free ones, as starting a profiler would.
    local _ = (" "):rep(4096)
  end
  stop = stop or setting and setting.start()
  local began = probes.now()
  work(steps)
  local seconds = probes.now() - began
  if stop then
    return seconds, stop()
  end
  return seconds
end

---Puts each profiled slice between two plain ones, which cancels a steady drift in speed.
---@param settings bench.Setting[]
---@param before number The plain slice that has just ended.
---@return number last The last plain slice.
local function compare(settings, before)
  local waiting = table.move(settings, 1, #settings, 1, {})
  while #waiting > 0 do
    local setting = table.remove(waiting, math.random(#waiting))
    local profiled, rate, timer = slice(setting)
    local after = slice()
    print(setting.name, profiled / ((before + after) / 2), rate or "", timer or "")
    before = after
  end
  return before
end

workload.surround(function()
  local warm = probes.now() + SLICE
  repeat
    workload.step()
    steps = steps + 1
  until probes.now() >= warm
  local unloaded = compare(suite.before_loading, (slice()))
  if not suite.library then
    return
  end
  assert(not package.loaded[suite.library], "the suite loaded its library too early")
  require(suite.library)
  local idle = slice()
  print(overhead.IDLE, idle / unloaded, "", "")
  compare(suite.after_loading, idle)
end)
