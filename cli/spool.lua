-- The directory in which a command's processes leave their results. agent/spool.h lists its files.

local common = require "lprof.cli.common"
local outside = require "lprof.outside"

---@class lprof.cli.Spool
---@field path string
local Spool = {}
Spool.__index = Spool

---@return lprof.cli.Spool
function Spool.new()
  local parent = os.getenv("TMPDIR") or ""
  return setmetatable({ path = common.must(outside.make_spool, parent ~= "" and parent or "/tmp") }, Spool)
end

---@param path string
---@param link? string A symbolic link to make to it.
---@return string
local function real_path(path, link)
  local real, problem = outside.link(path, link)
  return real or error(problem, 0)
end

---The variables that make a command's processes record themselves.
---@param settings table
---@param mode string
---@return string[]
function Spool:variables(settings, mode)
  local library = real_path(package.searchpath("lprof", package.cpath) or "lprof.so")
  local preload = real_path(library:match("^.*/") .. "lprof/preload.so")
  -- The loader splits the variable at spaces and colons.
  if preload:find("[%s:]") then
    preload = real_path(preload, self.path .. "/preload.so") and self.path .. "/preload.so"
  end
  local earlier = os.getenv("LD_PRELOAD") or ""
  local variables = {
    ("LD_PRELOAD=%s%s%s"):format(earlier, earlier ~= "" and ":" or "", preload),
    outside.agent_variable(settings, mode, self.path),
  }
  for _, version in ipairs({ "5.3", "5.4", "5.5" }) do
    local path = library:gsub("5%.%d/lprof%.so$", version .. "/lprof.so")
    local is_built = (path ~= library or _VERSION == "Lua " .. version) and outside.link(path)
    variables[#variables + 1] = ("LPROF_EXEC_%s=%s"):format(version:gsub("%.", ""), is_built and path or "/dev/null")
  end
  return variables
end

---The process's name, if it has left a file with that extension.
---@param process integer
---@param extension "agent"|"open"
---@return string?
function Spool:mark(process, extension)
  local file = io.open(("%s/%d.%s"):format(self.path, process, extension))
  local name = file and file:read(256)
  return file and file:close() and (name or "")
end

---The processes that have left a file with that extension.
---@param extension "agent"|"open"
---@return integer[]
function Spool:marked(extension)
  local processes = {}
  for _, name in ipairs(outside.list_directory(self.path)) do
    processes[#processes + 1] = math.tointeger(tonumber(name:match("^(%d+)%." .. extension .. "$") or ""))
  end
  return processes
end

---Where `lprof run` is to save its own state's result, but for the state's address and what follows.
---@return string
function Spool:first_result()
  return self.path .. "/0-"
end

---The results, oldest first.
---@param first_process integer The process that `first_result` was for.
---@return { path: string, process: integer, address: string, began: string }[]
function Spool:results(first_process)
  local results = {}
  for _, name in ipairs(outside.list_directory(self.path)) do
    local process, address, began = name:match("^(%d+)%-(%w+)%-(%d+)%.lprof$")
    results[#results + 1] = process
      and {
        path = self.path .. "/" .. name,
        process = process == "0" and first_process or math.tointeger(tonumber(process)),
        address = address,
        began = began,
      }
  end
  table.sort(results, function(a, b)
    return a.began < b.began
  end)
  return results
end

function Spool:remove()
  for _, name in ipairs(outside.list_directory(self.path)) do
    os.remove(self.path .. "/" .. name)
  end
  os.remove(self.path)
  os.remove(self.path:match("^(.*)/"))
end

return Spool
