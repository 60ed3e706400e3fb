-- lprof report: shows, merges and converts saved files.

local lheap = require "lheap"
local lprof = require "lprof"
local common = require "lprof.cli.common"

local report = { name = "report" }

---@param parser table
function report.declare(parser)
  local command = parser
    :command("report")
    :summary("Show or convert saved profiles and snapshots.")
    :description("Show a saved profile or snapshot, or convert it. Several profiles are added together.")
    :epilog("Examples:\n  lprof report app.lprof --lines\n  lprof report a.lprof b.lprof -o both.pb.gz")
  command:argument("files", "Files in the native format."):argname("FILE"):args("+")
  common.declare_views(command)
  command:option("--owner", "Show only what belongs to this owner."):argname("NAME")
  command:option("--frame", "Show only this frame."):argname("N"):convert(common.whole_number("--frame", 1))
  common.declare_outputs(command, "text, json, folded, pprof, cpuprofile, heapprofile, heapsnapshot or native")
end

-- The errno of a file that holds the other kind of result.
local EMEDIUMTYPE = 124

---@param result lprof.Profile|lheap.Snapshot
---@param options table
---@param is_snapshot boolean
local function deliver(result, options, is_snapshot)
  local render_options = common.render_options(options, is_snapshot)
  if options.owner or options.frame then
    result = common.must(result.filter, result, { owner = options.owner, frame = options.frame })
  end
  common.deliver(result, options, render_options)
end

---@param options table
function report.execute(options)
  local paths = options.files
  local profile, problem, errno = lprof.load(paths[1])
  if errno == EMEDIUMTYPE then
    if #paths > 1 then
      common.fail("heap snapshots cannot be added together; `lprof leaks` compares two")
    end
    return deliver(common.must(lheap.load, paths[1]), options, true)
  end
  profile = profile or common.fail(problem --[[@as string]])
  for index = 2, #paths do
    local sum <close> = profile
    local other <close> = common.must(lprof.load, paths[index])
    profile = common.must(sum.merge, sum, other)
  end
  deliver(profile, options, false)
end

return report
