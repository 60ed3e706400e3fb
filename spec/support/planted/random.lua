-- Random numbers that are the same on every version of Lua, as math.random's are not.

---@class planted.Random
---@field state integer
local Random = {}
Random.__index = Random

---@param seed integer
---@return planted.Random
function Random.new(seed)
  return setmetatable({ state = seed }, Random)
end

-- SplitMix64.
---@param low integer
---@param high integer
---@return integer
function Random:between(low, high)
  self.state = self.state + 0x9e3779b97f4a7c15
  local bits = (self.state ~ (self.state >> 30)) * 0xbf58476d1ce4e5b9
  bits = (bits ~ (bits >> 27)) * 0x94d049bb133111eb
  return low + ((bits ~ (bits >> 31)) >> 1) % (high - low + 1)
end

---@param chances integer
---@return boolean
function Random:one_in(chances)
  return self:between(1, chances) == 1
end

---@param choices table<string, any>
---@return string key
function Random:key_of(choices)
  local keys = {}
  for key in pairs(choices) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys[self:between(1, #keys)]
end

return Random
