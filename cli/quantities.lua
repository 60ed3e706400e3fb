-- Times and sizes as people type them.

local quantities = {
  SECONDS_LOOK_LIKE = "a time such as 10ms, 500us or 0.01",
  BYTES_LOOK_LIKE = "a size such as 4096, 512k or 1M",
}

---@type table<string, number>
local MICROSECONDS = { [""] = 1e6, us = 1, ms = 1e3, s = 1e6, m = 60e6, min = 60e6, h = 3600e6 }

---@type table<string, number>
local BYTES = { [""] = 1, b = 1, byte = 1, bytes = 1 }
for power, prefix in ipairs({ "k", "m", "g", "t" }) do
  BYTES[prefix], BYTES[prefix .. "i"], BYTES[prefix .. "ib"] = 1024 ^ power, 1024 ^ power, 1024 ^ power
  BYTES[prefix .. "b"] = 1000 ^ power
end

---@param word string
---@param units table<string, number>
---@return number?
local function scaled(word, units)
  local digits, unit = word:match("^(.-)%s*(%a*)%s*$")
  local number, scale = tonumber(digits), units[unit:lower()]
  return number and scale and number * scale or nil
end

---@param word string
---@return number?
function quantities.seconds(word)
  local microseconds = scaled(word, MICROSECONDS)
  return microseconds and microseconds / 1e6
end

---@param word string
---@param least? integer
---@return integer?
function quantities.bytes(word, least)
  local bytes = scaled(word, BYTES)
  return bytes and bytes >= (least or 0) and math.tointeger(bytes // 1) or nil
end

return quantities
