-- The size of the HTML report, and how long it takes to write, to open and to use, for very large results.

local driver = require "spec.browser.driver"
local handmade = require "spec.support.handmade"
local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"
local probes = require "probes"
local statistics = require "bench.harness.statistics"

local MOST_MEGABYTES, MOST_SECONDS, MOST_FOR_A_VIEW = 10, 2, 1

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

---A sample and half a frame each millisecond, with labels, over more stacks than the page has room for.
---@param samples integer
---@return lprof.Profile
local function long_timeline(samples)
  local plan, stacks = { clock = "cpu", samples = {}, frames = {} }, { "main" }
  for node = 2, samples // 4 do
    stacks[node] = ("%s;f%d"):format(stacks[(node + 6) // 8], node % 5000)
  end
  for index = 1, samples do
    local stack, labels = stacks[index * 7919 % #stacks + 1], { { "route", "/" .. index % 50 } }
    plan.samples[index] = { stack, 900 + index % 100, at = 1000 * index, labels = labels }
  end
  for index = 1, samples // 2 do
    plan.frames[index] = { 2000 * (index - 1), 1000 + index * 7919 % 1000 }
  end
  local path = os.getenv("BUILD") .. "/bench/timeline.lprof"
  assert(assert(io.open(path, "wb")):write((handmade.profile(plan)))):close()
  local profile = assert(lprof.load(path))
  os.remove(path)
  return profile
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
  { name = "samples in a timeline", size = 262144, make = long_timeline },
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

-- Gives the seconds until the page has been painted.
local SEARCH = [[(async () => {
  const input = document.querySelector('input[type=search]');
  const began = performance.now();
  input.value = %q;
  input.dispatchEvent(new Event('input'));
  input.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', shiftKey: %s}));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return (performance.now() - began) / 1000;
})()]]

---The slowest of some searches of the open tab, each with a step to its first or its last match.
---@param page table
---@return number seconds
local function search(page)
  local slowest = 0
  for _, query in ipairs(page:count("input[type=search]") > 0 and { "e", "f99", "stack 9", "Class9", "" } or {}) do
    slowest = math.max(slowest, page:evaluate(SEARCH:format(query, false)), page:evaluate(SEARCH:format(query, true)))
  end
  return slowest
end

---Seconds to open the page, for the slowest of its views, and for the slowest search.
---A view is a tab, the inverted graph, or the zoom of a chart by a drag.
---@param page table
---@param path string
---@return number opening
---@return number view
---@return number search
local function browse(page, path)
  local opening, view, searching = page:open(path), 0, search(page)
  if page:count("[aria-label=Direction]") > 0 then
    view = page:click('button:text-is("Inverted")')
    searching = math.max(searching, search(page))
  end
  for tab = 2, page:count("[role=tab]") do
    view = math.max(view, page:click(("[role=tab]:nth-child(%d)"):format(tab)))
    if page:count(".zoomable") > 0 then
      view = math.max(view, page:drag(".zoomable", 0.1, 0.9))
    end
    searching = math.max(searching, search(page))
  end
  return opening, view, searching
end

---@param rounds integer
local function run(rounds)
  if not driver.is_usable() then
    return print("html: skipped, for it needs Chromium and the packages that `make test` installs")
  end
  local page = driver.start()
  local path = os.getenv("BUILD") .. "/bench/report.html"
  local targets = ("%d MB, %d s to open and %d s for a view"):format(MOST_MEGABYTES, MOST_SECONDS, MOST_FOR_A_VIEW)
  print(("html: medians of %d rounds; the targets are %s"):format(rounds, targets))
  print(("\n  %-36s %6s %8s %8s %15s %9s"):format("", "MB", "Write, s", "Open, s", "Slowest view, s", "Search, s"))
  for _, case in ipairs(CASES) do
    local size = rounds > 1 and case.size or case.size // 50
    local result = case.make(size)
    collectgarbage()
    local began = probes.now()
    assert(result:save(path))
    local writing, openings, views, searches = probes.now() - began, {}, {}, {}
    for round = 1, rounds do
      openings[round], views[round], searches[round] = browse(page, path)
    end
    local file = assert(io.open(path))
    local megabytes, opening = file:seek("end") / 1e6, statistics.median(openings)
    file:close()
    result:close()
    local view, searching = statistics.median(views), statistics.median(searches)
    local is_quick = opening <= MOST_SECONDS and math.max(view, searching) <= MOST_FOR_A_VIEW
    local verdict = megabytes < MOST_MEGABYTES and is_quick and "met" or "MISSED"
    local figures = ("%6.2f %8.2f %8.2f %15.2f %9.2f"):format(megabytes, writing, opening, view, searching)
    print(("  %-36s %s  %s"):format(("%d %s"):format(size, case.name), figures, verdict))
  end
  page:close()
  os.remove(path)
end

---@type bench.Suite
return { rounds = 3, run = run }
