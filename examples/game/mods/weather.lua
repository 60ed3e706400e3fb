-- Clouds drift across the map, and now and then a storm is forecast.

local SIDE = 900

local sky = { picture = engine.texture(1024), clouds = {} }
for index = 1, 20 do
  sky.clouds[index] = { x = index * 37 % SIDE, speed = index % 5 + 1 }
end

---@return number
local function forecast_storm()
  local pressure = 0
  for x = 1, SIDE do
    for y = 1, SIDE do
      local dx, dy = x - sky.clouds[y % 20 + 1].x, y - SIDE / 2
      pressure = pressure + 1 / (1 + dx * dx + dy * dy)
    end
  end
  return pressure
end

engine.spawn(function(frame)
  while true do
    for _, cloud in ipairs(sky.clouds) do
      cloud.x = (cloud.x + cloud.speed) % SIDE
    end
    if frame % 7331 == 0 then
      local zone = engine.zone("forecast")
      sky.pressure = forecast_storm()
      zone:close()
    end
    frame = coroutine.yield()
  end
end)
