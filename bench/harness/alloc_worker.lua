-- Measures exact lalloc's memory, as the growth of the process beyond that of the same work unprofiled.
-- usage: alloc_worker.lua BLOCKS

local lalloc = require "lalloc"
local process = require "bench.harness.process"

local BLOCKS = tonumber(arg[1])
local STEP = BLOCKS // 30
local kept = {}

---Fills `kept`, and gives the resident size at each step.
---@return integer[]
local function fill()
  local sizes = {}
  for index = 1, BLOCKS do
    kept[index] = {}
    if index % STEP == 0 then
      sizes[#sizes + 1] = process.memory("VmRSS")
    end
  end
  return sizes
end

-- The second filling reuses the memory of the first, so all growth is the tracker's.
fill()
for index = 1, BLOCKS do
  kept[index] = index % 1000 == 0 and kept[index]
end
collectgarbage()
local before, recording, most = process.memory("VmRSS"), assert(lalloc.start()), 0
for step, size in ipairs(fill()) do
  most = step > 5 and math.max(most, (size - before) / (step * STEP)) or most
end
print(("Bytes for a live tracked block, at worst  %5.1f  32 %s"):format(most, most <= 32 and "met" or "MISSED"))

local sizes = {}
for round = 1, 8 do
  fill()
  sizes[round] = process.memory("VmRSS")
end
print(("Resident size after %d blocks / after half of them  %.3f"):format(8 * BLOCKS, sizes[8] / sizes[4]))
recording:stop()
