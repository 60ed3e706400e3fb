-- The heap that snapshots are measured on. heap_worker.mjs builds a like one.

local entities = { OBJECTS_IN_A_RECORD = 4 }

---@param count integer Of records.
---@param is_churned boolean A server that has run for a while has its objects scattered.
---@return table[]
function entities.make(count, is_churned)
  local Entity, list = { __name = "Entity" }, {}
  math.randomseed(1)
  for id = 1, count do
    list[id] = setmetatable({ name = "entity " .. id, at = { id, id }, peers = { list[id // 2] } }, Entity)
  end
  for _ = 1, is_churned and count or 0 do
    local id = math.random(count)
    list[id].name, list[id].at = "renamed " .. id, { id, id }
  end
  return list
end

return entities
