-- Runs other programs, and measures this one.

local process = {}

---@param words string[]
---@return string command For the shell.
function process.quote(words)
  local quoted = {}
  for index, word in ipairs(words) do
    quoted[index] = "'" .. word:gsub("'", [['\'']]) .. "'"
  end
  return table.concat(quoted, " ")
end

---Raises an error if the command fails.
---@param words string[]
---@return string output
function process.read(words)
  local command = process.quote(words)
  local pipe = assert(io.popen(command))
  local output = pipe:read("a")
  assert(pipe:close(), "failed: " .. command)
  return output
end

---@param command string
---@return boolean
function process.exists(command)
  return os.execute("command -v " .. command .. " >/dev/null") == true
end

---@param field string
---@param id? string
---@return string digits
local function status_field(field, id)
  local status = assert(io.open(("/proc/%s/status"):format(id or "self")))
  local text = status:read("a")
  status:close()
  return text:match(field .. ":%s*(%x+)")
end

---@return string
function process.id()
  return status_field("\nPid")
end

---@param id string
---@return boolean
function process.catches_sigterm(id)
  local SIGTERM = 15
  return tonumber(status_field("SigCgt", id), 16) >> SIGTERM - 1 & 1 == 1
end

---@param field string Of /proc/self/status, such as VmRSS.
---@param id? string Of another process.
---@return integer bytes
function process.memory(field, id)
  return 1024 * status_field(field, id)
end

return process
