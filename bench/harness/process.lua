-- Runs other programs, and measures this one.

local process = {}

---Raises an error if the command fails.
---@param words string[]
---@return string output
function process.read(words)
  local quoted = {}
  for index, word in ipairs(words) do
    quoted[index] = "'" .. word:gsub("'", [['\'']]) .. "'"
  end
  local command = table.concat(quoted, " ")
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

---@param field string Of /proc/self/status, such as VmRSS.
---@return integer bytes
function process.memory(field)
  local status = assert(io.open("/proc/self/status"))
  local text = status:read("a")
  status:close()
  return 1024 * text:match(field .. ":%s*(%d+)")
end

return process
