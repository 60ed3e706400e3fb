-- What snapshots cost, beside a full collection and beside Node's snapshot of a like heap.

local process = require "bench.harness.process"
local statistics = require "bench.harness.statistics"

local SIZES = { 1000000, 5000000 }

---@type { name: string, at_most?: number, at_least?: number }[]
local ROWS = {
  { name = "full collection, ms" },
  { name = "capture / collection", at_most = 1 },
  { name = "dominators / collection", at_most = 2.5 },
  { name = "fork pause / collection", at_most = 0.05 },
  { name = "leaks / collection" },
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
  local figures, file = {}, os.getenv("BUILD") .. "/bench/heap.heapsnapshot"
  local output = process.read { assert(os.getenv("LUA")), "bench/harness/heap_worker.lua", tostring(size), shape, file }
  for name, value in output:gmatch("([^\t]+)\t([^\n]+)\n") do
    figures[name] = tonumber(value)
  end
  if with_node then
    local words = { "node", "--max-old-space-size=8192", "bench/harness/heap_worker.mjs", tostring(size), file }
    figures["Node / heapsnapshot file"] = tonumber(process.read(words)) / figures["heapsnapshot file, ms"]
  end
  os.remove(file)
  return figures
end

---@param series table<string, number[]>
local function report(series)
  for _, row in ipairs(ROWS) do
    local values = series[row.name]
    if values then
      local median, low, high = statistics.median(values), statistics.median_interval(values)
      local met = median <= (row.at_most or median) and median >= (row.at_least or median)
      local target = row.at_most or row.at_least
      local verdict = target and ("  %g %s"):format(target, met and "met" or "MISSED") or ""
      print(("  %-26s %8.3f  %8.3f to %8.3f%s"):format(row.name, median, low, high, verdict))
    end
  end
end

---@param rounds integer
local function run(rounds)
  print(("lheap: medians of %d rounds"):format(rounds))
  local with_node = process.exists("node")
  for _, size in ipairs(rounds > 1 and SIZES or { SIZES[1] // 20 }) do
    for _, shape in ipairs { "fresh", "churned" } do
      local series = {}
      for _ = 1, rounds do
        for name, value in pairs(measure(size, shape, with_node and shape == "fresh")) do
          series[name] = series[name] or {}
          table.insert(series[name], value)
        end
      end
      print(("\n%-28s   Median  Spread                Target"):format(("%d objects, %s"):format(size, shape)))
      report(series)
    end
  end
end

---@type bench.Suite
return { rounds = 3, run = run }
