-- lprof run: starts the interpreter afresh on the script, with a recording under way.

local common = require "lprof.cli.common"
local filters = require "lprof.cli.filters"
local launch = require "lprof.launch"
local recording = require "lprof.cli.recording"
local views = require "lprof.cli.views"

local run = { name = "run" }

local MODES_HELP = recording.TIME_MODES_HELP .. "; alloc counts allocations; heap takes a snapshot as the script ends."

---@param parser table
function run.declare(parser)
  local command = parser
    :command("run")
    :summary("Run a script, and show what is slow.")
    :description(
      "Run a script as the lua command would, and print what was slow on standard error. "
        .. "Options go before SCRIPT; all that follows it is the script's."
    )
    :epilog("Examples:\n  lprof run app.lua input.txt\n  lprof run --mode wall -o app.lprof app.lua")
  command:argument("script", "The script, or - for standard input."):argname("SCRIPT")
  command:argument("arguments", "The script's arguments."):argname("ARG"):args("*")

  command:flag("--follow", "Record the script's threads and child processes too, as exec does.")
  recording.declare(command, { modes = MODES_HELP, title = "the script's name" })
end

run.prepare = recording.end_options

---@param value any nil, a boolean, a number, a string or a table of those
---@return string source
local function serialize(value)
  if type(value) ~= "table" then
    -- Only ASCII reaches another process unchanged on every system.
    return (("%q"):format(value):gsub("[\128-\255]", function(byte)
      return "\\" .. byte:byte()
    end))
  end
  local fields = {}
  for key, item in pairs(value) do
    fields[#fields + 1] = ("[%q]=%s"):format(key, serialize(item))
  end
  return "{" .. table.concat(fields, ",") .. "}"
end

-- Runs in the new interpreter before the script, and removes itself from `arg`.
local PRELUDE = [[
local library, arguments = %s, %s
local first = -1
while arg[first - 1] do first = first - 1 end
arg[-1] = arg[first]
for index = first, -2 do arg[index] = nil end
for _, name in ipairs({ "lprof", "lheap", "lalloc" }) do
  package.preload[name] = package.loadlib(library, "luaopen_" .. name)
end
if arguments[4] then
  arguments[1].output = arguments[1].output .. tostring(coroutine.running()):match("%%S+$") .. "-0.lprof"
end
local begin = package.loadlib(library, "luaopen_lprof_launch")().begin
local returned, started, problem = pcall(begin, table.unpack(arguments, 1, 4))
if not (returned and started) then
  io.stderr:write("lprof: ", returned and problem or started, "\n")
  os.exit(2)
end
]]

---@param script string
---@return boolean
local function fails_to_load(script)
  local _, is_stream = launch.file_size(script)
  return script ~= "-" and not is_stream and not loadfile(common.lua_spellings[script] or script)
end

---The interpreter's command line.
---@param options table
---@param arg table<integer, string>
---@param begin? table the arguments of launch.begin; nil for no recording
---@return string[]
local function command_line(options, arg, begin)
  local first = 0
  while arg[first - 1] do
    first = first - 1
  end
  local words = { arg[first] }
  if begin then
    local library = package.searchpath("lprof", package.cpath)
    words = { arg[first], "-e", PRELUDE:format(serialize(library), serialize(begin)) }
  end
  if options.script:find("^%-.") then
    words[#words + 1] = "--"
  end
  words[#words + 1] = options.script
  return table.move(options.arguments, 1, #options.arguments, #words + 1, words)
end

---@param options table
---@param arg table<integer, string>
function run.execute(options, arg)
  if options.follow then
    common.need_other_processes("--follow")
  end
  local mode = recording.mode_of(options)
  local settings = recording.settings_of(options, mode)
  local summary = not options.quiet and views.of(options, mode == "heap") or nil
  local filter = filters.of(options, mode == "heap")
  if summary then
    summary.filter = filter
  end
  settings.title, settings.output = options.title or options.script, options.output
  -- A script that does not load is run without a recording. The interpreter then says what is wrong, and no empty
  -- profile replaces a good one.
  local begin = not fails_to_load(options.script) and { settings, summary, mode } or nil
  if begin and options.follow then
    require("lprof.cli.supervisor").run(options, settings.title, function(first_result)
      settings.output = first_result
      return command_line(options, arg, { settings, nil, mode, true })
    end)
  end
  common.must(launch.restart, table.unpack(command_line(options, arg, begin)))
end

return run
