-- Allocates in every way that Lua can, and returns a result that must not vary.

local dkjson = require "dkjson"

local function descend(levels, ...)
  return levels == 0 and #{ ... } or 1 + descend(levels - 1, ...)
end

return function()
  local kept, sum = {}, 0
  for round = 1, 150 do
    local record = { id = round, tags = { "a", "b" .. round }, text = ("x"):rep(round * 20) }
    kept[round % 40], kept["k" .. round] = dkjson.decode(dkjson.encode(record)), round
    sum = sum + coroutine.wrap(descend)(round, table.unpack(record.tags))
    sum = sum + assert(load("return function() return " .. round .. " end"))()()
    setmetatable({}, { __gc = type })
    if round % 50 == 0 then
      collectgarbage()
    end
  end
  return sum + #kept[1].text
end
