-- What snapshots cost, beside a full collection and beside Node's snapshot of a like heap.

local figures = require "bench.harness.figures"
local process = require "bench.harness.process"

local SIZES = { 1000000, 5000000 }

---@type bench.Row[]
local ROWS = {
  { name = "full collection, ms" },
  { name = "capture / collection", at_most = 1 },
  { name = "  the first one" },
  { name = "dominators / collection", at_most = 2.5 },
  { name = "fork pause / collection", at_most = 0.05 },
  { name = "leaks / collection", at_most = 5 },
  { name = "  with a leak and a drop", at_most = 5 },
  { name = "  and with stable ids", at_most = 5 },
  { name = "clusters / collection" },
  { name = "heapsnapshot file, ms" },
  { name = "Node / heapsnapshot file", at_least = 10 },
  { name = "edges an object" },
  { name = "kept bytes an object", at_most = 50 },
  { name = "peak bytes an object", at_most = 150 },
}

---@param size integer
---@param shape string
---@param with_node boolean
---@return table<string, number>
local function measure(size, shape, with_node)
  local found, file = {}, os.getenv("BUILD") .. "/bench/heap.heapsnapshot"
  local output = process.read { assert(os.getenv("LUA")), "bench/harness/heap_worker.lua", tostring(size), shape, file }
  for name, value in output:gmatch("([^\t]+)\t([^\n]+)\n") do
    found[name] = tonumber(value)
  end
  if with_node then
    local words = { "node", "--max-old-space-size=8192", "bench/harness/heap_worker.mjs", tostring(size), file }
    found["Node / heapsnapshot file"] = tonumber(process.read(words)) / found["heapsnapshot file, ms"]
  end
  os.remove(file)
  return found
end

---@param rounds integer
local function run(rounds)
  print(("lheap: medians of %d rounds"):format(rounds))
  local with_node = process.exists("node")
  for _, size in ipairs(rounds > 1 and SIZES or { SIZES[1] // 20 }) do
    for _, shape in ipairs { "fresh", "churned" } do
      figures.report(("%d objects, %s"):format(size, shape), ROWS, rounds, function()
        return measure(size, shape, with_node and shape == "fresh")
      end)
    end
  end
end

---@type bench.Suite
return { rounds = 3, run = run }
