-- Runs the suites named on the command line. `make bench` calls it.

---@class bench.Suite
---@field rounds integer The default for ROUNDS.
---@field run fun(rounds: integer)

---@param message string
local function fail(message)
  io.stderr:write("bench: ", message, "\n")
  os.exit(2)
end

local setting = os.getenv("ROUNDS") or ""
local rounds = math.tointeger(tonumber(setting:match("^[1-9]%d*$")))
if setting ~= "" and not rounds then
  fail(("ROUNDS takes a positive whole number, not '%s'"):format(setting))
end

io.stdout:setvbuf("line")
for _, name in ipairs(arg) do
  if name == "run" or not package.searchpath("bench." .. name, "./?.lua") then
    fail(("there is no suite called '%s'"):format(name))
  end
  ---@type bench.Suite
  local suite = require("bench." .. name)
  suite.run(rounds or suite.rounds)
end
