-- lprof report: shows, merges and converts saved files.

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
  command:option("--label", "Show only the samples with this label."):argname("KEY=VALUE"):count("*")
  command:option("--frame", "Show only this frame."):argname("N"):convert(common.whole_number("--frame", 1))
  common.declare_outputs(command, "text, html, json, folded, pprof, cpuprofile, heapprofile, heapsnapshot or native")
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

---@param words string[]
---@return table<string, string>?
local function parse_labels(words)
  local labels = {}
  for _, word in ipairs(words) do
    local key, value = word:match("^([^=]+)=(.*)$")
    labels[key or common.fail(("--label takes KEY=VALUE, not '%s'"):format(word))] = value
  end
  return next(labels) and labels or nil
end

---@param options table
function report.execute(options)
  local result, is_snapshot = load_all(options.files)
  options.label = parse_labels(options.label)
  local render_options = common.render_options(options, is_snapshot)
  if options.owner or options.frame or options.label then
    result = common.must(result.filter, result, { owner = options.owner, frame = options.frame, label = options.label })
  end
  common.deliver(result, options, render_options)
end

return report
