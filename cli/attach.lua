-- lprof attach: samples a running process, or takes a snapshot of its heap, from outside.

local common = require "lprof.cli.common"
local filters = require "lprof.cli.filters"
local launch = require "lprof.launch"
local outside = require "lprof.outside"
local parts = require "lprof.cli.parts"
local recording = require "lprof.cli.recording"
local target = require "lprof.cli.target"

local attach = { name = "attach" }

local MODES_HELP = recording.TIME_MODES_HELP .. "; heap takes a snapshot."

local BETWEEN_LOOKS, BETWEEN_SEARCHES = 0.002, 0.2

local IDLE = {
  cpu = "No sample found the process computing in Lua. Use --mode wall to see where it waits.",
  wall = "No sample found the process in Lua, so it is idle or in its own code. Try while it has work.",
}

local NO_ROOM = "lprof ran short of memory, so states or samples may be missing. Raise its limit (ulimit -v)."

---@param parser table
function attach.declare(parser)
  local command = parser
    :command("attach")
    :summary("Profile a running process, or take a snapshot of its heap.")
    :description(
      "Read a running program from outside, with no change to it. Sampling never stops it, and goes on until "
        .. "Ctrl-C, the duration or the program's end. A snapshot pauses it only while its memory is copied. "
        .. "The program's own labels, zones and frames cannot be seen from outside."
    )
    :epilog("Examples:\n  lprof attach -d 10s 1234\n  lprof attach -m heap -o before.lprof 1234")
  command
    :option("-d --duration", "Sample, or wait for --above, for so long.")
    :argname("TIME")
    :convert(common.duration("--duration"))
  target.declare(command, true)
  local texts = { modes = MODES_HELP, title = "the process's name" }
  recording.declare(command, texts, { interval = true, depth = true, strings = true, above = true })
  command:flag("--suspended"):hidden(true)
end

---@param watched lprof.cli.Target
---@param settings table
---@param duration number
---@return lprof.outside.State[]
local function sample(watched, settings, duration)
  local subject = watched.subject
  common.must(subject.record, subject, settings)
  outside.catch_interrupts()
  local began = outside.now()
  repeat
    local elapsed = outside.now() - began
    common.show_progress(("Sampling %s for %d s so far; Ctrl-C ends it."):format(watched.called, elapsed // 1))
  until elapsed >= duration or outside.sample({ subject }, math.min(duration - elapsed, 0.1)) or not subject:exists()
  common.show_progress()
  subject:settle()
  return target.check(watched.called, subject:profiles(settings.clock or "cpu"))
end

---@param watched lprof.cli.Target
---@param only? integer a state's number
---@return integer bytes
local function largest_heap(watched, only)
  local largest = 0
  for _, state in ipairs(watched.subject:states()) do
    largest = (not only or only == state.number) and math.max(largest, state.bytes) or largest
  end
  return largest
end

---Ends the command unless a heap passes the size.
---@param watched lprof.cli.Target
---@param options table
local function wait_until_above(watched, options)
  local subject, size = watched.subject, launch.spell(options.above, "bytes")
  local deadline, next_search, highest = outside.now() + (options.duration or math.huge), 0, 0
  outside.catch_interrupts()
  repeat
    local bytes = largest_heap(watched, options.state)
    highest = math.max(highest, bytes)
    if bytes <= options.above and outside.now() >= next_search then
      subject:search(0)
      common.show_progress(
        ("Waiting for a heap of %s; it has %s. Ctrl-C ends it."):format(size, launch.spell(bytes, "bytes"))
      )
      next_search = outside.now() + BETWEEN_SEARCHES
    end
  until bytes > options.above or outside.now() >= deadline or outside.sample({}, BETWEEN_LOOKS) or not subject:exists()
  common.show_progress()
  if highest <= options.above then
    local problem = "no snapshot: the heap of %s was never seen above %s; its largest size was %s"
    common.fail(problem:format(watched.called, size, launch.spell(highest, "bytes")))
  end
  launch.die_of_interrupts()
end

---@param watched lprof.cli.Target
---@param options table
---@return lprof.outside.State[]
local function take_snapshots(watched, options)
  if options.above then
    wait_until_above(watched, options)
  end
  local states =
    target.check(watched.called, watched.subject:snapshots({ strings = options.strings, state = options.state }))
  return states[1] and states or common.fail(watched.called .. " has closed its Lua state; try while it runs a script")
end

---@param list lprof.cli.Part[]
---@return boolean
local function is_idle(list)
  for _, part in ipairs(list) do
    if part.result:info().samples > 0 then
      return false
    end
  end
  return true
end

---@param options table
---@return integer status
function attach.execute(options)
  local mode = options.mode or options.core and "heap" or "cpu"
  if mode == "alloc" then
    common.fail(
      "allocations cannot be seen from outside; compare two snapshots (-m heap), or use `lprof exec -m alloc`"
    )
  end
  local unseen = options.suspended and "suspended time"
    or filters.need_labels(options) and "a program's own labels and zones"
    or recording.wants_trace(options) and "the timeline for a trace"
  if unseen then
    common.fail(unseen .. " cannot be recorded from outside; use `lprof run`, `lprof exec` or lprof.auto")
  end
  local of_other_modes = mode ~= "heap" and { "core", "state" } or options.above and {} or { "duration" }
  common.refuse(options, of_other_modes, "--mode " .. mode)
  common.refuse(options, options.core and { "above" } or {}, "a core file")
  local settings, summary = recording.settings_of(options, mode), parts.prepare(options, mode)
  local watched = target.open(options, mode ~= "heap" and 1 or nil)
  local list = {}
  local states = mode == "heap" and take_snapshots(watched, options)
    or sample(watched, settings, options.duration or math.huge)
  for index, state in ipairs(states) do
    list[index] = { result = state.result, process = watched.title, state = tostring(state.number) }
  end
  local title = options.title or watched.title .. (mode == "heap" and list[2] and (", %d states"):format(#list) or "")
  watched.subject:use_files()
  local warnings = { mode ~= "heap" and is_idle(list) and IDLE[mode] or nil }
  warnings[#warnings + 1] = watched.subject:lacked_room() and NO_ROOM or nil
  local result = common.must(parts.combine, list, title, warnings, mode == "heap")
  return parts.deliver(result, options, summary, io.stdout) and 0 or 2
end

return attach
