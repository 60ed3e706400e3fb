-- The options that narrow a profile to some of its samples.

local common = require "lprof.cli.common"

local filters = {}

---@param command table
function filters.declare(command)
  command
    :option("--focus", "Show only the stacks with a function whose name or file has this text. May be repeated.")
    :argname("TEXT")
    :count("*")
  command:option("--ignore", "Leave such stacks out. May be repeated."):argname("TEXT"):count("*")
  command
    :option("--function", "Show only the stacks with the function of this name, or at FILE:LINE.")
    :argname("NAME")
    :overwrite(false)
  command:option("--label", "Show only the samples with this label. May be repeated."):argname("KEY=VALUE"):count("*")
  command:option("--zone", "Show only the samples inside this zone. May be repeated."):argname("NAME"):count("*")
end

---Declares those too that only saved profiles have.
---@param command table
function filters.declare_for_files(command)
  filters.declare(command)
  command:option("--owner", "Show only what belongs to this owner."):argname("NAME")
  command:mutex(
    command:flag("--suspended", "Show only the time of suspended coroutines."):target("only_suspended"),
    command:flag("--running", "Leave out the time of suspended coroutines.")
  )
end

---@param words string[]
---@return table<string, string>?
local function parse_labels(words)
  local labels = {}
  for _, word in ipairs(words) do
    local key, value = word:match("^([^=]*)=(.*)$")
    if not key then
      common.fail(("--label takes KEY=VALUE, not '%s'"):format(word))
    elseif (labels[key] or value) ~= value then
      common.fail(("--label gives '%s' two values, but a sample has only one"):format(key))
    end
    labels[key] = value
  end
  return next(labels) and labels or nil
end

-- As many as the library takes.
local MOST_REPEATS = 16

local REPEATED = { "focus", "ignore", "zone" }

---@param options table parsed from the command line
---@param is_snapshot boolean
---@return table? filter The options of `filter`, if any were given.
function filters.of(options, is_snapshot)
  local filter = { label = parse_labels(options.label), frame = options.frame }
  for _, name in ipairs(REPEATED) do
    filter[name] = options[name][1] and options[name]
    for index, text in ipairs(options[name]) do
      if index > MOST_REPEATS then
        common.fail(("--%s may be given at most %d times"):format(name, MOST_REPEATS))
      elseif text == "" and name ~= "zone" then
        common.fail(("--%s takes some text"):format(name))
      end
    end
  end
  filter.suspended = options.only_suspended
  if is_snapshot then
    common.refuse(filter, { "label", "frame", "suspended", table.unpack(REPEATED) }, "a heap snapshot")
    common.refuse(options, { "running", "function" }, "a heap snapshot")
  elseif options.running then
    filter.suspended = false
  end
  filter.owner, filter.name = options.owner, options["function"]
  return next(filter) and filter or nil
end

-- The command gives these labels itself; all others are the program's.
local OWN_LABELS = { process = true, state = true, ["(process)"] = true, ["(state)"] = true }

---Whether a filter or the view is of the program's labels or zones, which cannot be read from outside.
---@param options table parsed from the command line
---@return boolean
function filters.need_labels(options)
  for key in pairs(parse_labels(options.label) or {}) do
    if not OWN_LABELS[key] then
      return true
    end
  end
  return (options.zones or options.zone[1] or options.labels and not OWN_LABELS[options.labels]) and true or false
end

local CHOICES = 20

---Names a filter that left nothing, and shows the labels and zones that it could have asked for.
---@param result any
---@param part any
---@param filter? table
---@param subject? string The file's name.
---@return string? complaint Nil if there are samples, or if the filter is only of an owner, a frame or running time.
function filters.complaint(result, part, filter, subject)
  local may_be_mistaken = filter
    and (filter.label or filter.zone or filter.suspended or filter.focus or filter.ignore or filter.name)
  if not filter or not may_be_mistaken or part:functions({ limit = 1 })[1] then
    return nil
  end
  local words, tables = {}, {}
  local function show(view, key)
    local text = common.must(result.render, result, "text", { view = view, key = key, limit = CHOICES })
    tables[#tables + 1] = text:match("\n(\n.*)\n$")
  end
  for key, value in pairs(filter.label or {}) do
    words[#words + 1] = ("--label %s=%s"):format(key, value)
    show("labels", key)
  end
  for _, name in ipairs(REPEATED) do
    for _, text in ipairs(filter[name] or {}) do
      words[#words + 1] = ("--%s %s"):format(name, text)
    end
  end
  if filter.zone then
    show("zones")
  end
  words[#words + 1] = filter.name and "--function " .. filter.name
  words[#words + 1] = filter.owner and "--owner " .. filter.owner
  words[#words + 1] = filter.frame and "--frame " .. filter.frame
  if filter.suspended ~= nil then
    words[#words + 1] = filter.suspended and "--suspended" or "--running"
  end
  local line = ("no sample passes %s%s"):format(table.concat(words, " "), subject and " in " .. subject or "")
  if filter.suspended and result:info().suspended == 0 then
    return line .. ": it has no suspended time, which `lprof run --suspended` records"
  end
  return table.concat({ line, table.unpack(tables) }, "\n")
end

---@param result any A profile or a snapshot.
---@param filter? table
---@return any part
function filters.apply(result, filter)
  local part = filter and common.must(result.filter, result, filter) or result
  local complaint = filters.complaint(result, part, filter)
  if complaint then
    io.stderr:write("lprof: ", complaint, "\n")
  end
  return part
end

return filters
