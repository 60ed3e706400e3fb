-- A process with a large heap, which says how long it was paused. It runs until the file STOP exists.
-- usage: attach_worker.lua RECORDS computing|allocating STOP

local entities = require "bench.harness.entities"
local probes = require "probes"
local process = require "bench.harness.process"
local statistics = require "bench.harness.statistics"

local kept = entities.make(math.tointeger(tonumber(arg[1])) --[[@as integer]], false)
local allocates, stop = arg[2] == "allocating", arg[3]

-- The `lua` command's generational mode makes a full collection slower, which would flatter us.
pcall(collectgarbage, "incremental")
collectgarbage()
local collections = {}
for index = 1, 3 do
  local began = probes.now()
  collectgarbage()
  collections[index] = probes.now() - began
end

io.stdout:setvbuf("line")
print(process.id(), collectgarbage("count") * 1024, statistics.median(collections))
local began, used = probes.now(), os.clock()
repeat
  for index = 1, 10000 do
    kept[0] = allocates and index % 100 == 0 and { index } or kept
  end
until os.remove(stop)
print(probes.now() - began - (os.clock() - used))
