-- lprof.auto: profiles the program that loads it, as the LPROF variable says. Whatever goes wrong is
-- reported on standard error, and the program runs on.

local wanted = os.getenv("LPROF") or ""
if not wanted:find("%S") then
  return
end

-- LUA_INIT reaches every version of Lua, and others have to meet this refusal before any syntax of 5.3.
local supported, launch = pcall(require "lprof.loader", "launch")
if not supported then
  io.stderr:write("lprof: not profiling: ", tostring(launch), "\n")
  return
end

local quantities = require "lprof.cli.quantities"

---@alias lprof.auto.Reader { read: fun(text: string): any, expected: string }

---@param choices table<string, any>
---@param expected string
---@return lprof.auto.Reader
local function one_of(choices, expected)
  return {
    expected = expected,
    read = function(text)
      return choices[text:lower()]
    end,
  }
end

---@param text string
---@return integer?
local function whole_number(text)
  return math.tointeger(tonumber(text))
end

---@param text string
---@return string?
local function pattern(text)
  return text ~= "" and not text:gsub("%%[pnth%%]", ""):find("%%") and text or nil
end

---@param text string
---@return string?
local function trigger(text)
  return not text:gsub("%%%%", ""):find("%%[nt]") and not text:find("/$") and pattern(text) or nil
end

---@param text string
---@return string?
local function signal(text)
  local name = text:upper():gsub("^SIG", "")
  return (name == "USR1" or name == "USR2" or name == "HUP") and name or nil
end

local MODE = one_of({ cpu = "cpu", wall = "wall", alloc = "alloc", heap = "heap" }, "cpu, wall, alloc or heap")
local SWITCH = one_of({ ["true"] = true, ["1"] = true, ["false"] = false, ["0"] = false }, "true or false")
local TIME = { read = quantities.seconds, expected = quantities.SECONDS_LOOK_LIKE }
local COUNT = { read = whole_number, expected = "a whole number" }

---@type table<string, lprof.auto.Reader>
local SETTINGS = {
  mode = MODE,
  output = { read = pattern, expected = "a path, in which %p, %n, %t, %h and %% are filled in" },
  every = TIME,
  signal = { read = signal, expected = "USR1, USR2 or HUP" },
  trigger = { read = trigger, expected = "a file's path, in which %p, %h and %% are filled in" },
  keep = COUNT,
  sigterm = SWITCH,
  dormant = SWITCH,
  duration = TIME,
  title = { read = tostring, expected = "text" },
}

local READERS_BY_KIND = {
  switch = SWITCH,
  count = COUNT,
  time = TIME,
}

---@param least integer
---@return lprof.auto.Reader
local function size_from(least)
  return {
    expected = quantities.BYTES_LOOK_LIKE,
    read = function(text)
      return quantities.bytes(text, least)
    end,
  }
end

for _, setting in ipairs(launch.settings) do
  local choices = {}
  for _, choice in ipairs(setting.choices) do
    choices[choice] = choice
  end
  SETTINGS[setting.name] = setting.kind == "size" and size_from(setting.least)
    or READERS_BY_KIND[setting.kind]
    or one_of(choices, table.concat(setting.choices, " or "))
end

---@param text string
---@return table<string, any>
local function parse(text)
  local settings = {}
  for item in text:gmatch("[^,%s][^,]*") do
    local name, value = item:match("^(.-)%s*=%s*(.-)%s*$")
    if not name then
      value = item:match("^(.-)%s*$")
      name = MODE.read(value) and "mode" or value
      value = name == "mode" and value or nil
    end
    name = name:lower():gsub("%-", "_")
    local reader = SETTINGS[name] or error(("unknown setting '%s'"):format(name), 0)
    value = value or reader == SWITCH and "true" or error(("%s takes %s"):format(name, reader.expected), 0)
    settings[name] = reader.read(value)
    if settings[name] == nil then
      error(("%s takes %s, not '%s'"):format(name, reader.expected, value), 0)
    end
  end
  return settings
end

---@param schedule table<string, any>
---@param mode string
local function check_dormancy(schedule, mode)
  if schedule.dormant and mode == "heap" then
    error("dormant does not apply to mode heap, whose snapshots already wait for a trigger", 0)
  elseif schedule.dormant and not (schedule.signal or schedule.trigger) then
    error("dormant needs a signal or a trigger to wake it", 0)
  elseif schedule.duration and not schedule.dormant then
    error("duration applies only with dormant", 0)
  end
end

local function start()
  -- The variable is set, so only its copy can fail.
  local text = launch.variable("LPROF") or error("not enough memory", 0)
  local options, schedule = parse(text), {}
  local mode = options.mode or options.suspended and "wall" or "cpu"
  for _, name in ipairs({ "output", "every", "signal", "trigger", "keep", "sigterm", "dormant", "duration" }) do
    schedule[name], options[name] = options[name], nil
  end
  for _, setting in ipairs(launch.settings) do
    if options[setting.name] ~= nil and not setting.modes[mode] then
      error(("%s does not apply to mode %s"):format(setting.name, mode), 0)
    end
  end
  check_dormancy(schedule, mode)
  local repeats = schedule.every or schedule.signal or schedule.trigger or options.above
  schedule.output = schedule.output or (repeats and "%s-%%p-%%n.lprof" or "%s-%%p.lprof"):format(mode)
  if schedule.trigger == schedule.output then
    error("trigger and output must be different files", 0)
  end
  if mode ~= "heap" and schedule.output:lower():find("%.trace$") then
    options.timeline = true
  end
  options.mode, options.clock = nil, mode == "wall" and mode or nil
  options.title = options.title or arg and type(arg[0]) == "string" and arg[0] or nil
  local started, problem = launch.watch(options, schedule, mode)
  if not started then
    error(problem, 0)
  end
end

local started, problem = pcall(start)
if not started then
  io.stderr:write("lprof: not profiling: LPROF: ", (tostring(problem):gsub("^.-auto%.lua:%d+: ", "")), "\n")
end
