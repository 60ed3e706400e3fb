-- The verdict of `lprof diff --fail-over`.

local launch = require "lprof.launch"

local gate = {}

---@class lprof.cli.Change
---@field metric string
---@field base number
---@field amount number
---@field margin? number How much of it may be noise; nil with one run a side.
---@field is_sampled? boolean

-- The arithmetic here is in floats, since a Lua's integers may have 32 bits.

---@param change lprof.cli.Change
---@param limit number In percent.
---@return number
local function allowance(change, limit)
  return (change.base + 0.0) * limit / 100
end

---@param change lprof.cli.Change
---@return string
local function describe(change)
  local unit = change.metric == "time" and "time" or change.metric:find("bytes") and "bytes" or "count"
  local size = change.amount == 0 and "no change" or "up from nothing"
  if change.amount ~= 0 and change.base > 0 then
    size = ("%+.1f%%"):format(change.amount / change.base * 100)
    size = size .. (change.margin and (" +/- %.1f%%"):format(change.margin / change.base * 100) or "")
  end
  local before, after = launch.spell(change.base, unit), launch.spell(change.base + 0.0 + change.amount, unit)
  return ("from %s to %s (%s)"):format(before, after, size)
end

---@param change lprof.cli.Change
---@param limit number In percent.
---@return boolean
function gate.fails(change, limit)
  return change.amount > math.max(allowance(change, limit), change.margin or 0)
end

---Prints the verdict on standard error.
---@param change lprof.cli.Change
---@param limit number In percent.
---@param watched? string The function that it is of.
---@return integer status
function gate.judge(change, limit, watched)
  local failed = gate.fails(change, limit)
  local subject = change.metric .. (watched and " under " .. watched or "")
  local verdict = "\n%s: %s went %s; the limit is +%g%%\n"
  io.stderr:write(verdict:format(failed and "Failed" or "Passed", subject, describe(change), limit))
  if not failed and change.amount > allowance(change, limit) then
    io.stderr:write("That is over the limit, but within the noise. More runs, or longer ones, would tell.\n")
  elseif change.is_sampled and not change.margin then
    io.stderr:write("One run a side cannot tell noise from change. Give several: BASE... --vs NEW...\n")
  end
  return failed and 1 or 0
end

return gate
