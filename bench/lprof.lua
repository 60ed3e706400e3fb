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
      local profile = assert(recording:stop())
      local info = profile:info()
      profile:close()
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
  workloads = {
    "recursion",
    "dkjson",
    "Penlight XML",
    "binary trees",
    "ping-pong",
    "depth 10,000",
    "100,000 coroutines",
  },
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
  local recording = assert(lprof.start({ slow_frames = 0.01 }))
  for round = 1, rounds do
    ratios[round] = time_calls(lprof.frame) / time_calls(function() end)
  end
  assert(recording:stop())
  local median = statistics.median(ratios)
  print(("\nA frame mark, in empty Lua calls  %.1f  10 %s"):format(median, median < 10 and "met" or "MISSED"))
end

local IN_EACH_STATE = [[
  local lprof, recording = require "lprof", nil
  local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
  function job() return fibonacci(14) end
  function start() recording = assert(lprof.start()) end
  function stop() assert(recording:stop()):close() end
]]

---One thread does a thousand short jobs, in one state or in one each. Every state is recorded.
---@param rounds integer
local function measure_many_states(rounds)
  local JOBS = 1000
  local states, ratios = {}, { [1] = {}, [JOBS] = {} }
  for index = 1, JOBS do
    states[index] = probes.new_state(IN_EACH_STATE)
  end
  ---@param name string
  ---@param count integer
  ---@param calls integer
  local function call(name, count, calls)
    for index = 1, calls do
      probes.call_in_state(states[index % count + 1], name)
    end
  end
  ---@param count integer
  ---@return number seconds
  local function slice(count)
    call("job", count, JOBS)
    local began = probes.now()
    call("job", count, JOBS)
    return probes.now() - began
  end
  for round = 1, rounds do
    for count, list in pairs(ratios) do
      local before = slice(count)
      call("start", count, count)
      local profiled = slice(count)
      call("stop", count, count)
      list[round] = profiled / ((before + slice(count)) / 2)
    end
  end
  print(("\n%-32s Ratio  Spread"):format("short jobs, lprof at 1 kHz"))
  for _, row in ipairs({ { "1 state", ratios[1] }, { "1,000 states on one thread", ratios[JOBS] } }) do
    print(
      ("  %-30s %5.3f  %5.3f to %5.3f"):format(row[1], statistics.median(row[2]), statistics.median_interval(row[2]))
    )
  end
end

---@param rounds integer
function suite.run(rounds)
  overhead.compare(suite, rounds)
  measure_many_states(rounds)
  measure_frame_mark(rounds)
end

return suite
