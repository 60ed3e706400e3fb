-- lprof leaks: says what grew over two or more snapshots, and what holds it.

local common = require "lprof.cli.common"

local leaks = { name = "leaks" }

---@param parser table
function leaks.declare(parser)
  local command = parser
    :command("leaks")
    :summary("Show what grew between heap snapshots.")
    :description(
      "Show what grew between heap snapshots, and what holds it. With more than two,\n"
        .. "what grew in every interval comes first."
    )
    :epilog(
      'Take each snapshot with:  require("lheap").dump("before.lprof")\n'
        .. "or from outside:  lprof attach -m heap -o before.lprof PID"
    )
  command:argument("before", "The oldest snapshot, in the native format."):argname("FIRST")
  command:argument("later", "The later ones, in order."):argname("LATER"):args("+")
  common.declare_limit(command)
  common.declare_outputs(command, "text, html or json")
end

---@param path string
---@return lheap.Snapshot
local function load_snapshot(path)
  local result, is_snapshot = common.load(path)
  return is_snapshot and result or common.fail(path .. ": the file holds a profile, not a heap snapshot")
end

---A shell sorts heap-10 before heap-2. Names that differ only in their numbers, and come in the shell's
---order, are put in the order of those numbers.
---@param paths string[]
local function undo_shell_order(paths)
  local keys = {}
  for index, path in ipairs(paths) do
    if path:gsub("%d+", "0") ~= paths[1]:gsub("%d+", "0") then
      return
    end
    keys[path] = path:gsub("%d+", function(digits)
      return ("0"):rep(20 - #digits) .. digits
    end)
    -- Some locales sort as if there were no punctuation.
    local previous = paths[index - 1]
    if previous and previous > path and previous:gsub("%p", "") > path:gsub("%p", "") then
      return
    end
  end
  table.sort(paths, function(a, b)
    return keys[a] < keys[b]
  end)
end

---@param options table
function leaks.execute(options)
  local paths = { options.before, table.unpack(options.later) }
  if #paths > 2 then
    undo_shell_order(paths)
  end
  local series = {}
  for index, path in ipairs(paths) do
    series[index] = load_snapshot(path)
  end
  local last = table.remove(series)
  -- A snapshot from the exit would hide steady growth: a server has closed its sessions by then, and the last
  -- interval was cut short.
  if #series > 1 and last:info().at_exit then
    io.stderr:write("lprof: leaving out ", paths[#paths], ", which was taken as the program ended\n")
    last = table.remove(series)
  end
  common.deliver(last, options, { base = #series > 1 and series or series[1], limit = options.limit })
end

return leaks
