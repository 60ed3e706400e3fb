-- What the CPU sampler costs, beside the least that a timer can cost, and beside other profilers.

local overhead = require "bench.harness.overhead"
local peers = require "bench.harness.peers"
local probes = require "probes"
local statistics = require "bench.harness.statistics"

local FLOOR = "empty signal handler, 1 kHz"

---@param interval number
---@param perf? string A value for LPROF_PERF.
---@param native? boolean
---@return bench.Start
local function sampler(interval, perf, native)
  return function()
    local usual = os.getenv("LPROF_PERF")
    probes.setenv("LPROF_PERF", perf or usual)
    local recording = assert(require("lprof").start { interval = interval, native = native })
    probes.setenv("LPROF_PERF", usual)
    return function()
      local profile <close> = assert(recording:stop())
      local info = profile:info()
      return info.rate, info.timer
    end
  end
end

---@param start fun(setting: integer): string?
---@param setting integer
---@param stop fun(): integer
---@return bench.Start
local function probe(start, setting, stop)
  return function()
    local began = os.clock()
    local timer = start(setting)
    return function()
      return stop() / (os.clock() - began), timer
    end
  end
end

---@type bench.Comparison
local suite = {
  module = "bench.lprof",
  library = "lprof",
  rounds = 48,
  workloads = { "recursion", "dkjson", "binary trees", "ping-pong", "depth 10,000", "100,000 coroutines" },
  before_loading = {
    { name = FLOOR, start = probe(probes.start_timer, 1000000, probes.stop_timer) },
    { name = "empty count hook", start = probe(probes.start_hook, 100000, probes.stop_hook) },
  },
  after_loading = {
    {
      name = "lprof, 1 kHz",
      start = sampler(0.001),
      target = function(medians)
        return medians[FLOOR] > 1.035 and medians[FLOOR] + 0.015 or 1.05
      end,
    },
    { name = "lprof, 1 kHz, native", start = sampler(0.001, nil, true), target = overhead.at_most(1.08) },
    { name = "lprof, 1 kHz, first 30 ms", start = sampler(0.001), cold = true },
    { name = "lprof, native, first 30 ms", start = sampler(0.001, nil, true), cold = true },
    { name = "lprof, 100 Hz", start = sampler(0.01), target = overhead.at_most(1.01) },
    { name = "lprof, 1 kHz, LPROF_PERF=0", start = sampler(0.001, "0"), target = overhead.at_most(1.05) },
  },
  peers = { peers.luajit, peers.node },
}

---@param action fun()
---@return number seconds
local function time_calls(action)
  local began = probes.now()
  for _ = 1, 100000 do
    action()
  end
  return probes.now() - began
end

---@param rounds integer
local function measure_frame_mark(rounds)
  local lprof, ratios = require "lprof", {}
  local recording <close> = assert(lprof.start({ slow_frames = 0.01 }))
  for round = 1, rounds do
    ratios[round] = time_calls(lprof.frame) / time_calls(function() end)
  end
  assert(recording:stop())
  local median = statistics.median(ratios)
  print(("\nA frame mark, in empty Lua calls  %.1f  10 %s"):format(median, median < 10 and "met" or "MISSED"))
end

---@param rounds integer
function suite.run(rounds)
  overhead.compare(suite, rounds)
  measure_frame_mark(rounds)
end

return suite
