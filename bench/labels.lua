-- What labels and zones cost.

---@param rounds integer
local function run(rounds)
  require("bench.harness.label_costs")(rounds)
end

---@type bench.Suite
return { rounds = 48, run = run }
