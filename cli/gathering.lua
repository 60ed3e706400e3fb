-- Collects the results of a command that has ended, and says what is missing from them.

local launch = require "lprof.launch"
local outside = require "lprof.outside"
local target = require "lprof.cli.target"

local gathering = {}

local WAIT_FOR_STRAGGLERS, BETWEEN_LOOKS = 3, 0.02
local TOO_BRIEF_TO_SEE = 0.05

-- Each follows the name of a program.
local WARNINGS = {
  alloc = "has states that no agent could reach, as in a static Lua, so their allocations are missing. "
    .. "Compare snapshots instead (--mode heap), or link it with a shared Lua.",
  heap = "was read from outside, where its end cannot be caught. So its snapshot is from %s before the end, "
    .. "and its heap was last seen at %s. Use lprof attach -m heap to choose the moment.",
  above = "was read from outside, where its heap is checked only now and then, and cannot be collected. "
    .. "Link it with a shared Lua to catch the very moment that it passes the size.",
  never_above = "was never seen with a heap above the given size, though a brief peak can be missed from outside. "
    .. "Give a smaller size.",
  sites = "was read from outside, where --sample-bytes has no effect. Link it with a shared Lua to use it.",
  settings = "was read from outside, where --native, --timeline and --slow-frames have no effect. "
    .. "Link it with a shared Lua to use them.",
  suspended = "was read from outside, where --suspended has no effect and labels and zones cannot be seen. "
    .. "Use lprof run or lprof.auto, or link it with a shared Lua.",
  labels = "was read from outside, where its labels and zones cannot be seen. "
    .. "Use lprof run or lprof.auto, or link it with a shared Lua.",
  denied = "could not be read from outside, so any Lua in it is missing. Run lprof as root or with CAP_SYS_PTRACE.",
  no_room = "could not be read from outside, or not in full, for lack of address space, as under `ulimit -v`. "
    .. "Set only the soft limit (ulimit -S -v), or record from inside with lprof run or lprof.auto.",
  unseen = "has a Lua, but no state of it was seen. It may have run none, or only for a moment; "
    .. "if it is patched, build lprof from its sources.",
  missed = "made a state that could not be recorded, for lack of memory or because it has a second Lua library. "
    .. "Try lprof attach.",
  lost = "ended without saving its results, as after SIGKILL, a crash, a full disk or a lack of memory, "
    .. "so they are missing. Let it exit normally.",
  running = "was still running when the command ended, so its results are missing. "
    .. "Keep it in the foreground, or use lprof attach.",
}

