-- Times a workload under LuaJIT.
-- usage: luajit_worker.lua WORKLOAD; prints CPU seconds for a step, and for the whole run

local workload = require("bench.harness.workloads")[arg[1]]

---@param seconds number
---@return number step
local function repeat_for(seconds)
  local began, steps = os.clock(), 0
  repeat
    workload.step()
    steps = steps + 1
  until os.clock() - began >= seconds
  return (os.clock() - began) / steps
end

workload.surround(function()
  repeat_for(0.02)
  print(repeat_for(0.05), os.clock())
end)
