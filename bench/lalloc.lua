-- What the allocation tracker costs, in time beside Node's, and in memory.

local overhead = require "bench.harness.overhead"
local peers = require "bench.harness.peers"
local process = require "bench.harness.process"
local statistics = require "bench.harness.statistics"

---@param sample_bytes integer
---@return bench.Start
local function tracker(sample_bytes)
  return function()
    local recording = assert(require("lalloc").start { sample_bytes = sample_bytes })
    return function()
      local profile = assert(recording:stop())
      local info = profile:info()
      profile:close()
      return info.rate
    end
  end
end

local EXACT_TARGETS = {
  ["binary trees"] = 3,
  ["dkjson"] = 2,
  ["Penlight XML"] = 2,
  ["trees, resumed from C"] = 3,
  ["dkjson, resumed from C"] = 2,
}

---@type bench.Comparison
local suite = {
  module = "bench.lalloc",
  library = "lalloc",
  rounds = 24,
  workloads = {
    "binary trees",
    "concatenation",
    "closures",
    "dkjson",
    "Penlight XML",
    "trees, resumed from C",
    "dkjson, resumed from C",
  },
  before_loading = {},
  after_loading = {
    { name = "lalloc, 512 KiB", start = tracker(512 * 1024), target = overhead.at_most(1.08) },
    {
      name = "lalloc, exact",
      start = tracker(0),
      target = function(_, workload)
        return EXACT_TARGETS[workload]
      end,
    },
    { name = "lalloc, 512 KiB, first 30 ms", start = tracker(512 * 1024), cold = true },
    { name = "lalloc, exact, first 30 ms", start = tracker(0), cold = true },
  },
  peers = { peers.node_heap },
}

local PEAK_TARGET = 1.05

---@param rounds integer
local function measure_peak(rounds)
  print(("\n%-32s Ratio  %-14s  Target"):format("Exact, with the peak / without", "Spread"))
  for _, workload in ipairs { "binary trees", "concatenation", "closures", "dkjson" } do
    local ratios = {}
    for _ = 1, rounds do
      local output = process.read { assert(os.getenv("LUA")), "bench/harness/peak_worker.lua", workload }
      for ratio in output:gmatch("%S+") do
        ratios[#ratios + 1] = tonumber(ratio)
      end
    end
    local median, low, high = statistics.median(ratios), statistics.median_interval(ratios)
    local verdict = median <= PEAK_TARGET and "met" or "MISSED"
    local doubt = low <= PEAK_TARGET and PEAK_TARGET < high and ", within the noise" or ""
    print(("  %-30s %5.3f  %5.3f to %5.3f  %.3f %s%s"):format(workload, median, low, high, PEAK_TARGET, verdict, doubt))
  end
end

---@param rounds integer
function suite.run(rounds)
  overhead.compare(suite, rounds)
  measure_peak(rounds)
  print()
  local blocks = rounds > 1 and "3000000" or "300000"
  io.write(process.read { assert(os.getenv("LUA")), "bench/harness/alloc_worker.lua", blocks })
end

return suite
