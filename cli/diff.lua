-- lprof diff: shows what grew between two runs, and can fail a build on it.

local common = require "lprof.cli.common"
local filters = require "lprof.cli.filters"
local gate = require "lprof.cli.gate"
local lprof = require "lprof"
local views = require "lprof.cli.views"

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
    :description(
      "Show the functions and lines that grew and shrank between two profiles, even if the code has been edited. "
        .. "With several runs a side, tell a change from noise."
    )
    :epilog(
      "Examples:\n  lprof diff main.lprof branch.lprof --fail-over 5%\n"
        .. "  lprof diff main-*.lprof --vs branch-*.lprof --fail-over 10%\n"
        .. "  lprof diff main.lprof branch.lprof --function parse --fail-over 10%"
    )
  command
    :argument("files", "The older profile or snapshot and the newer one; with --vs, the older runs.")
    :argname("FILE")
    :args("+")
  command:option("--vs", "The newer runs."):argname("NEW"):args("+"):count("0-1"):overwrite(false)
  command
    :option("--fail-over", "Exit with status 1 if the total grew by more than this share, and by more than the noise.")
    :argname("PERCENT")
    :convert(parse_limit)
  views.declare(command)
  filters.declare_for_files(command)
  common.declare_outputs(command, "text, json, html, pprof or native")
end

---As in a report of leaks, memory outside Lua counts.
---@param snapshot lheap.Snapshot
---@return number
local function size_of(snapshot)
  local info = snapshot:info()
  return info.bytes + 0.0 + info.external_bytes
end

---@class lprof.cli.Side
---@field paths string[]
---@field results any[]

---@param options table
---@return lprof.cli.Side base
---@return lprof.cli.Side new
---@return boolean are_snapshots
local function load_sides(options)
  if not options.vs and #options.files ~= 2 then
    common.fail("diff takes two files, or several runs a side as BASE... --vs NEW...")
  end
  local base = { paths = options.vs and options.files or { options.files[1] }, results = {} }
  local new = { paths = options.vs or { options.files[2] }, results = {} }
  local are_snapshots
  for _, side in ipairs({ base, new }) do
    for index, path in ipairs(side.paths) do
      local result, is_snapshot = common.load(path)
      if are_snapshots == not is_snapshot then
        common.fail("cannot compare a profile with a heap snapshot")
      elseif is_snapshot and index > 1 then
        common.fail("diff takes one heap snapshot a side; `lprof leaks` takes a series")
      elseif options.fail_over and result:info().diff then
        common.fail("--fail-over cannot judge a file that is itself a difference")
      end
      side.results[index], are_snapshots = result, is_snapshot
    end
  end
  return base, new, are_snapshots
end

---@param options table
---@param base lheap.Snapshot
---@param new lheap.Snapshot
---@return lprof.cli.Change
local function compare_snapshots(options, base, new)
  common.refuse(options, { "tree", "find" }, "the growth between two snapshots")
  local render_options, filter = views.of(options, true), filters.of(options, true)
  base, new = filters.apply(base, filter), filters.apply(new, filter)
  render_options.base = base
  common.deliver(new, options, render_options)
  local before = size_of(base)
  return { metric = "bytes", base = before, amount = size_of(new) - before }
end

---Says that the filter left nothing. With --fail-over it ends the command, since such a gate would always pass.
---@param options table
---@param side lprof.cli.Side One in which no sample passes the filter.
---@param filter table
local function complain(options, side, filter)
  local first = side.results[1]
  local subject = #side.paths > 1 and side.paths[1] .. " and the other runs of its side" or side.paths[1]
  local complaint = filters.complaint(first, common.must(first.filter, first, filter), filter, subject)
  if complaint and options.fail_over then
    common.fail("--fail-over has nothing to judge: " .. complaint)
  elseif complaint then
    io.stderr:write("lprof: ", complaint, "\n")
  end
end

---@param options table
---@param base lprof.cli.Side
---@param new lprof.cli.Side
---@return lprof.cli.Change
local function compare_profiles(options, base, new)
  local render_options, filter = views.of(options, false), filters.of(options, false)
  local difference = common.must(lprof.compare, { base = base.results, new = new.results, edited = true })
  local shown = filter and common.must(difference.filter, difference, filter) or difference
  local info = shown:info()
  local usual = info.kind == "alloc" and "bytes" or "time"
  if filter and info.base then
    for index, total in ipairs({ info.base[usual], info.base[usual] + 0.0 + info.totals[usual] }) do
      if total <= 0 then
        complain(options, index == 1 and base or new, filter)
      end
    end
  end
  common.deliver(shown, options, render_options)
  local metric = options.metric or usual
  return {
    metric = metric,
    base = info.base and info.base[metric],
    amount = info.totals[metric],
    margin = info.margins and info.margins[metric],
    is_sampled = info.sample_bytes ~= 0,
  }
end

---@param options table
---@return integer? status
function diff.execute(options)
  -- With --callers, the gate judges that function, unless --function names another.
  if options.fail_over and options.callers then
    options["function"] = options["function"] or options.callers
  end
  local base, new, are_snapshots = load_sides(options)
  local change = are_snapshots and compare_snapshots(options, base.results[1], new.results[1])
    or compare_profiles(options, base, new)
  return options.fail_over and gate.judge(change, options.fail_over, options["function"]) or 0
end

return diff