---@param run lprof.cli.Run
---@param name string
---@param sentence string
function gathering.warn(run, name, sentence)
  local warning = target.plain(name) .. " " .. sentence
  run.warnings[#run.warnings + 1] = not run.has_warned[warning] and warning or nil
  run.has_warned[warning] = true
end

local warn = gathering.warn

---Children that the same Ctrl-C has reached may still be writing.
---@param run lprof.cli.Run
local function wait_for_stragglers(run)
  local deadline = outside.now() + WAIT_FOR_STRAGGLERS
  local running, unsaved
  repeat
    outside.poll()
    local processes = outside.processes()
    running, unsaved = {}, run.spool:marked("open")
    for _, process in ipairs(processes) do
      local id = run.spool:id_of(process)
      running[id] = unsaved[id]
    end
  until not next(running) or outside.now() > deadline or outside.sample({}, BETWEEN_LOOKS)
  for id, name in pairs(unsaved) do
    warn(run, name, running[id] and WARNINGS.running or WARNINGS.lost)
  end
end

---A process keeps the first name that we have for it, so that it makes one row.
---@param run lprof.cli.Run
---@param id string
---@param name string
---@return string
local function label_of(run, id, name)
  run.labels[id] = run.labels[id] or ("%s (%s)"):format(name, id:match("^%d+"))
  return run.labels[id]
end

---@param run lprof.cli.Run
---@param list lprof.cli.Part[]
---@return table<string, boolean> recorded By process, and by process and address.
local function add_inside_parts(run, list)
  local recorded = {}
  for _, file in ipairs(run.spool:results(run.process)) do
    local result, problem = require(run.mode == "heap" and "lheap" or "lprof").load(file.path)
    if result then
      list[#list + 1] = { result = result, process = label_of(run, file.id, result:info().title) }
      recorded[file.id], recorded[file.id .. file.address] = true, true
    else
      warn(run, "A result", ("could not be loaded, and is missing: %s."):format(problem))
    end
  end
  return recorded
end

---@param run lprof.cli.Run
---@param state lprof.cli.SeenState
---@return string?
local function caveat_of(run, state)
  local settings = run.settings
  if run.mode == "heap" then
    return state.is_above and WARNINGS.above
      or WARNINGS.heap:format(launch.spell(state.age, "time"), launch.spell(state.last_bytes, "bytes"))
  end
  return WARNINGS[run.mode]
    or settings.suspended and WARNINGS.suspended
    or run.needs_labels and WARNINGS.labels
    or (settings.native or settings.timeline or settings.slow_frames) and WARNINGS.settings
    or nil
end

---@param run lprof.cli.Run
---@param name string
---@param states lprof.cli.SeenState[]
local function warn_of_heap_settings(run, name, states)
  local is_above = false
  for _, state in ipairs(states) do
    is_above = is_above or state.is_above
  end
  if run.settings.above and not is_above then
    warn(run, name, WARNINGS.never_above)
  end
  if run.settings.sample_bytes then
    warn(run, name, WARNINGS.sites)
  end
end

---@param run lprof.cli.Run
---@param list lprof.cli.Part[]
---@param recorded table<string, boolean>
local function add_outside_parts(run, list, recorded)
  for _, seen in ipairs(run.seen) do
    local id, caveat, parts_before = run.spool:id_of(seen.process), nil, #list
    local reason, is_supported = target.explain(seen.lua)
    if not seen.states[1] and not recorded[id] then
      caveat = not is_supported and reason .. "."
        or seen.lacked_room and WARNINGS.no_room
        or run.mode == "alloc" and WARNINGS.alloc
        or WARNINGS.unseen
    end
    for _, state in ipairs(seen.states) do
      if not recorded[id .. state.address] then
        list[#list + 1] = state.result and { result = state.result, process = label_of(run, id, seen.name) }
        caveat = caveat or caveat_of(run, state)
      end
    end
    -- A forked copy with no results of its own would only repeat its parent's warning.
    if caveat and (not seen.is_copy or #list > parts_before) then
      warn(run, seen.name, caveat)
    end
    if seen.lacked_room and #list > parts_before then
      warn(run, seen.name, WARNINGS.no_room)
    end
    if run.mode == "heap" and #list > parts_before then
      warn_of_heap_settings(run, seen.name, seen.states)
    end
  end
end

---@param run lprof.cli.Run
---@return lprof.cli.Part[]
function gathering.gather(run)
  wait_for_stragglers(run)
  for _, name in pairs(run.spool:marked("missed")) do
    warn(run, name, WARNINGS.missed)
  end
  for process in pairs(run.unreadable) do
    if not run.spool:has_agent(process) then
      local remedy = run.mode == "wall" and " With a shared Lua, --timer monotonic records from inside." or ""
      warn(run, "A process of the command", WARNINGS.denied .. remedy)
    end
  end
  local list = {}
  add_outside_parts(run, list, add_inside_parts(run, list))
  return list
end

---@param run lprof.cli.Run
---@param title string
---@param outputs string[]
function gathering.explain_nothing(run, title, outputs)
  for _, warning in ipairs(run.warnings) do
    io.stderr:write("lprof: ", warning, "\n")
  end
  local is_brief = outside.now() - run.began < TOO_BRIEF_TO_SEE
  local reason = run.warnings[1] and "nothing was recorded"
    or next(run.spool:marked("agent")) and "its Lua ran too briefly for a sample"
    or "no Lua was found in it or its children" .. (is_brief and ", though it may have ended too soon to tell" or "")
  local unwritten = outputs[1] and ("; %s was not written"):format(table.concat(outputs, " and ")) or ""
  io.stderr:write(("lprof: no report on %s: %s%s\n"):format(title, reason, unwritten))
end

return gathering
