-- What a healthy program does between snapshots. None of it grows in every interval, unless there is evidence that
-- the objects only moved.

local shapes = require "spec.support.planted.shapes"

---@class planted.Noise: planted.Kind
---@field noise string
---@field container string
---@field holder string
---@field count integer
---@field at integer An interval other than the last.
---@field intervals integer
---@field is_gradual boolean

---@param noise planted.Noise
---@param change fun(value: any): any
local function update(noise, change)
  shapes.holders[noise.holder](noise.name, change)
end

---@param noise planted.Noise
---@param container string
---@param count integer
---@param first? integer
---@return any
local function filled(noise, container, count, first)
  first = first or 1
  return shapes.fill(noise, container, nil, first, first + count - 1, first + count)
end

---@param count integer
---@return boolean[] list With room for that many, so that moving them in allocates nothing.
local function room_for(count)
  local list = {}
  for index = 1, count do
    list[index] = false
  end
  return list
end

-- The items whose turn it is: all in the interval `at`, or a part in each.
---@param noise planted.Noise
---@param interval integer
---@param is_gradual boolean
---@return integer first
---@return integer last
local function turn(noise, interval, is_gradual)
  if is_gradual then
    return noise.count * (interval - 1) // noise.intervals + 1, noise.count * interval // noise.intervals
  end
  return 1, interval == noise.at and noise.count or 0
end

-- Each is called with 0 before the first snapshot, and then with the number of each interval.
---@type table<string, fun(noise: planted.Noise, interval: integer, is_tracked: boolean)>
local noises = {}

function noises.garbage(noise)
  filled(noise, noise.container, noise.count)
end

-- Everything is replaced, and the number rises but for one dip.
function noises.churn(noise, interval)
  local count = interval == noise.at and noise.count // 2 or noise.count * (10 + interval) // 15
  update(noise, function()
    return filled(noise, noise.container, count)
  end)
end

-- The newest come in under new keys, and the oldest leave.
function noises.sliding_window(noise, interval)
  update(noise, function(window)
    window = window or {}
    local step = noise.count // 3
    local last = noise.count + interval * step
    for id = interval == 0 and 1 or last - step + 1, last do
      window[("%s#%06d"):format(noise.name:upper(), id - noise.count)] = nil
      window[("%s#%06d"):format(noise.name:upper(), id)] = shapes.items[noise.item].make(noise, id)
    end
    return window
  end)
end

function noises.cache_that_fills(noise, interval)
  if interval <= noise.at then
    update(noise, function(cache)
      local first, last = noise.count * (interval - 1) // noise.at + 1, noise.count * interval // noise.at
      return shapes.fill(noise, noise.container, cache, math.max(first, 1), last, noise.count)
    end)
  end
end

function noises.late_burst(noise, interval)
  if interval == noise.intervals then
    update(noise, function()
      return filled(noise, noise.container, noise.count)
    end)
  end
end

function noises.drop(noise, interval)
  update(noise, function(list)
    if interval == 0 then
      return filled(noise, noise.is_gradual and "list" or noise.container, noise.count)
    elseif not noise.is_gradual then
      return interval < noise.at and list
    end
    local first, last = turn(noise, interval, true)
    for index = first, last do
      list[index] = false
    end
    return list
  end)
end

-- Without stable ids, a queue that drains in every interval cannot be told from a leak beside a drop.
function noises.drained_queue(noise, interval, is_tracked)
  local is_gradual = noise.is_gradual and is_tracked
  update(noise, function(queues)
    if interval == 0 then
      return { pending = filled(noise, "list", noise.count), done = room_for(is_gradual and noise.count or 0) }
    end
    local first, last = turn(noise, interval, is_gradual)
    for index = first, last do
      queues.done[index], queues.pending[index] = queues.pending[index], false
    end
    return queues
  end)
end

-- The old path still reaches the objects.
function noises.shorter_path(noise, interval)
  local index_name = noise.name .. "_index"
  update(noise, function(deep)
    if interval == 0 then
      _G[index_name] = room_for(noise.count)
      return { zone = { level = { all = filled(noise, "list", noise.count) } } }
    end
    local first, last = turn(noise, interval, noise.is_gradual)
    table.move(deep.zone.level.all, first, last, first, _G[index_name])
    return deep
  end)
end

function noises.renamed_holder(noise, interval)
  update(noise, function(parent)
    if interval == 0 then
      return { current = filled(noise, noise.container, noise.count) }
    elseif interval == noise.at then
      parent.retired, parent.current = parent.current, nil
    end
    return parent
  end)
end

return noises
