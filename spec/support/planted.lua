-- Runs a random program with planted leaks, and judges what lheap says of it. Every true figure comes from Lua's own
-- count. A program changes the globals, so each needs a process of its own. `make planted SEED=N` shows one.

local lheap = require "lheap"
local noises = require "spec.support.planted.noise"
local shapes = require "spec.support.planted.shapes"

local planted = {}

local TOLERANCE, STEADY_SHARE = 0.05, 0.01
-- The program reads Lua's count just before each snapshot, when Lua may have a few spare call records more or fewer.
local CALL_RECORD_BYTES = 256

-- Stacks and the table of strings shrink only by half in each collection.
---@return integer bytes
local function settled_count()
  local count
  repeat
    local before = count
    collectgarbage()
    count = collectgarbage("count")
  until count == before
  return math.floor(count * 1024)
end

-- Plants each leak once on its own, and counts what it gains from the first snapshot's size to the last's.
---@param leaks planted.Leak[]
---@return integer[] bytes
local function measure(leaks)
  -- With these alive, Lua's table of strings has 32,768 slots throughout, and so is no part of any leak.
  local ballast, sizes = {}, {}
  for index = 1, #leaks > 0 and 17000 or 0 do
    ballast[index] = ("%d"):format(index)
  end
  for number, leak in ipairs(leaks) do
    local first, last = leak.totals[1], leak.totals[#leak.totals]
    local held = { shapes.fill(leak, leak.container, nil, 1, first, last) }
    local before = settled_count()
    held[1] = shapes.fill(leak, leak.container, held[1], first + 1, last, last)
    local gained = settled_count() - before
    sizes[number] = gained + (last - first) * (shapes.items[leak.item].external or 0)
  end
  return sizes
end

---@param leak planted.Leak
---@param interval integer 0 before the first snapshot.
local function grow(leak, interval)
  local first, last = (leak.totals[interval] or 0) + 1, leak.totals[interval + 1]
  local function fill(value)
    return shapes.fill(leak, leak.container, value, first, last, leak.totals[#leak.totals])
  end
  if leak.shared_list then
    fill(shapes.shared_lists[leak.shared_list].find())
  elseif last > 0 or leak.container == "ephemeron" then
    shapes.holders[leak.holder](leak.name, fill)
  end
end

---@class planted.Run
---@field snapshots lheap.Snapshot[]
---@field counts integer[] Lua's count at each snapshot.
---@field externals integer[] The bytes that the live objects have declared, at each snapshot.
---@field sizes integer[] The true bytes of each leak.

---@param plan planted.Plan
---@return planted.Run
function planted.run(plan)
  local run = { snapshots = {}, counts = {}, externals = {}, sizes = measure(plan.leaks) }
  for index = 1, plan.intervals + 1 do
    run.snapshots[index], run.counts[index], run.externals[index] = false, 0, 0
  end
  if plan.is_tracked then
    assert(lheap.track())
  end
  for interval = 0, plan.intervals do
    for _, noise in ipairs(plan.noises) do
      noises[noise.noise](noise, interval, plan.is_tracked)
    end
    for _, leak in ipairs(plan.leaks) do
      grow(leak, interval)
    end
    run.counts[interval + 1] = settled_count()
    run.snapshots[interval + 1] = assert(lheap.snapshot())
    run.externals[interval + 1] = shapes.live_external_bytes()
  end
  return run
end

---@param row table
---@return integer
local function size_of(row)
  return row.bytes + row.external
end

---@param row table
---@return string
function planted.describe_row(row)
  return ("%d bytes, %d %s at %s"):format(size_of(row), row.count, row.class, row.full_path or row.path)
end

---@param run planted.Run
---@param older integer
---@param newer integer
---@return string? fault
local function audit(run, older, newer)
  local base, snapshot = run.snapshots[older], run.snapshots[newer]
  local books, rows = snapshot:balance(base), 0
  for _, row in ipairs(snapshot:leaks(base)) do
    rows = rows + size_of(row)
  end
  local counted = snapshot:info().gc_bytes - base:info().gc_bytes
  local read = run.counts[newer] - run.counts[older]
  if math.abs(counted - read) > CALL_RECORD_BYTES then
    return ("from snapshot %d to %d Lua's count grew by %d, but gc_bytes by %d"):format(older, newer, read, counted)
  end
  local growth = counted + run.externals[newer] - run.externals[older]
  local is_balanced = books.growth == growth and books.leaked + books.moved - books.freed == growth
  if is_balanced and books.leaked == rows and books.moved >= 0 and books.freed >= 0 then
    return nil
  end
  local format = "from snapshot %d to %d the heap grew by %d and the rows have %d, "
    .. "but the books say growth %d, leaked %d, moved %d, freed %d"
  return format:format(older, newer, growth, rows, books.growth, books.leaked, books.moved, books.freed)
end

---@param run planted.Run
---@return string? fault
function planted.judge_books(run)
  local fault = audit(run, 1, #run.snapshots)
  for newer = 2, #run.snapshots do
    fault = fault or audit(run, newer - 1, newer)
  end
  return fault
end

---@param run planted.Run
---@return table[] rows
function planted.rows(run)
  local last = #run.snapshots
  return run.snapshots[last]:leaks(table.move(run.snapshots, 1, last - 1, 1, {}))
end

---@param row table
---@param leak planted.Leak
---@return boolean
local function is_row_of(row, leak)
  local path = row.full_path or row.path
  if leak.shared_list then
    return row.class == leak.class and path:find(shapes.shared_lists[leak.shared_list].path, 1, true) ~= nil
  end
  return path:find(leak.name, 1, true) ~= nil
end

-- Leaks that are within the tolerance of each other tie for first place.
---@param plan planted.Plan
---@param run planted.Run
---@return string? fault
function planted.judge_first_row(plan, run)
  local row, largest, name = planted.rows(run)[1], math.max(table.unpack(run.sizes)), nil
  for number, leak in ipairs(plan.leaks) do
    local size = run.sizes[number]
    name = size == largest and leak.name or name
    local is_largest = size >= (1 - TOLERANCE) * largest
    if row and is_largest and is_row_of(row, leak) and math.abs(size_of(row) - size) <= TOLERANCE * size then
      return nil
    end
  end
  local found = row and planted.describe_row(row) or "missing"
  return ("the largest leak is %s, of %d bytes, but the first row is %s"):format(name, largest, found)
end

---@param run planted.Run
---@return string? fault
function planted.judge_quiet(run)
  local heap = run.counts[#run.counts] + run.externals[#run.externals]
  for _, row in ipairs(planted.rows(run)) do
    if row.steady and size_of(row) > STEADY_SHARE * heap then
      return ("nothing was planted in a heap of %d bytes, but a steady row has %s"):format(
        heap,
        planted.describe_row(row)
      )
    end
  end
  return nil
end

---@param seed integer
---@param has_leaks boolean Or else the same program runs without them.
---@return planted.Plan
function planted.plan(seed, has_leaks)
  local plan = require("spec.support.planted.plan").make(seed)
  plan.leaks = has_leaks and plan.leaks or {}
  return plan
end

---@param plan planted.Plan
---@param run planted.Run
---@return { books?: string, verdict?: string } faults
function planted.judge(plan, run)
  local faults = { books = planted.judge_books(run) }
  if #plan.leaks > 0 then
    faults.verdict = planted.judge_first_row(plan, run)
  else
    faults.verdict = planted.judge_quiet(run)
  end
  return faults
end

return planted
