-- Compares profiled with unprofiled runs of some workloads, and prints the ratios.

local process = require "bench.harness.process"
local statistics = require "bench.harness.statistics"

---Starts a profiler. The function that it returns stops it, and gives the rate and what drove it.
---@alias bench.Start fun(): (fun(): number?, string?)

---@alias bench.Target fun(medians: table<string, number>, workload: string): number?

---@class bench.Setting
---@field name string
---@field start bench.Start
---@field target? bench.Target The highest ratio allowed.
---@field cold? boolean Times the very start of the recording.

---@class bench.Comparison: bench.Suite
---@field module string The suite's own module, for the worker to load.
---@field library? string The module under test, which the suite's file must not load by itself.
---@field workloads string[] Keys of bench.harness.workloads.
---@field before_loading bench.Setting[] Measured while `library`, if there is one, is not in the process.
---@field after_loading bench.Setting[]
---@field peers bench.Peer[]
---@field run? fun(rounds: integer)

---@class bench.Series
---@field ratios number[]
---@field rates number[]
---@field timer? string

local overhead = { IDLE = "loaded but idle" }

---@param ratio number
---@return bench.Target
function overhead.at_most(ratio)
  return function()
    return ratio
  end
end

-- Peers take as long as all the rest and have no target, so they run in only one round of this many.
local PEER_PERIOD = 4

---@param suite bench.Comparison
---@param peers bench.Peer[]
---@param workload string
---@param rounds integer
---@return table<string, bench.Series>
local function measure(suite, peers, workload, rounds)
  local series = {}
  ---@param name string
  ---@param ratio number?
  ---@param rate number?
  ---@param timer string?
  local function add(name, ratio, rate, timer)
    series[name] = series[name] or { ratios = {}, rates = {}, timer = timer }
    table.insert(series[name].ratios, ratio)
    series[name].rates[#series[name].rates + 1] = rate
  end
  for round = 1, rounds do
    local output = process.read { assert(os.getenv("LUA")), "bench/harness/worker.lua", suite.module, workload }
    for name, ratio, rate, timer in output:gmatch("([^\t]+)\t([^\t]+)\t([^\t]*)\t([^\n]*)\n") do
      add(name, tonumber(ratio), tonumber(rate), timer)
    end
    for _, peer in ipairs(round % PEER_PERIOD == 1 and peers or {}) do
      if not (peer.lacks and peer.lacks[workload]) then
        add(peer.name, peer.compare(workload, round // PEER_PERIOD % 2 == 0))
      end
    end
  end
  return series
end

---@param rows { name: string, target?: bench.Target }[]
---@param series table<string, bench.Series>
---@param workload string
---@return integer met
---@return integer targets
local function report(rows, series, workload)
  local medians, met, targets = {}, 0, 0
  for name, figures in pairs(series) do
    medians[name] = statistics.median(figures.ratios)
  end
  for _, row in ipairs(rows) do
    if series[row.name] then
      local figures, median = series[row.name], medians[row.name]
      local low, high = statistics.median_interval(figures.ratios)
      local rate = figures.rates[1] and ("%.0f Hz"):format(statistics.median(figures.rates)) or ""
      local verdict = ""
      local target = row.target and row.target(medians, workload)
      if target then
        local doubt = low <= target and target < high and ", within the noise" or ""
        verdict = ("%.3f %s%s"):format(target, median <= target and "met" or "MISSED", doubt)
        met, targets = met + (median <= target and 1 or 0), targets + 1
      end
      local line = "  %-30s %5.3f  %5.3f to %5.3f  %8s %-5s %s"
      print((line:format(row.name, median, low, high, rate, figures.timer or "", verdict):gsub(" +$", "")))
    end
  end
  return met, targets
end

---@param suite bench.Comparison
---@param rounds integer
function overhead.compare(suite, rounds)
  print(("%s: profiled time over unprofiled time, median of %d rounds"):format(suite.module:match("%w+$"), rounds))
  local peers = {}
  for _, peer in ipairs(suite.peers) do
    if process.exists(peer.command) then
      table.insert(peers, peer)
    else
      print(("%s is not installed: skipped."):format(peer.command))
    end
  end
  local rows, idle = {}, { suite.library and { name = overhead.IDLE } }
  for _, group in ipairs { suite.before_loading, idle, suite.after_loading, peers } do
    table.move(group, 1, #group, #rows + 1, rows)
  end
  local all_met, all_targets = 0, 0
  for _, workload in ipairs(suite.workloads) do
    local series = measure(suite, peers, workload, rounds)
    print(("\n%-32s Ratio  %-14s  %8s Timer Target"):format(workload, "Spread", "Rate"))
    local met, targets = report(rows, series, workload)
    all_met, all_targets = all_met + met, all_targets + targets
  end
  print(("\n%d of %d targets met"):format(all_met, all_targets))
end

return overhead
