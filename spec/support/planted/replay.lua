-- Shows one seed of spec/planted_spec.lua: its plan, the true sizes, lheap's rows and any fault, with and without the
-- leaks. `make planted SEED=N` calls it.
-- usage: replay.lua SEED planted|quiet DIRECTORY; the snapshots are saved in the directory

local planted = require "spec.support.planted"

local plan = planted.plan(assert(math.tointeger(tonumber(arg[1])), "SEED must be a whole number"), arg[2] == "planted")
local run = planted.run(plan)

print(
  ("\nSeed %d, %s: %d intervals, %s"):format(
    plan.seed,
    arg[2],
    plan.intervals,
    plan.is_tracked and "tracked" or "untracked"
  )
)
for number, leak in ipairs(plan.leaks) do
  local place = ("%s %s in %s, held by %s"):format(
    leak.class,
    leak.item,
    leak.container,
    leak.holder or leak.shared_list
  )
  print(
    ("  leak  %-8s %d bytes: %s; counts %s"):format(leak.name, run.sizes[number], place, table.concat(leak.totals, " "))
  )
end
for _, noise in ipairs(plan.noises) do
  local place = ("%d %s %s in %s, held by %s"):format(
    noise.count,
    noise.class,
    noise.item,
    noise.container,
    noise.holder
  )
  print(
    ("  noise %-8s %s: %s; at %d%s"):format(
      noise.name,
      noise.noise,
      place,
      noise.at,
      noise.is_gradual and " or gradual" or ""
    )
  )
end
print("  Lua's count: " .. table.concat(run.counts, " "))

for number, snapshot in ipairs(run.snapshots) do
  assert(snapshot:save(("%s/%s-%d.lprof"):format(arg[3], arg[2], number)))
end
for rank, row in ipairs(planted.rows(run)) do
  if rank <= 12 then
    print(("  row %2d %-6s %s"):format(rank, row.steady and "steady" or "", planted.describe_row(row)))
  end
end
local faults = planted.judge(plan, run)
print("  Books:   " .. (faults.books or "right"))
print("  Verdict: " .. (faults.verdict or "right"))
