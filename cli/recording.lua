-- The options of the commands that record: run, exec and attach.

local common = require "lprof.cli.common"
local filters = require "lprof.cli.filters"
local launch = require "lprof.launch"
local views = require "lprof.cli.views"

local recording = {}

recording.TIME_MODES_HELP = "cpu (the default) counts time spent computing; wall counts waiting too"

---The spellings of the options that take a value.
---@type table<string, boolean>
local takes_value = { ["-n"] = true }
for name in ("limit paths find metric by sort callers labels label zone focus ignore function"):gmatch("%S+") do
  takes_value["--" .. name] = true
end

---@type table<string, { argname: string, converter: fun(flag: string, least: integer): function }>
local QUANTITIES = {
  count = { argname = "N", converter = common.whole_number },
  size = { argname = "SIZE", converter = common.size },
  time = { argname = "TIME", converter = common.duration },
}

---@param command table
---@param spellings string
---@param argname string
---@param description string
---@return table
local function option(command, spellings, argname, description)
  for spelling in spellings:gmatch("%S+") do
    takes_value[spelling] = true
  end
  return command:option(spellings, description):argname(argname)
end

---Declares the flags of the library's settings.
---@param command table
---@param wanted? table<string, boolean> by name; all of them if nil
function recording.declare_settings(command, wanted)
  for _, setting in ipairs(launch.settings) do
    local flag = "--" .. setting.name:gsub("_", "-")
    local spellings = setting.name == "interval" and "-i " .. flag or flag
    local kind = (not wanted or wanted[setting.name]) and setting.kind
    if kind == "switch" then
      command:flag(flag, setting.help)
    elseif kind == "choice" then
      option(command, spellings, setting.name:upper(), setting.help):choices(setting.choices)
    elseif kind then
      local quantity = QUANTITIES[kind]
      option(command, spellings, quantity.argname, setting.help):convert(quantity.converter(flag, setting.least))
    end
  end
end

---@param command table
---@param texts { modes: string, title: string }
---@param settings? table<string, boolean> as for declare_settings
function recording.declare(command, texts, settings)
  option(command, "-m --mode", "MODE", texts.modes):choices({ "cpu", "wall", "alloc", "heap" })
  option(command, "-o --output", "FILE", "Save the result. " .. common.FORMATS_HELP):count("*")
  option(command, "--title", "TEXT", ("Name the result. The default is %s."):format(texts.title))
  recording.declare_settings(command, settings)
  views.declare(command)
  filters.declare(command)
  command:flag("-q --quiet", "Print no summary.")
end

---Ends our options at the first word that is none, so that the program's own reach it untouched.
---@param words string[]
function recording.end_options(words)
  local index = 2
  while words[index] and words[index] ~= "--" and words[index]:find("^%-.") do
    local word = words[index]
    index = index + ((takes_value[word] or takes_value[word:gsub("^%-q+", "-")]) and 2 or 1)
  end
  if words[index] and words[index] ~= "--" then
    table.insert(words, index, "--")
  end
end

---@param options table parsed from the command line
---@return string
function recording.mode_of(options)
  if options.suspended and (options.mode or "wall") ~= "wall" then
    common.fail(("--suspended measures waiting, so it needs --mode wall, not %s"):format(options.mode))
  end
  return options.mode or options.suspended and "wall" or "cpu"
end

---@param options table parsed from the command line
---@return boolean
function recording.wants_trace(options)
  for _, path in ipairs(options.output) do
    if path:lower():find("%.trace$") then
      return true
    end
  end
  return false
end

---The options of the mode's `start` or `snapshot`. Ends the command if one is for another mode.
---@param options table parsed from the command line
---@param mode string
---@return table
function recording.settings_of(options, mode)
  local settings = { clock = mode == "wall" and mode or nil }
  for _, setting in ipairs(launch.settings) do
    common.refuse(options, setting.modes[mode] and {} or { setting.name }, "--mode " .. mode)
    local is_implied = setting.name == "timeline" and setting.modes[mode] and recording.wants_trace(options)
    settings[setting.name] = is_implied or options[setting.name]
  end
  return settings
end

return recording
