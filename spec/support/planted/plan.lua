-- Turns a seed into the plan of a program: plain data, the same in every run and on every version of Lua.

local Random = require "spec.support.planted.random"
local noises = require "spec.support.planted.noise"
local shapes = require "spec.support.planted.shapes"

local plan = {}

-- This bounds the short strings of one leak, which the measuring of its size relies on.
local MOST_ITEMS = 4000
local NAMES = { "audit", "backlog", "cursors", "digests", "events", "frames", "grants", "history", "inbox", "jobs" }
local CLASSES = { "Session", "Packet", "Enemy", "Toast", "Order", "Widget", "Timer", "Query", "Sprite", "Ticket" }

---@class planted.Leak: planted.Kind
---@field container string
---@field holder? string
---@field shared_list? string In place of a holder.
---@field totals integer[] How many items there are at each snapshot.

---@class planted.Plan
---@field seed integer
---@field intervals integer
---@field is_tracked boolean
---@field leaks planted.Leak[]
---@field noises planted.Noise[]

---@param random planted.Random
---@param number integer
---@return table
local function choose_kind(random, number)
  return {
    name = NAMES[number],
    class = CLASSES[number],
    item = random:key_of(shapes.items),
    length = random:between(40, 400),
    container = random:key_of(shapes.containers),
    holder = random:key_of(shapes.holders),
  }
end

---@param kind planted.Leak|planted.Noise
---@param bytes integer
---@return integer
local function count_for(kind, bytes)
  local item = shapes.items[kind.item]
  local each = item.bytes + (item.has_text and kind.length or 0) + (item.external or 0)
  local count = bytes // (each + shapes.containers[kind.container].bytes)
  return (kind.item == "number" and kind.container == "list") and count or math.min(count, MOST_ITEMS)
end

---@param random planted.Random
---@param number integer
---@param intervals integer
---@param shared_list? string
---@return planted.Leak
local function choose_leak(random, number, intervals, shared_list)
  local leak = choose_kind(random, number)
  if shared_list then
    -- A shared list's own growth is no one class's. These items are so large that its share is under the 5%.
    leak.item, leak.length, leak.container = "instance", random:between(600, 800), "list"
    leak.holder, leak.shared_list = nil, shared_list
  elseif leak.item == "number" and random:one_in(2) then
    leak.container = "list"
  end
  local count = count_for(leak, random:between(100, 500) * 1000)
  leak.totals = { random:one_in(3) and 0 or count * random:between(1, 25) // 100 }
  for interval = 1, intervals do
    leak.totals[interval + 1] = leak.totals[interval] + count * random:between(60, 120) // 100 // intervals
  end
  return leak
end

---@param random planted.Random
---@param number integer
---@param made planted.Plan
---@return planted.Noise
local function choose_noise(random, number, made)
  local noise = choose_kind(random, number)
  noise.noise, noise.is_gradual = random:key_of(noises), random:one_in(2)
  noise.intervals, noise.at = made.intervals, random:between(1, made.intervals - 1)
  -- A look-alike of a leak is what can hide it, or take the blame.
  if random:one_in(2) then
    local leak = made.leaks[random:between(1, #made.leaks)]
    noise.item, noise.class, noise.length = leak.item, leak.class, leak.length
  end
  -- Numbers are not objects, so nothing could show that they moved.
  if noise.item == "number" and (noise.noise == "drained_queue" or noise.noise == "shorter_path") then
    noise.item = "record"
  end
  noise.count = count_for(noise, random:between(50, 700) * 1000)
  return noise
end

---@param seed integer
---@return planted.Plan
function plan.make(seed)
  local random = Random.new(seed)
  local made = { seed = seed, intervals = random:between(3, 5), is_tracked = random:one_in(2), leaks = {}, noises = {} }
  local shared_list = random:one_in(5) and random:key_of(shapes.shared_lists) or nil
  for number = 1, random:between(1, 3) do
    made.leaks[number] = choose_leak(random, number, made.intervals, not random:one_in(4) and shared_list or nil)
  end
  for number = 1, random:between(2, 5) do
    made.noises[number] = choose_noise(random, #made.leaks + number, made)
  end
  return made
end

return plan
