-- Plans delivery routes across a hilly map with A*, and draws the longest one.
-- One function does far more work than it needs to. `make demo` shows which.

local WIDTH, HEIGHT, DELIVERIES = 120, 60, tonumber(arg[1]) or 150

---A binary heap of map cells, cheapest first.
---@class examples.Queue
---@field entries { cell: integer, cost: number }[]
local Queue = {}
Queue.__index = Queue

---@return examples.Queue
function Queue.new()
  return setmetatable({ entries = {} }, Queue)
end

---@param cell integer
---@param cost number
function Queue:push(cell, cost)
  local entries = self.entries
  local at = #entries + 1
  while at > 1 and entries[at // 2].cost > cost do
    entries[at], at = entries[at // 2], at // 2
  end
  entries[at] = { cell = cell, cost = cost }
end

---@return integer? cell
function Queue:pop()
  local entries = self.entries
  local first, last = entries[1], table.remove(entries)
  local at, count = 1, #entries
  while 2 * at <= count do
    local child = 2 * at
    if child < count and entries[child + 1].cost < entries[child].cost then
      child = child + 1
    end
    if entries[child].cost >= last.cost then
      break
    end
    entries[at], at = entries[child], child
  end
  if count > 0 then
    entries[at] = last
  end
  return first and first.cell
end

---@param cell integer
---@return number
local function altitude(cell)
  local x, y, sum = cell % WIDTH, cell // WIDTH, 0
  for octave = 1, 4 do
    sum = sum + math.sin(x * octave / 9 + octave) * math.cos(y * octave / 5) / octave
  end
  return sum
end

---@param cell integer
---@return fun(): integer?
local function neighbours(cell)
  local x, y = cell % WIDTH, cell // WIDTH
  local found = {}
  found[#found + 1] = x > 0 and cell - 1 or nil
  found[#found + 1] = x < WIDTH - 1 and cell + 1 or nil
  found[#found + 1] = y > 0 and cell - WIDTH or nil
  found[#found + 1] = y < HEIGHT - 1 and cell + WIDTH or nil
  return function()
    return table.remove(found)
  end
end

---@param from integer
---@param to integer
---@return integer[] cells
local function find_route(from, to)
  local open, costs, came_from = Queue.new(), { [from] = 0 }, {}
  ---@type integer?
  local cell = from
  while cell and cell ~= to do
    for neighbour in neighbours(cell) do
      local cost = costs[cell] + 1 + 8 * math.abs(altitude(neighbour) - altitude(cell))
      if cost < (costs[neighbour] or math.huge) then
        costs[neighbour], came_from[neighbour] = cost, cell
        local distance = math.abs(neighbour % WIDTH - to % WIDTH) + math.abs(neighbour // WIDTH - to // WIDTH)
        open:push(neighbour, cost + distance)
      end
    end
    cell = open:pop()
  end
  local route = {}
  while cell do
    route[#route + 1], cell = cell, came_from[cell]
  end
  return route
end

local function plan_deliveries()
  math.randomseed(7)
  for _ = 1, DELIVERIES do
    coroutine.yield(find_route(math.random(0, WIDTH * HEIGHT - 1), math.random(0, WIDTH * HEIGHT - 1)))
  end
end

---@param route integer[]
local function draw(route)
  local on_route = {}
  for _, cell in ipairs(route) do
    on_route[cell // WIDTH // 5 * WIDTH + cell % WIDTH // 2] = true
  end
  for row = 0, HEIGHT // 5 - 1 do
    for column = 0, WIDTH // 2 - 1 do
      local high = altitude(row * 5 * WIDTH + column * 2) > 0.4
      io.write(on_route[row * WIDTH + column] and "#" or high and "^" or ".")
    end
    io.write("\n")
  end
end

local longest = {}
for route in coroutine.wrap(plan_deliveries) do
  longest = #route > #longest and route or longest
end
draw(longest)
print(("Planned %d deliveries; the longest takes %d steps."):format(DELIVERIES, #longest - 1))
