-- lprof report: shows, merges and converts saved files.

local common = require "lprof.cli.common"
local filters = require "lprof.cli.filters"
local views = require "lprof.cli.views"

local report = { name = "report" }

---@param parser table
function report.declare(parser)
  local command = parser
    :command("report")
    :summary("Show or convert saved profiles and snapshots.")
    :description("Show a saved profile or snapshot, or convert it. Several profiles are added together.")
    :epilog(
      "Examples:\n  lprof report app.lprof --callers parse\n  lprof report heap.lprof --tree\n"
        .. "  lprof report a.lprof b.lprof -o both.pb.gz"
    )
  command:argument("files", "Files in the native format."):argname("FILE"):args("+")
  views.declare(command, true)
  filters.declare_for_files(command)
  command:option("--frame", "Show only this frame."):argname("N"):convert(common.whole_number("--frame", 1))
  common.declare_outputs(
    command,
    "text, html, json, folded, pprof, trace, cpuprofile, heapprofile, heapsnapshot or native"
  )
end

---@param paths string[]
---@return any result
---@return boolean is_snapshot
local function load_all(paths)
  local result, is_snapshot = common.load(paths[1])
  for index = 2, #paths do
    local sum = result
    local other, other_is_snapshot = common.load(paths[index])
    if is_snapshot or other_is_snapshot then
      common.fail("heap snapshots cannot be added together; `lprof leaks` compares two")
    end
    result = common.must(sum.merge, sum, other)
    sum:close()
    other:close()
  end
  return result, is_snapshot
end

---@param options table
function report.execute(options)
  local result, is_snapshot = load_all(options.files)
  local render_options = views.of(options, is_snapshot)
  common.deliver(filters.apply(result, filters.of(options, is_snapshot)), options, render_options)
end

return report
