-- lprof leaks: says what grew between two snapshots, and what holds it.

local common = require "lprof.cli.common"

local leaks = { name = "leaks" }

---@param parser table
function leaks.declare(parser)
  local command = parser
    :command("leaks")
    :summary("Show what grew between two heap snapshots.")
    :description("Show what grew between two heap snapshots, and the path that holds it.")
    :epilog(
      'Take each snapshot with:  require("lheap").dump("before.lprof")\n'
        .. "or from outside:  lprof attach -m heap -o before.lprof PID"
    )
  command:argument("before", "The older snapshot, in the native format."):argname("BEFORE")
  command:argument("after", "The newer one."):argname("AFTER")
  common.declare_limit(command)
  common.declare_outputs(command, "text, html or json")
end

---@param path string
---@return lheap.Snapshot
local function load_snapshot(path)
  local result, is_snapshot = common.load(path)
  return is_snapshot and result or common.fail(path .. ": the file holds a profile, not a heap snapshot")
end

---@param options table
function leaks.execute(options)
  local before = load_snapshot(options.before)
  common.deliver(load_snapshot(options.after), options, { base = before, limit = options.limit })
end

return leaks
