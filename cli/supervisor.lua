-- Runs a command, and gathers the results of all its processes into one report.
--
-- A process whose Lua is a shared library records itself, through the preloaded agent. Any other that
-- has a Lua is read from outside.

local Onlooker = require "lprof.cli.onlooker"
local outside = require "lprof.outside"
local parts = require "lprof.cli.parts"
local recording = require "lprof.cli.recording"
local Spool = require "lprof.cli.spool"
local target = require "lprof.cli.target"

local supervisor = {}

local BETWEEN_LOOKS = 0.005
local WAIT_FOR_STRAGGLERS = 3
local NOT_FOUND, NOT_EXECUTABLE, OUTPUT_LOST, ENOENT = 127, 126, 2, 2

-- Each follows the name of a program.
local WARNINGS = {
  alloc = "has a Lua that no agent could reach, such as a static one, so its allocations are not to be had. "
    .. "Compare snapshots instead (--mode heap), or link it with a shared Lua.",
  heap = "was read from outside, so its snapshot is the last of those taken while it ran, and includes garbage. "
    .. "Use lprof attach -m heap to choose the moment.",
  settings = "was read from outside, where --native, --timeline and --slow-frames have no effect. "
    .. "Link it with a shared Lua to use them.",
  denied = "could not be read from outside, so any Lua in it is missing. Run lprof as root or with CAP_SYS_PTRACE.",
  missed = "has a Lua, but no state of it was seen. It may have run none, or only for a moment; "
    .. "if it is patched, build lprof from its sources.",
  lost = "ended without saving its results, as after SIGKILL or a crash, so they are missing. Let it exit normally.",
  running = "was still running when the command ended, so its results are missing. "
    .. "Keep it in the foreground, or use lprof attach.",
}

---@class lprof.cli.Run
---@field mode string
---@field settings table
---@field spool lprof.cli.Spool
---@field process integer The command's.
---@field onlookers table<integer, lprof.cli.Onlooker>
---@field unreadable table<integer, boolean>
---@field seen { process: integer, name: string, lua: table, states: lprof.outside.State[] }[] From outside.
---@field warnings string[]
---@field has_warned table<string, boolean>
---@field labels table<integer, string> By process.

