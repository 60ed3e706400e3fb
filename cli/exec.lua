-- lprof exec: records the Lua in any command.

local recording = require "lprof.cli.recording"
local supervisor = require "lprof.cli.supervisor"

local exec = { name = "exec" }

local MODES_HELP = recording.TIME_MODES_HELP
  .. "; alloc counts allocations; heap takes a snapshot as each state closes."

---@param parser table
function exec.declare(parser)
  local command = parser
    :command("exec")
    :summary("Run any program, and show what is slow in its Lua.")
    :description(
      "Run a command, record every Lua state in its threads and child processes, and print one report on "
        .. "standard error. The program needs no change. Options go before COMMAND."
    )
    :epilog(
      "Examples:\n  lprof exec -- gnuplot plot.gp\n  lprof exec -m wall -o server.html -- lighttpd -D -f site.conf"
    )
  command:argument("COMMAND", "The command and its arguments."):argname({ "COMMAND", "ARG" }):args("+")
  recording.declare(command, { modes = MODES_HELP, title = "the command's name" })
end

exec.prepare = recording.end_options

---@param options table
function exec.execute(options)
  supervisor.run(options, options.title or options.COMMAND[1], function()
    return options.COMMAND
  end)
end

return exec
