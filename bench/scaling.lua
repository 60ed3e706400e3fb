-- What ten times the objects, stacks or samples costs, beside what it costs a full collection. For the other subjects,
-- what it costs to record and to report.

local process = require "bench.harness.process"
local statistics = require "bench.harness.statistics"

---@type { name: string, size: integer, has_two_steps?: boolean }[]
local SUBJECTS = {
  { name = "objects", size = 300000 },
  { name = "stacks", size = 30000 },
  { name = "samples", size = 2000 },
  { name = "states", size = 200, has_two_steps = true },
  { name = "labels", size = 14000, has_two_steps = true },
  { name = "zones", size = 11000, has_two_steps = true },
  { name = "coroutines", size = 12000, has_two_steps = true },
  { name = "snapshots", size = 20, has_two_steps = true },
}

---@param what string
---@param ratio number
---@return string
local function judged(what, ratio)
  return ("%s %5.1f, 12 %-6s"):format(what, ratio, ratio <= 12 and "met" or "MISSED")
end

---@param subject string
---@param size integer
---@return number[] figures Seconds, bytes, and perhaps more seconds, as the worker says.
local function measure(subject, size)
  local figures = {}
  for word in
    process
      .read({ assert(os.getenv("LUA")), "bench/harness/scaling_worker.lua", subject, tostring(size) })
      :gmatch("%S+")
  do
    figures[#figures + 1] = tonumber(word)
  end
  return figures
end

---@param rounds integer
local function run(rounds)
  print(("scaling: ten times the size over the size, median of %d rounds"):format(rounds))
  for _, subject in ipairs(SUBJECTS) do
    local ratios = { {}, {}, {} }
    for round = 1, rounds do
      -- Tables grow by doubling, so the rounds are spread over one doubling.
      local size = math.floor(subject.size * 2 ^ ((round - 1) / rounds) / (rounds > 1 and 1 or 10))
      local small, large = measure(subject.name, size), measure(subject.name, 10 * size)
      for index = 1, #small do
        ratios[index][round] = large[index] / small[index]
      end
    end
    local time, memory = statistics.median(ratios[1]), statistics.median(ratios[2])
    local third = ratios[3][1] and statistics.median(ratios[3]) or 0
    local times = subject.has_two_steps and judged("to record", third) .. "  " .. judged("to report", time)
      or ("time %5.1f"):format(time) .. (ratios[3][1] and ("  a full collection %5.1f"):format(third) or "")
    print(("  %-10s %s  %s"):format(subject.name, judged("memory", memory), times))
  end
end

---@type bench.Suite
return { rounds = 5, run = run }