---@param run lprof.cli.Run
---@param name string
---@param sentence string
local function warn(run, name, sentence)
  local warning = target.plain(name) .. " " .. sentence
  run.warnings[#run.warnings + 1] = not run.has_warned[warning] and warning or nil
  run.has_warned[warning] = true
end

---@param run lprof.cli.Run
---@param onlooker lprof.cli.Onlooker
---@param is_wanted boolean
local function retire(run, onlooker, is_wanted)
  local seen = { process = onlooker.process, name = onlooker.subject:name(), lua = onlooker.lua }
  seen.states = onlooker:finish()
  run.seen[#run.seen + 1] = is_wanted and seen.lua and seen.name ~= Onlooker.WRITER and seen or nil
  run.onlookers[onlooker.process] = nil
end

---@param run lprof.cli.Run
---@param process integer
local function look_at(run, process)
  local onlooker = run.onlookers[process]
  local has_agent = run.spool:mark(process, "agent")
  if onlooker and (has_agent or not onlooker.subject:exists()) then
    retire(run, onlooker, not has_agent)
  elseif not onlooker and not has_agent and not run.unreadable[process] then
    local new, cause = Onlooker.new(process, run.mode, run.settings)
    run.onlookers[process], run.unreadable[process] = new, cause == "denied" or nil
  end
  if run.onlookers[process] then
    run.onlookers[process]:look()
  end
end

---@param run lprof.cli.Run
local function watch_for_a_moment(run)
  local subjects = {}
  for _, process in ipairs(outside.processes()) do
    look_at(run, process)
  end
  for process, onlooker in pairs(run.onlookers) do
    if onlooker.subject:exists() then
      subjects[#subjects + 1] = onlooker.subject
    else
      retire(run, onlooker, not run.spool:mark(process, "agent"))
    end
  end
  outside.sample(subjects, BETWEEN_LOOKS)
end

---Children that the same Ctrl-C has reached may still be writing.
---@param run lprof.cli.Run
local function wait_for_stragglers(run)
  local deadline = outside.now() + WAIT_FOR_STRAGGLERS
  local running
  repeat
    outside.poll()
    running = {}
    for _, process in ipairs(outside.processes()) do
      running[process] = run.spool:mark(process, "open")
    end
  until not next(running) or outside.now() > deadline or outside.sample({}, BETWEEN_LOOKS)
  for _, process in ipairs(run.spool:marked("open")) do
    warn(run, run.spool:mark(process, "open") or "A process", running[process] and WARNINGS.running or WARNINGS.lost)
  end
end

---A process keeps the first name that we have for it, so that it makes one row.
---@param run lprof.cli.Run
---@param process integer
---@param name string
---@return string
local function label_of(run, process, name)
  run.labels[process] = run.labels[process] or ("%s (%d)"):format(name, process)
  return run.labels[process]
end

---@param run lprof.cli.Run
---@param list lprof.cli.Part[]
---@return table<string, boolean> recorded By process, and by process and address.
local function add_inside_parts(run, list)
  local recorded = {}
  for _, file in ipairs(run.spool:results(run.process)) do
    local result = require(run.mode == "heap" and "lheap" or "lprof").load(file.path)
    list[#list + 1] = result and { result = result, process = label_of(run, file.process, result:info().title) }
    recorded[file.process], recorded[file.process .. file.address] = true, true
  end
  return recorded
end

---@param run lprof.cli.Run
---@param list lprof.cli.Part[]
---@param recorded table<string, boolean>
local function add_outside_parts(run, list, recorded)
  local settings = run.settings
  local caveat = WARNINGS[run.mode]
    or (settings.native or settings.timeline or settings.slow_frames) and WARNINGS.settings
  for _, seen in ipairs(run.seen) do
    local reason, is_supported = target.explain(seen.lua)
    if not seen.states[1] and not recorded[seen.process] then
      warn(run, seen.name, is_supported and (run.mode == "alloc" and caveat or WARNINGS.missed) or reason .. ".")
    end
    for _, state in ipairs(seen.states) do
      if not recorded[seen.process .. state.address] then
        list[#list + 1] = state.result and { result = state.result, process = label_of(run, seen.process, seen.name) }
        if caveat then
          warn(run, seen.name, caveat)
        end
      end
    end
  end
end

---@param run lprof.cli.Run
---@return lprof.cli.Part[]
local function gather(run)
  for process, onlooker in pairs(run.onlookers) do
    retire(run, onlooker, not run.spool:mark(process, "agent"))
  end
  wait_for_stragglers(run)
  for process in pairs(run.unreadable) do
    if not run.spool:mark(process, "agent") then
      warn(run, "A process of the command", WARNINGS.denied)
    end
  end
  local list = {}
  add_outside_parts(run, list, add_inside_parts(run, list))
  return list
end

---@param run lprof.cli.Run
---@param title string
---@param has_agents boolean
local function explain_nothing(run, title, has_agents)
  for _, warning in ipairs(run.warnings) do
    io.stderr:write("lprof: ", warning, "\n")
  end
  local reason = run.warnings[1] and "nothing was recorded"
    or has_agents and "its Lua ran too briefly for a sample"
    or "no Lua was found in it or its children"
  io.stderr:write(("lprof: no report on %s: %s\n"):format(title, reason))
end

---Runs the command to its end, and then ends alike.
---@param options table parsed from the command line
---@param title string
---@param make_words fun(first_result: string): string[] Gives the command; see Spool:first_result.
function supervisor.run(options, title, make_words)
  local mode = options.mode or "cpu"
  local settings, summary = recording.settings_of(options, mode), parts.prepare(options, mode)
  local spool = Spool.new()
  local prepared, variables = pcall(spool.variables, spool, settings, mode)
  local process, problem, errno = nil, variables, nil
  if prepared then
    process, problem, errno = outside.start(make_words(spool:first_result()), variables)
  end
  if not process then
    spool:remove()
    io.stderr:write("lprof: ", tostring(problem), "\n")
    os.exit(not prepared and OUTPUT_LOST or errno == ENOENT and NOT_FOUND or NOT_EXECUTABLE)
  end
  ---@type lprof.cli.Run
  local run = {
    mode = mode,
    settings = settings,
    spool = spool,
    process = process,
    onlookers = {},
    unreadable = {},
    seen = {},
    warnings = {},
    has_warned = {},
    labels = {},
  }
  -- Whatever goes wrong here, the command is seen to its end.
  while not outside.poll() do
    local watched, failure = pcall(watch_for_a_moment, run)
    if not watched then
      warn(run, "lprof", ("failed while it read from outside, so results may be missing: %s"):format(failure))
      outside.sample({}, BETWEEN_LOOKS)
    end
  end
  local list, has_agents = gather(run), spool:marked("agent")[1] ~= nil
  spool:remove()
  local is_lost = false
  if list[1] then
    title = title .. (mode == "heap" and list[2] and not options.title and (", %d states"):format(#list) or "")
    is_lost = not parts.deliver(parts.combine(list, title, run.warnings, mode == "heap"), options, summary, io.stderr)
  else
    explain_nothing(run, title, has_agents)
  end
  local status, signal = outside.poll()
  outside.end_alike(status == 0 and is_lost and OUTPUT_LOST or status --[[@as integer]], signal --[[@as integer]])
end

return supervisor
