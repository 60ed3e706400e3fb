-- Scripts for spec/hosts/unaware.c.

local scenes = {}

-- Defines burn(name, seconds), which computes in a function of that name.
scenes.BURN = [[
local burners = {}
function burn(name, seconds)
  burners[name] = burners[name] or load(([==[
    local function %s(deadline) repeat for _ = 1, 5000 do end until host.clock() >= deadline end
    return function(seconds) %s(host.clock() + seconds) end]==]):format(name, name), "=" .. name)()
  burners[name](seconds)
end
]]

-- Has every kind of object and of coroutine.
scenes.SMALL_HEAP = [[
local Point = { __name = "Point" }
local weak = setmetatable({}, { __mode = "k" })
local function wait_for(request, ...)
  local attempts, ratio, point = 3, 0.5, setmetatable({ x = 1 }, Point)
  weak[point] = { request, io.stdout, ... }
  coroutine.yield()
  return attempts, ratio
end
waiting = {}
for index = 1, 3 do
  waiting[index] = coroutine.create(function() wait_for("GET /" .. ("x"):rep(50), index) end)
  coroutine.resume(waiting[index])
end
unstarted, failed, finished = coroutine.create(wait_for), coroutine.create(function() error("no") end), coroutine.create(type)
coroutine.resume(failed)
coroutine.resume(finished, 1)
collectgarbage()
]]

return scenes
