-- Villagers run errands, and give up on those that take too long.

local Errand = {}
Errand.__index = Errand

---@param villager { x: number, failures: integer }
---@param goal integer
local function run_errand(villager, goal)
  local errand = setmetatable({ goal = goal, steps = 0 }, Errand)
  local timeout = engine.after(60, function()
    villager.failures, errand.abandoned = villager.failures + 1, true
  end)
  while villager.x ~= errand.goal and not errand.abandoned do
    villager.x = villager.x + (villager.x < errand.goal and 1 or -1)
    errand.steps = errand.steps + 1
    coroutine.yield()
  end
  if not errand.abandoned then
    engine.cancel(timeout)
  end
end

for index = 1, 12 do
  engine.spawn(function()
    local villager = { x = index, failures = 0 }
    for errand = 1, math.maxinteger do
      run_errand(villager, (index + errand * 37) % 100)
      coroutine.yield()
    end
  end)
end
