-- lprof leaks: says what grew between two snapshots, and what holds it.

local lheap = require "lheap"
local common = require "lprof.cli.common"

local leaks = { name = "leaks" }

---@param parser table
function leaks.declare(parser)
  local command = parser
    :command("leaks")
    :summary("Show what grew between two heap snapshots.")
    :description("Show what grew between two heap snapshots, and the path that holds it.")
    :epilog('Take each snapshot with:  require("lheap").dump("before.lprof")')
  command:argument("before", "The older snapshot, in the native format."):argname("BEFORE")
  command:argument("after", "The newer one."):argname("AFTER")
  common.declare_limit(command)
  common.declare_outputs(command, "text or json")
end

---@param options table
function leaks.execute(options)
  local before = common.must(lheap.load, options.before)
  common.deliver(common.must(lheap.load, options.after), options, { base = before, limit = options.limit })
end

return leaks
