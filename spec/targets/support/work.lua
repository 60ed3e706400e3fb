-- Work of a known size, for the programs that run on a target.

local portable = require "portable"

local work = {}

function work.spin(turns)
  for _ = 1, turns do
  end
end

-- The CPU time that each name has spent in `burn`.
work.spent = {}

-- Computes in Lua for so long.
function work.burn(seconds, name)
  local began = portable.cpu_time()
  local spent
  repeat
    work.spin(200000)
    spent = portable.cpu_time() - began
  until spent >= seconds
  work.spent[name or ""] = (work.spent[name or ""] or 0) + spent
end

-- Takes the fastest of several tries, since the others were disturbed.
function work.turns_in(seconds)
  local fastest = math.huge
  for _ = 1, 20 do
    local began = portable.wall_time()
    work.spin(50000)
    fastest = math.min(fastest, portable.wall_time() - began)
  end
  return math.ceil(50000 * seconds / fastest)
end

-- One field of each row, by the row's name or another key.
function work.column(rows, field, key)
  local values = {}
  for _, row in ipairs(rows) do
    local name = tostring(row[key or "name"])
    values[name] = (values[name] or 0) + row[field]
  end
  return values
end

-- What most specs ask of a profile of time.
function work.digest(profile, measured)
  return {
    info = profile:info(),
    totals = work.column(profile:functions(), "total"),
    folded = profile:render("folded"),
    measured = measured or work.spent,
  }
end

-- Objects of every type, in sizes that take each path of the walkers.
function work.make_heap()
  local Item = { __name = "Item" }
  local heap = { weak = setmetatable({}, { __mode = "k" }), large = ("x"):rep(300000), file = io.stdout }
  for index = 1, 500 do
    local item = setmetatable({ index, ("y"):rep(index), name = "item" .. index }, Item)
    heap[index], heap.weak[item] = item, function()
      return item, index
    end
  end
  for depth = 1, 10 do
    local function descend(levels)
      return levels == 0 and coroutine.yield() or 1 + descend(levels - 1)
    end
    heap[-depth] = coroutine.wrap(descend)
    heap[-depth](depth * 9)
  end
  heap.code, heap.iterator = load("local a = 1 return function() return a end"), ("a b"):gmatch("%a")
  return heap
end

return work
