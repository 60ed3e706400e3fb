-- The size of the HTML report, and how long it takes to write and to open, for very large results.

local driver = require "spec.browser.driver"
local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"
local probes = require "probes"
local statistics = require "bench.harness.statistics"

local MOST_MEGABYTES, MOST_SECONDS = 10, 2

---Calling it with 1 walks a binary tree of `nodes` calls, spread over `names` functions.
---@param nodes integer
---@param names integer
---@param padding string Lengthens each name and source.
---@return fun(node: integer)
local function branching(nodes, names, padding)
  local functions = {}
  local function visit(node)
    if node <= nodes then
      return functions[node % names](node)
    end
  end
  for id = 0, names - 1 do
    local name = ("f%d%s"):format(id, padding)
    local source = "local visit = ... local function %s(n) local _ = { n } visit(2 * n) visit(2 * n + 1) end return %s"
    functions[id] = assert(load(source:format(name, name), ("=%s/%d.lua"):format(padding, id)))(visit)
  end
  return visit
end

---@param nodes integer
---@return lprof.Profile
local function deep_stacks(nodes)
  local depth = 1000
  local source = "local function dive(n) local _ = {} if n > 1 then dive(n - 1) end end dive(...)"
  local recording = assert(lalloc.start { depth = depth + 24 })
  for stack = 1, nodes // depth do
    assert(load(source, "=stack " .. stack))(depth)
  end
  return (assert(recording:stop()))
end

---@param nodes integer
---@return lprof.Profile
local function many_frames(nodes)
  local visit, frames = branching(nodes, 1000, ""), nodes * 131072 // 100000
  return (
    lalloc.run(function()
      for frame = 1, frames do
        visit(frame == 1 and 1 or frame % 256 == 0 and 64 + frame // 256 % 64 or nodes)
        lprof.frame()
      end
    end)
  )
end

---@param objects integer
---@param add fun(heap: table, id: integer) Adds one object.
---@return lheap.Snapshot
local function heap_of(objects, add)
  local heap = {}
  for id = 1, objects do
    add(heap, id)
  end
  return (assert(lheap.snapshot()))
end

local Entity = { __name = "Entity" }

---@type { name: string, size: integer, make: fun(size: integer): lprof.Profile|lheap.Snapshot }[]
local CASES = {
  {
    name = "nodes",
    size = 100000,
    make = function(nodes)
      return (lalloc.run(branching(nodes, 1000, ""), 1))
    end,
  },
  {
    name = "nodes, each a long name",
    size = 100000,
    make = function(nodes)
      return (lalloc.run(branching(nodes, nodes, ("_long"):rep(30)), 1))
    end,
  },
  { name = "nodes, 1,000 deep", size = 100000, make = deep_stacks },
  { name = "nodes and more frames", size = 100000, make = many_frames },
  {
    name = "objects in records",
    size = 5000000,
    make = function(objects)
      return heap_of(objects // 4, function(heap, id)
        heap[id] = setmetatable({ name = "entity " .. id, at = { id, id }, peers = { heap[id // 2] } }, Entity)
      end)
    end,
  },
  {
    name = "objects in a list",
    size = 5000000,
    make = function(objects)
      return heap_of(objects, function(heap)
        heap.list = { next = heap.list }
      end)
    end,
  },
  {
    name = "objects of many classes",
    size = 5000000,
    make = function(objects)
      local classes = {}
      return heap_of(objects, function(heap, id)
        local class = id % math.min(100000, objects // 5) + 1
        classes[class] = classes[class] or { __name = "Class" .. class }
        heap[id] = setmetatable({}, classes[class])
      end)
    end,
  },
}

---Seconds to open the page, and for the slowest of its tabs and its inverted graph.
---@param page table
---@param path string
---@return number
---@return number
local function browse(page, path)
  local opening, slowest = page:open(path), 0
  if page:count("[aria-label=Direction]") > 0 then
    slowest = page:click('button:text-is("Inverted")')
  end
  for tab = 2, page:count("[role=tab]") do
    slowest = math.max(slowest, page:click(("[role=tab]:nth-child(%d)"):format(tab)))
  end
  return opening, slowest
end

---@param rounds integer
local function run(rounds)
  if not driver.is_usable() then
    return print("html: skipped, for it needs Chromium and the packages that `make test` installs")
  end
  local page = driver.start()
  local path = os.getenv("BUILD") .. "/bench/report.html"
  print(("html: medians of %d rounds; the targets are %d MB and %d s"):format(rounds, MOST_MEGABYTES, MOST_SECONDS))
  print(("\n  %-36s %6s %8s %8s %14s"):format("", "MB", "Write, s", "Open, s", "Slowest tab, s"))
  for _, case in ipairs(CASES) do
    local size = rounds > 1 and case.size or case.size // 50
    local result = case.make(size)
    collectgarbage()
    local began = probes.now()
    assert(result:save(path))
    local writing, openings, tabs = probes.now() - began, {}, {}
    for round = 1, rounds do
      openings[round], tabs[round] = browse(page, path)
    end
    local file = assert(io.open(path))
    local megabytes, opening = file:seek("end") / 1e6, statistics.median(openings)
    file:close()
    result:close()
    local verdict = megabytes < MOST_MEGABYTES and opening <= MOST_SECONDS and "met" or "MISSED"
    local figures = ("%6.2f %8.2f %8.2f %14.2f"):format(megabytes, writing, opening, statistics.median(tabs))
    print(("  %-36s %s  %s"):format(("%d %s"):format(size, case.name), figures, verdict))
  end
  page:close()
  os.remove(path)
end

---@type bench.Suite
return { rounds = 3, run = run }
