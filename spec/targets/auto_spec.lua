-- lprof.auto on the target.

local heaps = require "spec.support.heaps"
local lfs = require "lfs"
local shell = require "spec.support.shell"
local target = require "spec.targets.support.target"

local BUSY = "local function busy() work.burn(%g) end busy() print(work.spent['']) "

local function assert_has_time(result, paths)
  local spent, recorded = tonumber(result.out), 0
  for _, path in ipairs(paths) do
    recorded = recorded + target.total(path, "busy")
  end
  assert.near(spent, recorded, target.margin(spent) + 0.1 * spent)
end

local function files_in(directory)
  local paths = {}
  for name in lfs.dir(directory) do
    paths[#paths + 1] = name:find("[^.]") and directory .. "/" .. name or nil
  end
  table.sort(paths)
  return paths
end

-- Touches a file, and computes in a coroutine that never yields until the file is gone.
-- The file is never open under its own name, since Windows could not remove it then.
local ASK = [[
  local function ask(path)
    assert(io.open(path .. ".new", "w")):close()
    assert(os.rename(path .. ".new", path))
    local deadline = portable.wall_time() + 20
    local function busy()
      repeat
        work.burn(0.02)
        assert(portable.wall_time() < deadline, "the trigger was not answered")
      until not os.rename(path, path)
    end
    coroutine.wrap(busy)()
  end
]]

describe("lprof.auto", function()
  it(
    "writes its output at the end",
    target.sampled(function()
      local path = shell.path(".lprof")
      local result = target.succeeded(target.watch("output=" .. path, BUSY:format(0.2)))
      assert.equal("", result.err)
      assert_has_time(result, { path })
    end)
  )

  it(
    "writes it at os.exit, and keeps the status",
    target.sampled(function()
      local path = shell.path(".lprof")
      local result = target.watch("output=" .. path, BUSY:format(0.2) .. "os.exit(7)")
      assert(result.status == 7, result.err)
      assert_has_time(result, { path })
    end)
  )

  it(
    "writes a file for each period, and they add up",
    target.sampled(function()
      local directory = shell.directory()
      local result =
        target.succeeded(target.watch(("every=150ms,output=%s/%%n.lprof"):format(directory), BUSY:format(0.6)))
      assert.is_true(#files_in(directory) >= 3)
      assert_has_time(result, files_in(directory))
    end)
  )

  it("answers a trigger while a coroutine is busy", function()
    local directory, trigger = shell.directory(), shell.path()
    local source = ASK .. ("work.burn(0.1) ask(%q)"):format(trigger)
    target.succeeded(target.watch(("trigger=%s,output=%s/%%n.lprof"):format(trigger, directory), source))
    assert.equal(2, #files_in(directory))
    assert.is_true(target.total(files_in(directory)[1], "spec.targets.support.work.burn") > 0)
  end)

  it("takes snapshots on a trigger and at the end", function()
    local directory, trigger = shell.directory(), shell.path()
    local source = ASK .. ("A = work.make_heap() ask(%q) B = work.make_heap()"):format(trigger)
    target.succeeded(target.watch(("heap,trigger=%s,output=%s/%%n.lprof"):format(trigger, directory), source))
    local counts = {}
    for index, path in ipairs(files_in(directory)) do
      local snapshot = target.load(path)
      assert.equal(snapshot:info().gc_bytes, snapshot:info().bytes)
      counts[index] = heaps.row(snapshot:classes(), "Item").count
    end
    assert.same({ 500, 1000 }, counts)
  end)

  if target.has.signal then
    it("writes a file on a signal", function()
      local directory = shell.directory()
      local source = ([[
        os.execute("kill -USR2 $PPID")
        local deadline = portable.wall_time() + 20
        repeat
          work.burn(0.02)
          assert(portable.wall_time() < deadline, "the signal was not answered")
        until io.open(%q)
      ]]):format(directory .. "/1.lprof")
      target.succeeded(target.watch(("signal=USR2,output=%s/%%n.lprof"):format(directory), source))
      assert.equal(2, #files_in(directory))
    end)
  end

  if target.has.sigterm then
    it("writes its output on SIGTERM", function()
      local path = shell.path(".lprof")
      local result =
        target.watch("sigterm=true,output=" .. path, BUSY:format(0.1) .. "os.execute('kill $PPID') work.burn(20)")
      assert.equal(15, result.signal or result.status - 128)
      assert.is_true(target.total(path, "busy") > 0)
    end)
  end
end)
