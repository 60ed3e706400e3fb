-- One round of the snapshot benchmarks.
-- usage: heap_worker.lua OBJECTS fresh|churned FILE; prints a name and a figure on each line

local entities = require "bench.harness.entities"
local lheap = require "lheap"
local probes = require "probes"
local process = require "bench.harness.process"
local statistics = require "bench.harness.statistics"

local file = arg[3]
local records, is_churned = tonumber(arg[1]) // entities.OBJECTS_IN_A_RECORD, arg[2] == "churned"
local list = entities.make(records, is_churned)

---@param action function
---@param ... any
---@return number seconds
---@return any result
local function time(action, ...)
  local began = probes.now()
  local result = assert(action(...))
  return probes.now() - began, result
end

-- The `lua` command's generational mode makes a full collection slower, which would flatter us.
pcall(collectgarbage, "incremental")
collectgarbage()
local collections, captures = {}, {}
for pair = 1, 5 do
  collections[pair] = time(collectgarbage)
  local seconds, taken = time(lheap.snapshot, { collect = false })
  taken:close()
  captures[pair] = seconds / collections[pair]
end
local first_capture = captures[1]
local collection = statistics.median(collections)
local pause, child = time(lheap.dump, file, { fork = true })
assert(child:wait())
collectgarbage()

assert(assert(io.open("/proc/self/clear_refs", "w")):write("5")):close()
local resident = process.memory("VmRSS")
local snapshot = assert(lheap.snapshot { collect = false })
local kept = process.memory("VmRSS") - resident
local info, text = snapshot:info(), 0
for _, row in ipairs(snapshot:types()) do
  text = text + (row.parts.text or 0)
end
-- diff needs routes and classes, so that what is left for `objects` is the dominators.
snapshot:diff(snapshot)
local dominators = time(snapshot.objects, snapshot, { limit = 1 })
local clusters = time(snapshot.clusters, snapshot, { limit = 10 })

print("full collection, ms", collection * 1000)
print("capture / collection", statistics.median(captures))
print("  the first one", first_capture)
print("dominators / collection", dominators / collection)
print("fork pause / collection", pause / collection)
print("clusters / collection", clusters / collection)
print("edges an object", info.edges / info.objects)
print("kept bytes an object", (kept - text) / info.objects)
print("peak bytes an object", (process.memory("VmHWM") - resident - text) / info.objects)
os.remove(file)
print("heapsnapshot file, ms", time(lheap.dump, file) * 1000)
snapshot:close()

-- Both snapshots are new, so the time includes all that `leaks` has to work out about either.
---@param change fun() What the program does between them.
---@return number collections
---@return lheap.Leak? first
local function time_leaks(change)
  local before = assert(lheap.snapshot())
  change()
  local after = assert(lheap.snapshot())
  local seconds, rows = time(after.leaks, after, before)
  before:close()
  after:close()
  return seconds / collection, rows[1]
end

print("leaks / collection", (time_leaks(function() end)))

-- A fifth of the heap is dropped, and as much of the same kind leaks elsewhere.
local fifth = records // 5
for id = records - fifth + 1, records do
  list[id] = nil
end
local holders = { startup = entities.make(fifth, is_churned) }

---@param dropped string
---@param leaking string
---@return number collections
local function time_leak_and_drop(dropped, leaking)
  local ratio, first = time_leaks(function()
    holders[dropped], holders[leaking] = nil, entities.make(fifth, is_churned)
  end)
  assert(first and first.path:find(leaking, 1, true), "the leak is not the first row")
  return ratio
end

print("  with a leak and a drop", time_leak_and_drop("startup", "backlog"))
assert(lheap.track())
print("  and with stable ids", time_leak_and_drop("backlog", "history"))
