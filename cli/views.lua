-- The options that shape a report.

local common = require "lprof.cli.common"

local views = {}

---@param command table
---@param has_ids? boolean Whether the user can know the ids of a snapshot's objects.
function views.declare(command, has_ids)
  local choices = {
    command:flag("--lines", "List the hottest lines."),
    command:flag("--tree", "Show the call tree, from callers down; for a snapshot, what keeps what alive."),
    command:flag("--inverted", "Show the call tree, from the hottest functions up."),
    command
      :option("--callers", "Show who calls a function, and what it calls. Takes FILE:LINE too.")
      :argname("NAME")
      :overwrite(false),
    command:flag("--frames", "Show frame times, and the slowest frames."),
    command:flag("--owners", "Show each owner's share."),
    command:option("--labels", "Show the share of each value of a label, such as route or process."):argname("KEY"),
    command:flag("--zones", "Show the count and the time of each zone."),
    command:flag("--types", "Show memory by Lua type."),
    command:flag("--classes", "For a snapshot: list the classes."),
    command:flag("--clusters", "For a snapshot: group like objects, and show what refers to them."),
    command:option("--paths", "For a snapshot: show what holds the largest objects of a class."):argname("CLASS"),
    command:option("--find", "For a snapshot: search its strings, keys, classes and functions."):argname("TEXT"),
  }
  if has_ids then
    choices[#choices + 1] = command
      :option("--object", "For a snapshot: show an object's fields and retainers.")
      :argname("ID")
      :convert(common.whole_number("--object", 1))
  end
  command:mutex(table.unpack(choices))
  command
    :option("--metric", "time or samples; for allocations bytes, count, live_bytes, live_count or peak_bytes.")
    :argname("M")
  command:option("--by", "Add amounts up by file, not by function."):choices({ "function", "file" })
  command
    :option("--sort", "Rank functions with all that they call, not by their own code.")
    :choices({ "self", "total" })
  common.declare_limit(command)
end

local PROFILE_VIEWS = { "lines", "inverted", "callers", "frames", "labels", "zones" }
local COMMON_VIEWS = { "tree", "types", "owners" }
local SNAPSHOT_VIEWS = { "classes", "clusters", "paths", "find", "object" }

---The options of `render`. Ends the command if one is for the other kind of result.
---@param options table parsed from the command line
---@param is_snapshot boolean
---@return table
function views.of(options, is_snapshot)
  if is_snapshot then
    common.refuse(options, { "metric", "by", "sort", table.unpack(PROFILE_VIEWS) }, "a heap snapshot")
  else
    common.refuse(options, SNAPSHOT_VIEWS, "a profile")
  end
  if options.find == "" then
    common.fail("--find takes some text")
  end
  local chosen = { limit = options.limit, metric = options.metric, by = options.by, sort = options.sort }
  chosen.key, chosen.name = options.labels, options.callers
  chosen.class, chosen.text, chosen.id = options.paths, options.find, options.object
  for _, names in ipairs { PROFILE_VIEWS, COMMON_VIEWS, SNAPSHOT_VIEWS } do
    for _, view in ipairs(names) do
      chosen.view = options[view] and view or chosen.view
    end
  end
  return chosen
end

return views
