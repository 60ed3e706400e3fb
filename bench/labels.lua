-- What labels, zones, suspended time and an overlay's query cost.

local overhead = require "bench.harness.overhead"

local WALL = "wall"

---@param suspended boolean?
---@return bench.Start
local function sampler(suspended)
  return function()
    local recording = assert(require("lprof").start { clock = "wall", suspended = suspended })
    return function()
      assert(recording:stop()):close()
    end
  end
end

---@type bench.Comparison
local suite = {
  module = "bench.labels",
  rounds = 48,
  workloads = { "recursion, 100,000 waiting", "trees, 100,000 waiting", "100,000 taking turns" },
  before_loading = {
    { name = WALL, start = sampler() },
    {
      name = "wall, suspended",
      start = sampler(true),
      target = function(medians)
        return medians[WALL] + 0.02
      end,
    },
  },
  after_loading = {},
  peers = {},
}

---@param rounds integer
function suite.run(rounds)
  require("bench.harness.label_costs")(rounds)
  require("bench.harness.overlay_cost")(rounds)
  print()
  overhead.compare(suite, rounds)
end

return suite
