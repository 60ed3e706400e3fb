-- The directory in which a command's processes leave their results. agent/exec/spool.h lists its files.

local common = require "lprof.cli.common"
local outside = require "lprof.outside"

---@class lprof.cli.Spool
---@field path string
---@field ids table<integer, string> By process: what its files are called.
local Spool = {}
Spool.__index = Spool

---@return lprof.cli.Spool
function Spool.new()
  local parent = os.getenv("TMPDIR") or ""
  local path = common.must(outside.make_spool, parent ~= "" and parent or "/tmp")
  return setmetatable({ path = path, ids = {} }, Spool)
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

---In another pid namespace, a process knows itself by another id.
---@param process integer
---@return string
function Spool:id_of(process)
  if not self.ids[process] then
    local file = io.open(("/proc/%d/status"):format(process))
    local status = file and file:read("a")
    local own_id = file and file:close() and status and status:match("\nNSpid:%s+%d+\t[^\n]-(%d+)\n")
    local namespace = own_id and outside.pid_namespace(process)
    local is_foreign = namespace and namespace ~= outside.pid_namespace(0)
    self.ids[process] = is_foreign and ("%sn%d"):format(own_id, namespace) or tostring(process)
  end
  return self.ids[process]
end

---@param process integer
---@return boolean
function Spool:has_agent(process)
  local file = io.open(("%s/%s.agent"):format(self.path, self:id_of(process)))
  return file and file:close() or false
end

---@param extension "agent"|"open"|"missed"
---@return table<string, string> names Of the processes that have left such a file, by their ids.
function Spool:marked(extension)
  local names = {}
  for _, name in ipairs(outside.list_directory(self.path)) do
    local id = name:match("^(%w+)%." .. extension .. "%d*$")
    local file = id and io.open(self.path .. "/" .. name)
    if file then
      names[id] = file:read(256) or "A process"
      file:close()
    end
  end
  return names
end

---Where `lprof run` is to save its own state's result, but for the state's address and what follows.
---@return string
function Spool:first_result()
  return self.path .. "/0-"
end

---The results, oldest first.
---@param first_process integer The process that `first_result` was for.
---@return { path: string, id: string, address: string, began: string }[]
function Spool:results(first_process)
  local results = {}
  for _, name in ipairs(outside.list_directory(self.path)) do
    local id, address, began = name:match("^(%w+)%-(%w+)%-(%d+)%.lprof$")
    results[#results + 1] = id
      and {
        path = self.path .. "/" .. name,
        id = id == "0" and tostring(first_process) or id,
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
