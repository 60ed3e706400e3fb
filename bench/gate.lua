-- How often `lprof diff --fail-over` is right, on real recordings with this machine's noise.

local gate = require "lprof.cli.gate"
local lprof = require "lprof"
local workloads = require "bench.harness.workloads"

local RUNS_A_SIDE, STEPS, SLOWER_STEPS, LIMIT = 5, 50, 60, 10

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
---@return integer failures 1 or 0.
local function judge(base, new)
  local info = assert(lprof.compare({ base = base, new = new })):info()
  local margin = info.margins and info.margins.time
  local change = { metric = "time", base = info.base.time, amount = info.totals.time, margin = margin }
  return gate.fails(change, LIMIT) and 1 or 0
end

---@param name string
---@param trials integer
local function try(name, trials)
  local step = workloads[name].step
  local alarms, caught, single_alarms, single_caught = 0, 0, 0, 0
  for _ = 1, trials do
    local base, same, slower = {}, {}, {}
    for run = 1, RUNS_A_SIDE do
      base[run], same[run], slower[run] = record(step, STEPS), record(step, STEPS), record(step, SLOWER_STEPS)
    end
    alarms, caught = alarms + judge(base, same), caught + judge(base, slower)
    single_alarms = single_alarms + judge({ base[1] }, { same[1] })
    single_caught = single_caught + judge({ base[1] }, { slower[1] })
  end
  print(("%-12s %9d %9d %16d %9d"):format(name, alarms, caught, single_alarms, single_caught))
end

---@type bench.Suite
return {
  rounds = 100,
  run = function(trials)
    print(("gate: how many of %d trials fail at --fail-over %d%%; the targets are 5%% and 95%%"):format(trials, LIMIT))
    print(("%-12s %19s %26s"):format("", RUNS_A_SIDE .. " runs a side", "1 run a side"))
    print(("%-12s %9s %9s %16s %9s"):format("", "unchanged", "+20%", "unchanged", "+20%"))
    try("recursion", trials)
    try("dkjson", trials)
  end,
}
