-- The C API on the target, in a host that links liblprof.a.

local shell = require "spec.support.shell"
local target = require "spec.targets.support.target"

-- Returns the directory of the results, and the figures that the host printed.
local function host(scene, source)
  local directory, figures = shell.directory(), {}
  for line in target.host(scene, target.script(source), directory):gmatch("[^\n]+") do
    figures[#figures + 1] = tonumber(line)
  end
  return directory, figures
end

local WORKERS = [[
  local function task1() work.burn(0.2) end
  local function task2() work.burn(0.3) end
  local function task3() work.burn(0.4) end
  local number = ...
  if number == 1 then task1() elseif number == 2 then task2() else task3() end
]]

local function assert_each_has_its_own(scene, threads)
  local directory, seconds = host(scene, WORKERS)
  assert.equal(threads, #seconds)
  for number, spent in ipairs(seconds) do
    local profile = target.load(("%s/%d.lprof"):format(directory, number))
    assert.near(spent, profile:info().totals.time, target.margin(spent) + 0.02, "thread " .. number)
    assert.near(spent, target.total(profile, "task" .. number), target.margin(spent) + 0.02, "task " .. number)
    assert.equal(0, target.total(profile, "task" .. number % threads + 1))
  end
end

describe("a host", function()
  it(
    "records several threads at once, each with its own state and its own time",
    target.sampled(function()
      assert_each_has_its_own("threads", 3)
    end)
  )

  it(
    "keeps the time of a thread that ends while it is recorded, and adds none of the next one's",
    target.sampled(function()
      assert_each_has_its_own("abandon", 2)
    end)
  )

  it("gets a snapshot with every byte that its allocator has given out", function()
    local directory, live_bytes = host("heap", "HEAP = work.make_heap()")
    assert.equal(live_bytes[#live_bytes], target.load(directory .. "/1.lprof"):info().bytes)
  end)
end)
