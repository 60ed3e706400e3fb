-- Summaries that a few disturbed runs cannot move.

local statistics = {}

---@param values number[]
---@return number[]
local function sorted(values)
  local copy = table.move(values, 1, #values, 1, {})
  table.sort(copy)
  return copy
end

---@param values number[]
---@return number
function statistics.median(values)
  local ordered = sorted(values)
  return (ordered[(#ordered + 1) // 2] + ordered[#ordered // 2 + 1]) / 2
end

---Holds the true median with 95% confidence, whatever the distribution (the sign test's interval).
---Fewer than six values give their whole range.
---@param values number[]
---@return number low
---@return number high
function statistics.median_interval(values)
  local ordered, count = sorted(values), #values
  -- The binomial terms are kept as logarithms, since 2^-count underflows in a long run.
  local rank, term, tail = 0, -count * math.log(2), 0
  while tail + math.exp(term) <= 0.025 do
    tail = tail + math.exp(term)
    rank = rank + 1
    term = term + math.log((count - rank + 1) / rank)
  end
  rank = math.max(rank, 1)
  return ordered[rank], ordered[count + 1 - rank]
end

return statistics
