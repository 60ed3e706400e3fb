-- lprof diff: shows what grew between two runs, and can fail a build on it.

local common = require "lprof.cli.common"
local filters = require "lprof.cli.filters"

local diff = { name = "diff" }

---@param word string
---@return number? percent
---@return string? problem
local function parse_limit(word)
  local percent = tonumber((word:gsub("%%%s*$", "")))
  if percent and percent >= 0 then
    return percent
  end
  return nil, ("--fail-over takes a percentage such as 5%%, not '%s'"):format(word)
end

---@param parser table
function diff.declare(parser)
  local command = parser
    :command("diff")
    :summary("Show what grew between two runs; gate CI on it.")
    :description("Show the functions and lines that grew between two profiles, even if the code has been edited.")
    :epilog("Example:\n  lprof diff main.lprof branch.lprof --fail-over 5%")
  command:argument("base", "The older profile or snapshot, in the native format."):argname("BASE")
  command:argument("new", "The newer one."):argname("NEW")
  command
    :option("--fail-over", "Exit with status 1 if the total grew by more than this share of BASE's.")
    :argname("PERCENT")
    :convert(parse_limit)
  common.declare_views(command)
  filters.declare_for_files(command)
  common.declare_outputs(command, "text, json, html, pprof or native")
end

-- Lua 5.5 keeps the bytes of some long strings outside its count. With them, every version gates alike.
---@param snapshot lheap.Snapshot
---@return integer
local function bytes_with_strings(snapshot)
  local info = snapshot:info()
  for _, class in ipairs(info.external_bytes > 0 and snapshot:classes() or {}) do
    if class.name == "string" then
      return info.bytes + class.external
    end
  end
  return info.bytes
end

---@param options table
---@return string metric
---@return number before
---@return number after
local function compare(options)
  local base, base_is_snapshot = common.load(options.base)
  local new, is_snapshot = common.load(options.new)
  if base_is_snapshot ~= is_snapshot then
    common.fail("cannot compare a profile with a heap snapshot")
  end
  if options.fail_over and (base:info().diff or new:info().diff) then
    common.fail("--fail-over cannot judge a file that is itself a difference")
  end
  local render_options = common.render_options(options, is_snapshot)
  local filter = filters.of(options, is_snapshot)
  base = filters.apply(base, filter, options.base, options.fail_over ~= nil)
  new = filters.apply(new, filter, options.new, options.fail_over ~= nil)
  if is_snapshot then
    render_options.base = base
    common.deliver(new, options, render_options)
    return "bytes", bytes_with_strings(base), bytes_with_strings(new)
  end
  common.deliver(common.must(new.diff, new, base, { edited = true }), options, render_options)
  local metric = options.metric or new:info().kind == "alloc" and "bytes" or "time"
  return metric, base:info().totals[metric], new:info().totals[metric]
end

---@param options table
---@return integer? status
function diff.execute(options)
  local metric, before, after = compare(options)
  if not options.fail_over then
    return 0
  end
  local failed = after - before > before * options.fail_over / 100
  local change = before > 0 and ("%+.1f%%"):format(100 * (after - before) / before) or "up from nothing"
  local verdict = "\n%s: %s went from %.10g to %.10g (%s); the limit is +%g%%\n"
  io.stderr:write(
    verdict:format(
      failed and "Failed" or "Passed",
      metric,
      before,
      after,
      after == before and "no change" or change,
      options.fail_over
    )
  )
  return failed and 1 or 0
end

return diff
