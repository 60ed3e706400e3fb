-- How often `lprof diff --fail-over` is right, on real recordings with this machine's noise.

local gate = require "lprof.cli.gate"
local lprof = require "lprof"
local workloads = require "bench.harness.workloads"

local RUNS_A_SIDE = { 1, 5, 10 }
local STEPS, SLOWER_STEPS, LIMIT = 50, 60, 10

---@param step fun()
---@param steps integer
---@return lprof.Profile
local function record(step, steps)
  collectgarbage()
  return (lprof.run(function()
    for _ = 1, steps do
      step()
    end
  end))
end

---@param base lprof.Profile[]
---@param new lprof.Profile[]
---@param runs integer How many of each to take.
---@return integer failures 1 or 0.
local function judge(base, new, runs)
  local first = { base = table.move(base, 1, runs, 1, {}), new = table.move(new, 1, runs, 1, {}) }
  local info = assert(lprof.compare(first)):info()
  local margin = info.margins and info.margins.time
  local change = { metric = "time", base = info.base.time, amount = info.totals.time, margin = margin }
  return gate.fails(change, LIMIT) and 1 or 0
end

---@param name string
---@param trials integer
local function try(name, trials)
  local step = workloads[name].step
  local alarms, caught = {}, {}
  for _ = 1, trials do
    local base, same, slower = {}, {}, {}
    for run = 1, RUNS_A_SIDE[#RUNS_A_SIDE] do
      base[run], same[run], slower[run] = record(step, STEPS), record(step, STEPS), record(step, SLOWER_STEPS)
    end
    for _, runs in ipairs(RUNS_A_SIDE) do
      alarms[runs] = (alarms[runs] or 0) + judge(base, same, runs)
      caught[runs] = (caught[runs] or 0) + judge(base, slower, runs)
    end
  end
  for _, runs in ipairs(RUNS_A_SIDE) do
    print(("  %-12s %11d %10d %6d"):format(name, runs, alarms[runs], caught[runs]))
  end
end

---@type bench.Suite
return {
  rounds = 100,
  run = function(trials)
    local heading = "gate: how many of %d trials fail at --fail-over %d%%; with 5 runs the targets are 5%% and 95%%\n"
    print(heading:format(trials, LIMIT))
    print(("  %-12s %11s %10s %6s"):format("", "Runs a side", "Unchanged", "+20%"))
    try("recursion", trials)
    try("dkjson", trials)
  end,
}
