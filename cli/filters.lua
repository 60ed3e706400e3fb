-- The options that narrow a profile to some of its samples.

local common = require "lprof.cli.common"

local filters = {}

---@param command table
function filters.declare(command)
  command:option("--label", "Show only the samples with this label. May be repeated."):argname("KEY=VALUE"):count("*")
  command:option("--zone", "Show only the samples inside this zone."):argname("NAME")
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

---@param options table parsed from the command line
---@param is_snapshot boolean
---@return table? filter The options of `filter`, if any were given.
function filters.of(options, is_snapshot)
  local filter = { label = parse_labels(options.label), zone = options.zone, frame = options.frame }
  filter.suspended, filter.running = options.only_suspended, options.running
  common.refuse(filter, is_snapshot and { "label", "zone", "frame", "suspended", "running" } or {}, "a heap snapshot")
  if options.running then
    filter.suspended, filter.running = false, nil
  end
  filter.owner = options.owner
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
  return (options.zones or options.zone or options.labels and not OWN_LABELS[options.labels]) and true or false
end

---@param result any A profile or a snapshot.
---@param filter? table
---@return any part
function filters.apply(result, filter)
  local part = filter and common.must(result.filter, result, filter) or result
  if filter and (filter.label or filter.zone) and not part:functions({ limit = 1 })[1] then
    io.stderr:write("lprof: no sample passes the filter; --labels KEY and --zones list what there is\n")
  end
  return part
end

return filters
