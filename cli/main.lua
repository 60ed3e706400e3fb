-- Parses the command line, and hands over to one of the commands.

local lprof = require "lprof"
local argparse = require "argparse"
local common = require "lprof.cli.common"
local launch = require "lprof.launch"

---@class lprof.cli.Command
---@field name string
---@field declare fun(parser: table) adds the command to an argparse parser
---@field prepare? fun(words: string[]) may rewrite the command line before it is parsed
---@field execute fun(options: table, arg: table<integer, string>): integer? gives the exit status

---A command that reads or enters other processes. Where it cannot work, it still says why.
---@param name string
---@return lprof.cli.Command
local function for_other_processes(name)
  if launch.reads_other_processes then
    return (require("lprof.cli." .. name))
  end
  local function refuse()
    common.need_other_processes(name)
  end
  return {
    name = name,
    declare = function(parser)
      parser:command(name):summary("Only on Linux.")
    end,
    prepare = refuse,
    execute = refuse,
  }
end

---@type lprof.cli.Command[]
local COMMANDS = {
  (require "lprof.cli.run"),
  for_other_processes("exec"),
  for_other_processes("attach"),
  for_other_processes("top"),
  for_other_processes("stacks"),
  (require "lprof.cli.report"),
  (require "lprof.cli.diff"),
  (require "lprof.cli.leaks"),
}

---@return table
local function make_parser()
  local parser = argparse("lprof", "Find out where a Lua program spends its time and its memory.")
    :command_target("command")
    :help_max_width(80)
    :epilog("Start with:  lprof run script.lua\nSee `lprof COMMAND --help` for a command's options.")
  parser:flag("--version", "Show the version and exit."):action(function()
    print("lprof " .. lprof._VERSION)
    os.exit(0)
  end)
  for _, command in ipairs(COMMANDS) do
    command.declare(parser)
  end
  return parser
end

---@param arg table<integer, string> the interpreter's `arg`
---@return integer status
return function(arg)
  local parser = make_parser()
  local words = common.exact_words(arg)
  if #words == 0 then
    io.stderr:write(parser:get_help(), "\n")
    return 2
  end
  local chosen
  for _, command in ipairs(COMMANDS) do
    chosen = command.name == words[1] and command or chosen
  end
  if chosen and chosen.prepare then
    chosen.prepare(words)
  end
  local parsed, options = parser:pparse(words)
  if not parsed or not chosen then
    local problem = parsed and "the command must come first" or options
    common.fail(("%s\nTry 'lprof %s--help'."):format(problem, chosen and chosen.name .. " " or ""))
  end
  ---@cast chosen lprof.cli.Command
  launch.die_of_interrupts()
  return chosen.execute(options, arg) or 0
end
