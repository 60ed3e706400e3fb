-- Reads from outside one of a command's processes, whose Lua no agent can reach.

local outside = require "lprof.outside"
local target = require "lprof.cli.target"

---@class lprof.cli.Onlooker
---@field process integer
---@field subject lprof.outside.Subject
---@field mode string
---@field settings table
---@field began number
---@field lua? table What its files have, once they have a Lua.
---@field is_sampled? boolean
---@field next_look number
---@field snapshots table<string, lprof.outside.State> The latest of each state, by its address.
local Onlooker = {}
Onlooker.__index = Onlooker

---The name of a child that lprof has forked to write results. It has a copy of its parent's states.
Onlooker.WRITER = "lprof-writer"

-- For allocations, sampling only finds out whether there are states.
local SLOW_SAMPLING = { interval = 0.01 }

-- Between snapshots the process runs so many times as long as one took.
local REST_AFTER_A_SNAPSHOT, SHORTEST_REST = 10, 0.01

-- While it has no Lua, the rests grow with its age, up to this.
local LONGEST_REST = 0.2

---@param process integer
---@param mode string
---@param settings table
---@return lprof.cli.Onlooker?
---@return string? cause
function Onlooker.new(process, mode, settings)
  local subject, _, cause = outside.open(process)
  local onlooker = { process = process, subject = subject, mode = mode, settings = settings, snapshots = {} }
  onlooker.began, onlooker.next_look = outside.now(), 0
  return subject and setmetatable(onlooker, Onlooker), cause
end

---Nothing shows from outside that a state is about to close, so the latest snapshot stands for its end.
function Onlooker:take_snapshots()
  local changed = false
  self.subject:search(0)
  for _, state in ipairs(self.subject:states()) do
    local latest = self.snapshots[state.address]
    changed = changed or state.bytes > 0 and (not latest or latest.bytes ~= state.bytes)
  end
  local searched = changed and self.subject:search()
  for _, state in ipairs(searched and self.subject:snapshots({ strings = self.settings.strings }) or {}) do
    local info, latest = state.result:info(), self.snapshots[state.address]
    local is_better = not latest or info.bytes == info.gc_bytes
    local dropped = not is_better and state or latest
    state.bytes, self.snapshots[state.address] = info.gc_bytes, is_better and state or latest
    if dropped then
      dropped.result:close()
    end
  end
end

function Onlooker:find_lua()
  self.lua = self.subject:find_lua()
  self.is_sampled = self.lua and self.mode ~= "heap" and select(2, target.explain(self.lua))
  if self.is_sampled then
    local wanted = self.mode == "alloc" and SLOW_SAMPLING or self.settings
    self.subject:record({ interval = wanted.interval, depth = wanted.depth, clock = wanted.clock, from_launch = true })
  end
end

---Does what is due besides sampling. A process may load its Lua at any time.
function Onlooker:look()
  local now = outside.now()
  if now < self.next_look or self.subject:name() == Onlooker.WRITER then
    return
  end
  local rest = math.min((now - self.began) / 8, LONGEST_REST)
  if not self.lua then
    self:find_lua()
  elseif self.mode == "heap" then
    self:take_snapshots()
    rest = math.max(REST_AFTER_A_SNAPSHOT * (outside.now() - now), SHORTEST_REST)
  end
  self.next_look = outside.now() + rest
end

---Ends the reading.
---@return lprof.outside.State[] states With no `result` where the mode is not to be had from outside.
function Onlooker:finish()
  local states = {}
  if self.mode == "alloc" then
    states = self.subject:states()
  elseif self.is_sampled then
    self.subject:settle()
    states = self.subject:profiles(self.settings.clock or "cpu") or {}
  end
  for _, state in pairs(self.snapshots) do
    states[#states + 1] = state
  end
  table.sort(states, function(a, b)
    return a.number < b.number
  end)
  self.subject:close()
  return states
end

return Onlooker
