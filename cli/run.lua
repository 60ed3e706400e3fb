-- lprof run: starts the interpreter afresh on the script, with a recording under way.

local common = require "lprof.cli.common"
local launch = require "lprof.launch"

local run = { name = "run" }

---The spellings of the options that take a value.
---@type table<string, boolean>
local takes_value = {}

local MODES_HELP = "cpu (the default) counts time spent computing; wall counts waiting too; "
  .. "alloc counts allocations; heap takes a snapshot as the script ends."

---@type table<string, { argname: string, converter: fun(flag: string, least: integer): function }>
local QUANTITIES = {
  count = { argname = "N", converter = common.whole_number },
  size = { argname = "SIZE", converter = common.size },
  time = { argname = "TIME", converter = common.duration },
}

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

  ---@param spellings string
  ---@param argname string
  ---@param description string
  ---@return table
  local function option(spellings, argname, description)
    for spelling in spellings:gmatch("%S+") do
      takes_value[spelling] = true
    end
    return command:option(spellings, description):argname(argname)
  end
  option("-m --mode", "MODE", MODES_HELP):choices({ "cpu", "wall", "alloc", "heap" })
  option("-o --output", "FILE", "Save the result. " .. common.FORMATS_HELP):count("*")
  option("--title", "TEXT", "Name the result. The default is the script's name.")
  for _, setting in ipairs(launch.settings) do
    local flag = "--" .. setting.name:gsub("_", "-")
    local spellings = setting.name == "interval" and "-i " .. flag or flag
    if setting.kind == "switch" then
      command:flag(flag, setting.help)
    elseif setting.kind == "choice" then
      option(spellings, setting.name:upper(), setting.help):choices(setting.choices)
    else
      local quantity = QUANTITIES[setting.kind]
      option(spellings, quantity.argname, setting.help):convert(quantity.converter(flag, setting.least))
    end
  end
  common.declare_views(command)
  for _, spelling in ipairs({ "-n", "--limit", "--paths", "--metric" }) do
    takes_value[spelling] = true
  end
  command:flag("-q --quiet", "Print no summary.")
end

---Ends our options at the script's name, so that the script's own reach it untouched.
---@param words string[]
function run.prepare(words)
  local index = 2
  while words[index] and words[index] ~= "--" and words[index]:find("^%-.") do
    local word = words[index]
    index = index + ((takes_value[word] or takes_value[word:gsub("^%-q+", "-")]) and 2 or 1)
  end
  if words[index] and words[index] ~= "--" then
    table.insert(words, index, "--")
  end
end

---@param value any nil, a boolean, a number, a string or a table of those
---@return string source
local function serialize(value)
  if type(value) ~= "table" then
    return ("%q"):format(value)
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
local begin = package.loadlib(library, "luaopen_lprof_launch")().begin
local returned, started, problem = pcall(begin, table.unpack(arguments, 1, 3))
if not (returned and started) then
  io.stderr:write("lprof: ", returned and problem or started, "\n")
  os.exit(2)
end
]]

---@param options table
---@param mode string
---@return table
local function settings_of(options, mode)
  local settings = { title = options.title or options.script, output = options.output }
  settings.clock = mode == "wall" and mode or nil
  for _, setting in ipairs(launch.settings) do
    common.refuse(options, setting.modes[mode] and {} or { setting.name }, "--mode " .. mode)
    settings[setting.name] = options[setting.name]
  end
  return settings
end

---@param script string
---@return boolean
local function fails_to_load(script)
  local _, is_stream = launch.file_size(script)
  return script ~= "-" and not is_stream and not loadfile(script)
end

---@param options table
---@param arg table<integer, string>
function run.execute(options, arg)
  local mode = options.mode or "cpu"
  local settings = settings_of(options, mode)
  local summary = not options.quiet and common.render_options(options, mode == "heap") or nil
  local library = package.searchpath("lprof", package.cpath)
  local first = 0
  while arg[first - 1] do
    first = first - 1
  end
  local words = { arg[first], "-e", PRELUDE:format(serialize(library), serialize({ settings, summary, mode })) }
  -- The interpreter says what is wrong, and no empty profile replaces a good one.
  if fails_to_load(options.script) then
    words = { arg[first] }
  end
  if options.script:find("^%-.") then
    words[#words + 1] = "--"
  end
  words[#words + 1] = options.script
  table.move(options.arguments, 1, #options.arguments, #words + 1, words)
  common.must(launch.restart, table.unpack(words))
end

return run
