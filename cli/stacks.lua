-- lprof stacks: prints the stack of every coroutine of a process or a core file.

local common = require "lprof.cli.common"
local launch = require "lprof.launch"
local target = require "lprof.cli.target"

local stacks = { name = "stacks" }

local USUAL_LIMIT = 100

---@param parser table
function stacks.declare(parser)
  local command = parser
    :command("stacks")
    :summary("Show where every coroutine of a process is.")
    :description("Print the stack of every coroutine, running or suspended. Those that are alike count together.")
    :epilog("Examples:\n  lprof stacks 1234\n  lprof stacks --locals --core core")
  command:flag("--locals", "Show the values of local variables.")
  target.declare(command, true)
  command
    :option("-n --limit", ("Show this many stacks. The default is %d."):format(USUAL_LIMIT))
    :argname("N")
    :convert(common.whole_number("--limit", 1))
end

---@param options table
function stacks.execute(options)
  local watched = target.open(options)
  local _, color = launch.terminal(1)
  local chosen = { locals = options.locals, state = options.state, limit = options.limit or USUAL_LIMIT, color = color }
  common.print(target.check(watched.called, watched.subject:stacks(chosen)))
end

return stacks
