-- Runs a command, and gathers the results of all its processes into one report.
--
-- A process whose Lua is a shared library records itself, through the preloaded agent. Any other that
-- has a Lua is read from outside.

local filters = require "lprof.cli.filters"
local gathering = require "lprof.cli.gathering"
local Onlooker = require "lprof.cli.onlooker"
local outside = require "lprof.outside"
local parts = require "lprof.cli.parts"
local recording = require "lprof.cli.recording"
local Spool = require "lprof.cli.spool"

local supervisor = {}

local BETWEEN_LOOKS = 0.005
local NOT_FOUND, NOT_EXECUTABLE, OUTPUT_LOST, ENOENT = 127, 126, 2, 2

---@class lprof.cli.Seen
---@field process integer
---@field name string
---@field lua table
---@field is_copy boolean
---@field lacked_room? boolean
---@field states? lprof.cli.SeenState[]

---@class lprof.cli.Run
---@field mode string
---@field settings table
---@field needs_labels boolean The summary is to show the program's own labels or zones.
---@field spool lprof.cli.Spool
---@field process integer The command's.
---@field onlookers table<integer, lprof.cli.Onlooker>
---@field unreadable table<integer, boolean>
---@field is_counted table<integer, boolean> By process: one of its programs has been recorded.
---@field seen lprof.cli.Seen[]
---@field began number
---@field warnings string[]
---@field has_warned table<string, boolean>
---@field labels table<string, string> By the ids of the spool.

---An agent's results replace the onlooker's, unless the agent belongs to a later program of the process.
---@param run lprof.cli.Run
---@param onlooker lprof.cli.Onlooker
local function retire(run, onlooker)
  local is_wanted = not run.spool:has_agent(onlooker.process)
    or onlooker.saw_state_without_agent and not onlooker.subject:exists()
  local seen =
    { process = onlooker.process, name = onlooker.subject:name(), lua = onlooker.lua, is_copy = onlooker.is_copy }
  seen.lacked_room = onlooker.subject:lacked_room()
  seen.states = onlooker:finish()
  run.seen[#run.seen + 1] = is_wanted and seen.lua and seen.name ~= Onlooker.WRITER and seen or nil
  run.is_counted[onlooker.process] = run.is_counted[onlooker.process] or seen.states[1] ~= nil
  run.onlookers[onlooker.process] = nil
end

---@param run lprof.cli.Run
---@param process integer
local function look_at(run, process)
  local onlooker = run.onlookers[process]
  local has_agent = run.spool:has_agent(process)
  run.is_counted[process] = run.is_counted[process] or has_agent
  if onlooker and (has_agent or not onlooker.subject:exists()) then
    retire(run, onlooker)
  elseif not onlooker and not has_agent and not run.unreadable[process] then
    local new, cause = Onlooker.new(process, run.mode, run.settings, not run.is_counted[process])
    run.onlookers[process], run.unreadable[process] = new, cause == "denied" or nil
  elseif onlooker then
    onlooker.saw_state_without_agent = onlooker.saw_state_without_agent or onlooker.subject:states()[1] ~= nil
  end
  if run.onlookers[process] then
    run.onlookers[process]:look(run.spool)
  end
end

---@param run lprof.cli.Run
local function watch_for_a_moment(run)
  local subjects = {}
  for _, process in ipairs(outside.processes()) do
    look_at(run, process)
  end
  for _, onlooker in pairs(run.onlookers) do
    if onlooker.subject:exists() then
      subjects[#subjects + 1] = onlooker.subject
    else
      retire(run, onlooker)
    end
  end
  outside.sample(subjects, BETWEEN_LOOKS)
end

---The agent's wall clock would cut the program's sleeps short, so it is used only for what needs it.
---@param spool lprof.cli.Spool
---@param settings table
---@param mode string
---@param needs_labels boolean
---@return string[]
local function variables_for(spool, settings, mode, needs_labels)
  local needs_agent = needs_labels or settings.suspended or settings.timer == "monotonic"
  needs_agent = needs_agent or settings.native or settings.timeline or settings.slow_frames
  return (mode ~= "wall" or needs_agent) and spool:variables(settings, mode) or {}
end

---@param run lprof.cli.Run
---@param options table
---@param summary? table
---@param title string
---@return boolean is_saved
local function report(run, options, summary, title)
  for _, onlooker in pairs(run.onlookers) do
    retire(run, onlooker)
  end
  local list, is_heap = gathering.gather(run), run.mode == "heap"
  if not list[1] then
    gathering.explain_nothing(run, title, options.output)
    return true
  end
  run.spool:remove()
  title = title .. (is_heap and list[2] and not options.title and (", %d states"):format(#list) or "")
  local result, problem = parts.combine(list, title, run.warnings, is_heap)
  return parts.deliver(result or error(problem, 0), options, summary, io.stderr)
end

---Runs the command to its end, and then ends alike.
---@param options table parsed from the command line
---@param title string
---@param make_words fun(first_result: string): string[] Gives the command; see Spool:first_result.
function supervisor.run(options, title, make_words)
  local mode = recording.mode_of(options)
  local settings, summary = recording.settings_of(options, mode), parts.prepare(options, mode)
  local spool = Spool.new()
  local needs_labels = filters.need_labels(options)
  local prepared, variables = pcall(variables_for, spool, settings, mode, needs_labels)
  local process, problem, errno
  if prepared then
    process, problem, errno = outside.start(make_words(spool:first_result()), variables, options.output)
  end
  if not process then
    spool:remove()
    io.stderr:write("lprof: ", tostring(problem or variables), "\n")
    os.exit(not prepared and OUTPUT_LOST or errno == ENOENT and NOT_FOUND or NOT_EXECUTABLE)
  end
  ---@type lprof.cli.Run
  local run = {
    mode = mode,
    settings = settings,
    needs_labels = needs_labels,
    spool = spool,
    process = process,
    onlookers = {},
    unreadable = {},
    is_counted = {},
    seen = {},
    warnings = {},
    has_warned = {},
    labels = {},
    began = outside.now(),
  }
  -- Whatever goes wrong here, the command is seen to its end.
  while not outside.poll() do
    local watched, failure = pcall(watch_for_a_moment, run)
    if not watched then
      gathering.warn(run, "lprof", ("failed while it read from outside, so results may be missing: %s"):format(failure))
      outside.sample({}, BETWEEN_LOOKS)
    end
  end
  local reported, is_saved = pcall(report, run, options, summary, title)
  spool:remove()
  io.stderr:write(reported and "" or ("lprof: %s\n"):format(is_saved))
  local is_lost = not (reported and is_saved)
  local status, signal = outside.poll()
  outside.end_alike(status == 0 and is_lost and OUTPUT_LOST or status --[[@as integer]], signal --[[@as integer]])
end

return supervisor
