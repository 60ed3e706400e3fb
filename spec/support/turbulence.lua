-- Does everything that moves stacks and frames about, and prints results that must not vary.

local version = require "spec.support.version"

local function descend(levels, ...)
  if levels == 0 then
    return select("#", ...)
  end
  return 1 + descend(levels - 1, ...)
end

local function bounce(count, sum)
  if count == 0 then
    return tostring(sum)
  end
  return bounce(count - 1, sum + count)
end

for _, mode in ipairs({ "generational", "incremental" }) do
  version.set_collector(mode)

  local caught = 0
  for round = 1, 10000 do
    local _, problem = xpcall(round % 2 == 0 and error or string.rep, type, round % 3 == 0 and {} or nil)
    caught = caught + #problem
  end
  print("errors", caught)

  -- Before 5.4.2 Lua calls use the C stack, and the depth reached depends on spare call frames.
  local function overflow()
    return 1 + overflow()
  end
  local overflowing = mode == "incremental" and coroutine.wrap(overflow) or overflow
  print("overflow", select(2, pcall(overflowing)):match("stack overflow"))

  local grown, hooked = 0, 0
  for round = 1, 1200 do
    local thread = coroutine.create(descend)
    hooked = hooked + (debug.gethook(thread) and 1 or 0) + (debug.gethook() and 1 or 0)
    grown = grown + select(2, assert(coroutine.resume(thread, round % 150, table.unpack({}, 1, round % 200))))
  end
  for _ = 1, 15 do
    grown = grown + descend(3, table.unpack({}, 1, 50000))
    collectgarbage()
  end
  print("moving stacks", grown, hooked)

  local finalized = 0
  local finalizer = {
    __gc = function()
      finalized = finalized + descend(10) + #bounce(10, 0)
    end,
  }
  for _ = 1, 8000 do
    setmetatable({}, finalizer)
  end
  collectgarbage()
  collectgarbage()
  print("finalizers", finalized)

  local closed = 0
  local closer = setmetatable({}, {
    __close = function()
      closed = closed + descend(20)
    end,
  })
  for _ = 1, 4000 do
    local thread = coroutine.create(version.with_closing)
    coroutine.resume(thread, closer, function()
      coroutine.wrap(bounce)(5, 0)
      coroutine.yield()
    end)
    local finish = version.IS_53 and coroutine.resume or coroutine.close
    finish(thread)
  end
  print("closes", closed)

  local loaded = 0
  for round = 1, 2000 do
    loaded = loaded + load(("local function f%d(...) return ... end return (f%d(%d))"):format(round, round, round))()
  end
  print("loads", loaded, bounce(300000, 0))
end

_G.at_close = setmetatable({}, {
  __gc = function()
    print("closing", bounce(300000, 0))
  end,
})
