-- What ten times the objects, stacks or samples costs, beside what it costs a full collection.

local process = require "bench.harness.process"
local statistics = require "bench.harness.statistics"

local SIZES = { objects = 300000, stacks = 30000, samples = 2000 }

---@param subject string
---@param size integer
---@return number[] figures Seconds, bytes, and for objects the seconds of a collection.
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
  for _, subject in ipairs({ "objects", "stacks", "samples" }) do
    local ratios = { {}, {}, {} }
    for round = 1, rounds do
      -- Tables grow by doubling, so the rounds are spread over one doubling.
      local size = math.floor(SIZES[subject] * 2 ^ ((round - 1) / rounds) / (rounds > 1 and 1 or 10))
      local small, large = measure(subject, size), measure(subject, 10 * size)
      for index = 1, #small do
        ratios[index][round] = large[index] / small[index]
      end
    end
    local time, memory = statistics.median(ratios[1]), statistics.median(ratios[2])
    local collection = ratios[3][1] and ("  a full collection %5.1f"):format(statistics.median(ratios[3])) or ""
    print(
      ("  %-8s memory %5.1f, 12 %-6s  time %5.1f%s"):format(
        subject,
        memory,
        memory <= 12 and "met" or "MISSED",
        time,
        collection
      )
    )
  end
end

---@type bench.Suite
return { rounds = 5, run = run }
