-- What the allocation tracker costs, in time beside Node's, and in memory.

local overhead = require "bench.harness.overhead"
local peers = require "bench.harness.peers"
local process = require "bench.harness.process"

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

local EXACT_TARGETS =
  { ["binary trees"] = 3, ["dkjson"] = 2, ["trees, resumed from C"] = 3, ["dkjson, resumed from C"] = 2 }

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
  },
  peers = { peers.node_heap },
}

---@param rounds integer
function suite.run(rounds)
  overhead.compare(suite, rounds)
  print()
  local blocks = rounds > 1 and "3000000" or "300000"
  io.write(process.read { assert(os.getenv("LUA")), "bench/harness/alloc_worker.lua", blocks })
end

return suite
