-- Opens the process or the core file that a command is to read, or says why it cannot.

local common = require "lprof.cli.common"
local outside = require "lprof.outside"

local target = {}

---@class lprof.cli.Target
---@field subject lprof.outside.Subject
---@field process? integer
---@field called string What messages call it.
---@field title string

local REMEDIES = {
  gone = "%s is not running; `pgrep -a NAME` gives a program's process id",
  denied = "no permission to read %s; run lprof as root or with CAP_SYS_PTRACE, or start the program with `lprof exec`",
  traced = "%s cannot be paused, since a debugger has it or ptrace is forbidden; "
    .. "detach the debugger, or give --core a core file of it",
  truncated = "%s is truncated; dump it again with `ulimit -c unlimited` and enough free disk",
  foreign = "%s is not the core file of a 64-bit program; unpack a compressed one first, as `coredumpctl dump` does",
  damaged = "%s is damaged; dump it again",
  unreadable = "the Lua heap in %s is damaged, or parts of it are missing; `lprof stacks` shows what can be read",
}

---Gives a call's result, or ends the command with the cause of its failure.
---@generic T
---@param called string
---@param result T?
---@param message? string
---@param cause? string
---@return T
function target.check(called, result, message, cause)
  return result or common.fail(REMEDIES[cause] and REMEDIES[cause]:format(called) or called .. ": " .. message)
end

---Text from another process, made harmless to a terminal.
---@param text string
---@return string
function target.plain(text)
  return (text:gsub("[%c\128-\255]", "?"))
end

---Why no state can be read in a subject that has this Lua.
---@param lua { version: integer, release: integer, is_luajit: boolean }
---@return string reason Follows the subject's name.
---@return boolean is_supported
function target.explain(lua)
  local name = lua.version > 0 and "Lua 5." .. lua.version % 100 .. (lua.release >= 0 and "." .. lua.release or "")
  if lua.is_luajit then
    return "runs LuaJIT, and lprof reads only Lua 5.3.3 to 5.5; use LuaJIT's own profiler, jit.p", false
  elseif name and (lua.version < 503 or lua.version > 505 or name:find("5%.3%.[012]$")) then
    return ("runs %s, and lprof reads only 5.3.3 to 5.5; use a build of the program for one of those"):format(name),
      false
  end
  local reason = "has %s but no open state; try while it runs a script, or if its Lua is patched, "
    .. "build lprof from those sources with `make LUA=DIR/lua LUA_INCDIR=DIR`"
  return reason:format(name or "a Lua library"), true
end

---@param command table
---@param with_core boolean
function target.declare(command, with_core)
  command:argument("pid", "The process's id."):argname("PID"):args(with_core and "?" or 1)
  if with_core then
    command:option("--core", "Read this core file instead of a process."):argname("FILE")
    command
      :option("--state", "Read only the Nth of several Lua states.")
      :argname("N")
      :convert(common.whole_number("--state", 1))
  end
end

---The states of Lua 5.3.0 to 5.3.2 look like later ones, but their calls have other flags.
---@param subject lprof.outside.Subject
---@return string? reason
local function explain_early_release(subject)
  local lua = subject:states()[1].version == 503 and subject:find_lua()
  if lua and lua.version == 503 then
    local reason, is_supported = target.explain(lua)
    return not is_supported and reason or nil
  end
end

---Ends the command unless the target has a state.
---@param options table parsed from the command line
---@param enough? integer How many states to look for; all of them if nil.
---@return lprof.cli.Target
function target.open(options, enough)
  if (options.pid == nil) == (options.core == nil) then
    common.fail("give either a process id or --core FILE")
  end
  local file = options.pid and not tonumber(options.pid) and io.open(options.pid)
  if file then
    common.fail(("'%s' is no process id; for a core file, put --core before it"):format(options.pid))
  end
  local process = options.pid and common.must(common.whole_number("PID", 1), options.pid)
  local called = options.core or ("process %d"):format(process)
  local subject = target.check(called, outside.open(options.core or process))
  local title = options.core or ("%s (%d)"):format(subject:name(), process)
  called = options.core or ("%s (%s)"):format(called, target.plain(subject:name()))
  if subject:search(enough) == 0 then
    local lua = target.check(called, subject:exists() and subject or nil, "", "gone"):find_lua()
    if subject:lacked_room() then
      common.fail(called .. " cannot be read with so little address space; raise lprof's limit (ulimit -v)")
    end
    local remedy = process and "check the id, or try its children, which `pgrep -aP ID` lists"
      or "check whose core file it is"
    common.fail(called .. " " .. (lua and target.explain(lua) or "has no Lua in it; " .. remedy))
  end
  local refusal = explain_early_release(subject)
  if refusal then
    common.fail(called .. " " .. refusal)
  elseif options.state and options.state > #subject:states() then
    common.fail(("%s has no state %d, since it has only %d"):format(called, options.state, #subject:states()))
  end
  return { subject = subject, process = process, called = called, title = title }
end

return target
