-- Ways to look at a snapshot, and random heaps.

local heaps = {}

function heaps.row(rows, name, key)
  for _, row in ipairs(rows) do
    if row[key or "name"] == name then
      return row
    end
  end
end

-- The object that a global, and then edges of those names, lead to.
function heaps.follow(snapshot, ...)
  local object = snapshot:object(snapshot:objects({ class = "(globals)" })[1].id)
  for _, name in ipairs({ ... }) do
    object = snapshot:object(assert(heaps.row(object.edges, name), name).id)
  end
  return object
end

function heaps.texts(paths)
  local texts = {}
  for index, path in ipairs(paths) do
    texts[index] = path.text
  end
  return texts
end

function heaps.settled_bytes()
  for _ = 1, 12 do
    collectgarbage()
  end
  return math.tointeger(collectgarbage("count") * 1024)
end

local function in_closure(value)
  return function()
    return value
  end
end

local function in_coroutine(value)
  local thread = coroutine.create(function(_)
    coroutine.yield()
  end)
  coroutine.resume(thread, value)
  return thread
end

local MODES = { { __mode = "v" }, { __mode = "kv" }, { __mode = "k" } }

-- Sets the global ROOT to a heap of tables, and NODES to a weak list of them. Returns a function that
-- cuts every reference to one. Unless `loose`, ROOT holds the tables with weak keys.
function heaps.random(seed, size, loose)
  math.randomseed(seed)
  local nodes, root, wrappers = {}, {}, setmetatable({}, MODES[3])
  for index = 1, size do
    local mode = MODES[math.random(10)]
    nodes[index] = setmetatable({ table.unpack({}, 1, math.random(0, 9)) }, mode)
    root[index] = (index <= 3 or mode == MODES[3] and not loose) and nodes[index] or nil
  end
  for link = 1, size * math.random(15, 30) // 10 do
    local index = math.random(size)
    local from, to = nodes[math.random(math.random(index))], nodes[index]
    if math.random(4) == 1 then
      from, to = to, from
    end
    local way = math.random(8)
    local wrapper = way == 1 and in_closure(to) or way == 2 and in_coroutine(to)
    -- Letting go of a key in a strong table would drop its value too, so only weak ones get both.
    local by_object = way > 4 and getmetatable(from) == MODES[3]
    local key = way == 3 and to or by_object and nodes[math.random(size)] or link
    from[key] = way == 3 or wrapper or to
    wrappers[wrapper or root] = wrapper and true or nil
  end
  _G.ROOT, _G.NODES = root, setmetatable(nodes, MODES[1])
  return function(index)
    local target = nodes[index]
    for position = 0, size do
      local holder = position == 0 and root or nodes[position] or root
      for key, value in pairs(holder) do
        if key == target and value == true then
          holder[key] = nil
        elseif value == target then
          holder[key] = false
        end
      end
    end
    for wrapper in pairs(wrappers) do
      if type(wrapper) == "function" and wrapper() == target then
        debug.setupvalue(wrapper, 1, nil)
      elseif type(wrapper) == "thread" and select(2, debug.getlocal(wrapper, 1, 1)) == target then
        debug.setlocal(wrapper, 1, 1, nil)
      end
    end
  end
end

-- The whole graph as { [id] = object }, and the id of its root.
function heaps.graph(snapshot)
  local objects = {}
  for _, row in ipairs(snapshot:objects()) do
    objects[row.id] = snapshot:object(row.id)
  end
  return objects, snapshot:objects({ class = "state" })[1].id
end

-- The bytes that `start` leads to without passing `avoided`.
function heaps.reach(objects, start, avoided)
  local seen, pending, bytes = { [start] = true, [avoided or start] = true }, { start }, 0
  while #pending > 0 do
    local object = objects[table.remove(pending)]
    bytes = bytes + object.bytes
    for _, edge in ipairs(object.edges) do
      if not edge.weak and not seen[edge.id] then
        seen[edge.id], pending[#pending + 1] = true, edge.id
      end
    end
  end
  return bytes
end

return heaps
