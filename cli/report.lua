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
  command:option("--metric", "What to measure: time (the default) or samples."):argname("M")
  common.declare_outputs(command, "text, json, folded, cpuprofile, pprof, heapsnapshot or native")
end

-- The errno of a file that holds the other kind of result.
local EMEDIUMTYPE = 124

---@param options table
function report.execute(options)
  local paths = options.files
  local profile, problem, errno = lprof.load(paths[1])
  if errno == EMEDIUMTYPE then
    if #paths > 1 then
      common.fail("heap snapshots cannot be added together; `lprof leaks` compares two")
    end
    return common.deliver(common.must(lheap.load, paths[1]), options, common.render_options(options, true))
  end
  profile = profile or common.fail(problem --[[@as string]])
  for index = 2, #paths do
    local sum <close> = profile
    local other <close> = common.must(lprof.load, paths[index])
    profile = common.must(sum.merge, sum, other)
  end
  common.deliver(profile, options, common.render_options(options, false))
end

return report
