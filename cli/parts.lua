-- Makes one report of the results of several states and processes.

local common = require "lprof.cli.common"
local filters = require "lprof.cli.filters"
local launch = require "lprof.launch"
local outside = require "lprof.outside"
local views = require "lprof.cli.views"

local parts = {}

---@class lprof.cli.Part
---@field result any A profile or a snapshot.
---@field process string
---@field state? string

-- The lighter values of a label become (other), so that a state for each request makes no huge profile.
local MOST_VALUES = 100

---@param list lprof.cli.Part[]
---@param key "process"|"state"
---@param weights table<lprof.cli.Part, number>
local function limit_values(list, key, weights)
  local sums, values = {}, {}
  for _, part in ipairs(list) do
    values[#values + 1] = not sums[part[key]] and part[key] or nil
    sums[part[key]] = (sums[part[key]] or 0) + weights[part]
  end
  table.sort(values, function(a, b)
    return sums[a] > sums[b]
  end)
  for index = MOST_VALUES + 1, #values do
    sums[values[index]] = nil
  end
  for _, part in ipairs(list) do
    part[key] = sums[part[key]] and part[key] or "(other)"
  end
end

---Parts that have no `state` are numbered in their order.
---@param list lprof.cli.Part[]
---@param title string
---@param warnings string[]
---@param is_heap boolean
---@return any result
---@return string? problem
function parts.combine(list, title, warnings, is_heap)
  local kept, weights = {}, {}
  for _, part in ipairs(list) do
    local info = part.result:info()
    weights[part] = is_heap and info.bytes or info.totals.time or info.totals.bytes
    kept[#kept + 1] = (weights[part] > 0 or not is_heap and part.result:zones({ limit = 1 })[1]) and part or nil
    part.state = part.state or tostring(#kept)
  end
  kept[1] = kept[1] or list[1]
  limit_values(kept, "process", weights)
  limit_values(kept, "state", weights)
  local result, problem = outside.combine(kept, title, warnings, is_heap)
  if not result then
    return nil, problem
  end
  for _, part in ipairs(list) do
    if part.result ~= result then
      part.result:close()
    end
  end
  return result
end

---Saves the outputs, and prints the summary and their names.
---@param result any
---@param options table parsed from the command line
---@param summary? table its options; nil for none
---@param stream file*
---@return boolean saved
function parts.deliver(result, options, summary, stream)
  local lines, saved = {}, true
  for _, path in ipairs(options.output) do
    local written, problem = result:save(path)
    lines[#lines + 1] = written and ("Wrote %s\n"):format(path) or nil
    saved = written and saved or false
    io.stderr:write(written and "" or ("lprof: cannot write %s\n"):format(problem))
  end
  if not summary then
    common.warn_if_mute(result, options)
    return saved
  end
  summary.width, summary.color = launch.terminal(stream == io.stdout and 1 or 2)
  local filter = filters.of(options, false)
  local shown, problem, text = result, nil, nil
  if filter then
    shown, problem = result:filter(filter)
  end
  if shown then
    text, problem = shown:render("text", summary)
  end
  if not text then
    io.stderr:write(("lprof: cannot make the summary: %s\n"):format(problem), table.concat(lines))
    return false
  end
  local complaint = filters.complaint(result, shown, filter)
  text = text .. (complaint and ("\nlprof: %s\n"):format(complaint) or "")
  text = text .. (lines[1] and "\n" or "") .. table.concat(lines)
  if stream == io.stdout then
    common.print(text)
  else
    stream:write("\n", text)
  end
  return saved
end

---Ends the command now if the outputs or the summary's options would fail at the end.
---@param options table parsed from the command line
---@param mode string
---@return table? summary
function parts.prepare(options, mode)
  common.must(outside.check_outputs, { output = options.output }, mode)
  local summary = views.of(options, mode == "heap")
  filters.of(options, mode == "heap")
  local metrics = mode == "alloc" and { "bytes", "count", "live_bytes", "live_count", "peak_bytes" }
    or { "time", "samples" }
  if summary.metric and not (" %s "):format(table.concat(metrics, " ")):find(" " .. summary.metric .. " ", 1, true) then
    common.fail(("--metric takes %s, not '%s'"):format(table.concat(metrics, " or "), summary.metric))
  end
  return not options.quiet and summary or nil
end

return parts
