-- Reads from outside one of a command's processes, whose Lua no agent can reach.

local outside = require "lprof.outside"
local target = require "lprof.cli.target"

---@class lprof.cli.SeenState: lprof.outside.State
---@field taken number When its snapshot was.
---@field age number How long before the end that was.
---@field last_bytes integer Lua's count when it was last seen open.
---@field is_above boolean Its snapshot is the one that --above asks for, and so stays.

---@class lprof.cli.Onlooker
---@field process integer
---@field subject lprof.outside.Subject
---@field mode string
---@field settings table
---@field began number
---@field from_launch boolean The process's cpu time so far is in no other result.
---@field saw_state_without_agent? boolean The supervisor sets this: no agent made the first state that it found.
---@field is_copy boolean It is a forked child, with its parent's program.
---@field may_be_passing boolean It is a copy so young that it may only be on its way to another program.
---@field lua? table What its files have, once they have a Lua.
---@field is_sampled? boolean
---@field next_look number
---@field next_snapshot number
---@field snapshots table<string, lprof.cli.SeenState> The latest of each state, by its address.
local Onlooker = {}
Onlooker.__index = Onlooker

---The name of a child that lprof has forked to write results. It has a copy of its parent's states.
Onlooker.WRITER = "lprof-writer"

-- For allocations, sampling only finds out whether there are states.
local SLOW_SAMPLING = { interval = 0.01 }

-- Between snapshots the process runs so many times as long as one took, unless a heap grows by this factor.
local REST_AFTER_A_SNAPSHOT, NOTABLE_GROWTH, SHORTEST_REST = 10, 1.5, 0.01

local LIFE_OF_A_PASSING_COPY = 0.2

-- While a process has no Lua, the time between looks grows with its age, up to this.
local LONGEST_REST = 0.2

---@param process integer
---@param mode string
---@param settings table
---@param from_launch boolean
---@return lprof.cli.Onlooker?
---@return string? cause
function Onlooker.new(process, mode, settings, from_launch)
  local subject, _, cause = outside.open(process)
  local onlooker = { process = process, subject = subject, mode = mode, settings = settings, snapshots = {} }
  onlooker.began, onlooker.next_look, onlooker.from_launch = outside.now(), 0, from_launch
  onlooker.is_copy, onlooker.next_snapshot = subject and subject:is_copy(), 0
  onlooker.may_be_passing = onlooker.is_copy
  return subject and setmetatable(onlooker, Onlooker), cause
end

---@return boolean
function Onlooker:is_snapshot_due()
  local is_rested, is_due = outside.now() >= self.next_snapshot, false
  if is_rested then
    self.subject:search(0)
  end
  for _, state in ipairs(self.subject:states()) do
    local latest = self.snapshots[state.address]
    if latest and latest.is_above then
      latest.last_bytes = state.bytes
    elseif state.bytes > (self.settings.above or math.huge) and not (latest and latest.bytes == state.bytes) then
      is_due = true
    elseif state.bytes > 0 and latest then
      latest.last_bytes = state.bytes
      is_due = is_due or is_rested and state.bytes ~= latest.bytes or state.bytes > NOTABLE_GROWTH * latest.bytes
    else
      is_due = is_due or state.bytes > 0 and is_rested
    end
  end
  return is_due
end

---Nothing shows from outside that a state is about to close, so the latest snapshot stands for its end.
function Onlooker:take_snapshots()
  local began = outside.now()
  self.subject:search()
  for _, state in ipairs(self.subject:snapshots({ strings = self.settings.strings }) or {}) do
    ---@cast state lprof.cli.SeenState
    local info, latest = state.result:info(), self.snapshots[state.address]
    state.is_above = info.gc_bytes > (self.settings.above or math.huge)
    local is_better = not latest or not latest.is_above and (state.is_above or info.bytes == info.gc_bytes)
    local kept, dropped = is_better and state or latest, not is_better and state or latest
    state.taken, kept.bytes, kept.last_bytes = began, info.gc_bytes, info.gc_bytes
    self.snapshots[state.address] = kept
    if dropped then
      dropped.result:close()
    end
  end
  self.next_snapshot = outside.now() + REST_AFTER_A_SNAPSHOT * (outside.now() - began)
end

function Onlooker:find_lua()
  self.lua = self.subject:find_lua()
  self.is_sampled = self.lua and self.mode ~= "heap" and select(2, target.explain(self.lua))
  if self.is_sampled then
    local wanted = self.mode == "alloc" and SLOW_SAMPLING or self.settings
    self.subject:record({
      interval = wanted.interval,
      depth = wanted.depth,
      clock = wanted.clock,
      from_launch = self.from_launch,
    })
  end
end

---Does what is due besides sampling. A process may load its Lua at any time.
---@param spool lprof.cli.Spool
function Onlooker:look(spool)
  local now = outside.now()
  if now < self.next_look or self.subject:name() == Onlooker.WRITER then
    return
  end
  self.may_be_passing = self.is_copy and now - self.began < LIFE_OF_A_PASSING_COPY
  if not self.lua then
    self:find_lua()
  elseif self.mode == "heap" and not self.may_be_passing and self:is_snapshot_due() then
    -- An agent says that it is there before the state is made, which may have been during this look.
    if not spool:has_agent(self.process) then
      self:take_snapshots()
    end
  end
  local rest = self.lua and SHORTEST_REST or math.min((now - self.began) / 8, LONGEST_REST)
  self.next_look = outside.now() + rest
end

---Whether any sample was in Lua code. A child that is only on its way to exec has its parent's stack, but stays
---in the C function that forked it.
---@param states lprof.cli.SeenState[]
---@return boolean
local function has_run_lua(states)
  for _, state in ipairs(states) do
    for _, row in ipairs(state.result:functions()) do
      if row.kind == "lua" and row.self > 0 then
        return true
      end
    end
  end
  return false
end

---Ends the reading.
---@return lprof.cli.SeenState[] states With no `result` where the mode is not to be had from outside.
function Onlooker:finish()
  local states = {}
  if self.mode == "alloc" then
    states = self.subject:states()
  elseif self.is_sampled then
    self.subject:settle()
    states = self.subject:profiles(self.settings.clock or "cpu") or {}
    states = (not self.may_be_passing or has_run_lua(states)) and states or {}
  end
  for _, state in pairs(self.snapshots) do
    states[#states + 1], state.age = state, outside.now() - state.taken
  end
  table.sort(states, function(a, b)
    return a.number < b.number
  end)
  self.subject:close()
  return states
end

return Onlooker
