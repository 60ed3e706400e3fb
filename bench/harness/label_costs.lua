-- What a label and a zone cost, in empty Lua calls. The loop's own time is taken off both.

local figures = require "bench.harness.figures"
local label_probes = require "label_probes"
local lprof = require "lprof"
local probes = require "probes"

local TURNS, PAIRS_PER_TURN = 10000, 5
local USES = TURNS * PAIRS_PER_TURN * 2
local TARGETS = { idle = 2, recording = 5 }

---@alias bench.Loop fun(turns: integer)

---@param pair string Two uses of what is measured.
---@param library table Has `label` and `zone`.
---@return bench.Loop? loop None if this Lua lacks the syntax.
local function compile(pair, library)
  local source = "local label, zone, empty = ... return function(turns) local label, zone, empty = label, zone, empty "
    .. ("for _ = 1, turns do %s end end"):format(pair:rep(PAIRS_PER_TURN, " "))
  local chunk = load(source, "=loop")
  return chunk and chunk(library.label, library.zone, function() end)
end

local BARE = assert(compile("", label_probes))
local CALLS = assert(compile("empty() empty()", label_probes))

---@alias bench.Subject { name: string, loop: bench.Loop, floor?: bench.Loop }

---@type bench.Subject[]
local SUBJECTS = {}
for _, subject in ipairs({
  { "label", "label('route', '/a') label('route', '/b')" },
  { "zone <close>", "do local _ <close> = zone('a') end do local _ <close> = zone('b') end" },
  { "zone:close()", "zone('a'):close() zone('b'):close()" },
}) do
  local loop = compile(subject[2], lprof)
  SUBJECTS[#SUBJECTS + 1] = loop and { name = subject[1], loop = loop, floor = compile(subject[2], label_probes) }
end
for _, subject in ipairs({ { "label from C", label_probes.set_labels }, { "zone from C", label_probes.pass_zones } }) do
  -- The empty loop is there because its time is taken off.
  local function loop(turns)
    BARE(turns)
    subject[2](turns * PAIRS_PER_TURN)
  end
  SUBJECTS[#SUBJECTS + 1] = { name = subject[1], loop = loop }
end

---@param loop bench.Loop
---@return number seconds
local function time(loop)
  loop(TURNS // 10)
  local began = probes.now()
  loop(TURNS)
  return probes.now() - began
end

---Puts the loop between two of empty calls, which cancels a steady drift in speed.
---@param loop bench.Loop
---@return number
local function in_empty_calls(loop)
  local before, measured, after, bare = time(CALLS), time(loop), time(CALLS), time(BARE)
  return (measured - bare) / ((before + after) / 2 - bare)
end

---@param loop bench.Loop
---@return number bytes For each use.
local function garbage_of(loop)
  collectgarbage("stop")
  loop(1)
  local before = collectgarbage("count")
  loop(TURNS)
  local bytes = (collectgarbage("count") - before) * 1024
  collectgarbage("restart")
  return bytes / USES
end

---@param subject bench.Subject
---@return table<string, number>
local function measure(subject)
  local found = { ["empty C functions"] = subject.floor and in_empty_calls(subject.floor) }
  found.idle = in_empty_calls(subject.loop)
  local garbage = garbage_of(subject.loop)
  local recording = assert(lprof.start())
  found.recording = in_empty_calls(subject.loop)
  found["garbage, bytes"] = math.max(garbage, garbage_of(subject.loop))
  assert(recording:stop()):close()
  lprof.label("route", nil)
  return found
end

---@param rounds integer
return function(rounds)
  print(("labels: the cost of one use in empty Lua calls, median of %d rounds"):format(rounds))
  for _, subject in ipairs(SUBJECTS) do
    local rows = {
      { name = "empty C functions" },
      { name = "idle", at_most = TARGETS.idle },
      { name = "recording", at_most = TARGETS.recording },
      { name = "garbage, bytes", at_most = 0 },
    }
    figures.report(subject.name, rows, rounds, function()
      return measure(subject)
    end)
  end
end
