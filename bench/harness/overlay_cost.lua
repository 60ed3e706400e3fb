-- What an overlay pays to read the last frame, in percent of a frame of 16 ms.

local figures = require "bench.harness.figures"
local lalloc = require "lalloc"
local lprof = require "lprof"
local probes = require "probes"
local statistics = require "bench.harness.statistics"
local workloads = require "bench.harness.workloads"

local FRAME, FRAMES, SYSTEMS = 0.016, 9, 20

---Works for a frame's time, in some systems that each have a zone.
local function play_frame()
  local began = probes.now()
  local steps = { workloads["dkjson"].step, workloads["binary trees"].step, workloads["recursion"].step }
  for system = 1, SYSTEMS do
    local zone = lprof.zone("system " .. system)
    while probes.now() < began + FRAME * system / SYSTEMS do
      steps[system % #steps + 1]()
    end
    zone:close()
  end
end

---Each query is the first for its frame, and finds the caches as the game has left them.
---@param module { start: fun(): lprof.Recording? }
---@return number query
---@return number mark
local function measure(module)
  local recording, queries, marks = assert(module.start()), {}, {}
  for index = 1, FRAMES do
    play_frame()
    local began = probes.now()
    lprof.frame()
    local marked = probes.now()
    local frame = assert(recording:last_frame())
    queries[index], marks[index] = probes.now() - marked, marked - began
    assert(#frame.zones == SYSTEMS)
  end
  assert(recording:stop()):close()
  return 100 * statistics.median(queries) / FRAME, 100 * statistics.median(marks) / FRAME
end

local ROWS = {
  { name = "last_frame, cpu", at_most = 1 },
  { name = "last_frame, exact alloc", at_most = 1 },
  { name = "frame mark, cpu" },
  { name = "frame mark, exact alloc" },
}

---@param rounds integer
return function(rounds)
  figures.report("an overlay, % of 16 ms", ROWS, rounds, function()
    local found = {}
    found[ROWS[1].name], found[ROWS[3].name] = measure(lprof)
    found[ROWS[2].name], found[ROWS[4].name] = measure(lalloc)
    return found
  end)
end
