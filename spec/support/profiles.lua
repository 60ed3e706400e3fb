-- Workloads, and ways to look at a profile.

local native = require "native"

local profiles = {}

-- Calls `work` until it has used so many seconds of CPU time.
function profiles.repeat_for(seconds, work, ...)
  local deadline = native.cpu_time() + seconds
  repeat
    work(...)
  until native.cpu_time() >= deadline
end

-- The source of an expression: a function that computes for so many seconds in its own frame.
profiles.BURN = [[function(seconds)
  local deadline = os.clock() + seconds
  repeat for _ = 1, 100000 do end until os.clock() >= deadline
end]]

-- This one goes by the thread's clock, since on some targets the process's includes a thread of lprof's.
local burn = load("return " .. profiles.BURN, "=burn", "t", { os = { clock = native.cpu_time } })()

-- The tail call leaves one frame, which is named after the variable above.
function profiles.burn(seconds)
  return burn(seconds)
end

function profiles.row(profile, name, metric)
  for _, row in ipairs(profile:functions({ metric = metric })) do
    if row.name == name then
      return row
    end
  end
end

function profiles.names(profile)
  local names = {}
  for _, row in ipairs(profile:functions()) do
    names[row.name] = (names[row.name] or 0) + 1
  end
  return names
end

-- In percent. `field` is "self" or "total", the default.
function profiles.share(profile, name, field)
  local row = profiles.row(profile, name)
  return row and 100 * row[field or "total"] / profile:tree().total or 0
end

-- Self amounts by "outer;inner".
function profiles.stacks(profile, options)
  local stacks, pending = {}, { { profile:tree(options), "" } }
  while #pending > 0 do
    local node, path = table.unpack(table.remove(pending))
    stacks[path:sub(2)] = node.self ~= 0 and (stacks[path:sub(2)] or 0) + node.self or nil
    for _, child in ipairs(node.children) do
      pending[#pending + 1] = { child, path .. ";" .. child.name }
    end
  end
  return stacks
end

-- The percentage in stacks that end with `ending`.
function profiles.stack_share(profile, ending)
  local sum = 0
  for stack, amount in pairs(profiles.stacks(profile)) do
    sum = sum + ((";" .. stack):sub(-#ending - 1) == ";" .. ending and amount or 0)
  end
  return 100 * sum / profile:tree().total
end

return profiles
