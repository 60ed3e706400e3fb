-- Collects named figures over some rounds, and prints them beside their targets.

local statistics = require "bench.harness.statistics"

local figures = {}

---@alias bench.Row { name: string, at_most?: number, at_least?: number }

---@param title string
---@param rows bench.Row[]
---@param rounds integer
---@param measure fun(): table<string, number> One round. It may leave rows out.
function figures.report(title, rows, rounds, measure)
  local series = {}
  for _ = 1, rounds do
    for name, value in pairs(measure()) do
      series[name] = series[name] or {}
      table.insert(series[name], value)
    end
  end
  print(("\n%-28s   Median  Spread                Target"):format(title))
  for _, row in ipairs(rows) do
    local values = series[row.name]
    if values then
      local median, low, high = statistics.median(values), statistics.median_interval(values)
      local met = median <= (row.at_most or median) and median >= (row.at_least or median)
      local target = row.at_most or row.at_least
      local verdict = target and ("  %g %s"):format(target, met and "met" or "MISSED") or ""
      print(("  %-26s %8.3f  %8.3f to %8.3f%s"):format(row.name, median, low, high, verdict))
    end
  end
end

return figures
