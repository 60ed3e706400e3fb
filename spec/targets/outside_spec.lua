-- lprof exec, attach and stacks on the target.

local shell = require "spec.support.shell"
local target = require "spec.targets.support.target"

if not target.has.outside then
  return
end

local PHASES = [[
  local function light() work.burn(0.05, "light") end
  local function heavy() work.burn(0.15, "heavy") end
]]

-- A wrapper is a program of this machine, which could not load the target's agent. qemu only complains of it.
local function exec(mode, script)
  local path = shell.path(".lprof")
  local words = { "exec", "-q", "-m", mode, "-o", path, "--", target.BARE_LUA, script }
  if target.IS_EMULATED then
    table.insert(words, #words - 1, "qemu-aarch64")
  end
  local result =
    target.run({ target.LUA, target.LPROF, env = "QEMU_LD_PREFIX=/usr/aarch64-linux-gnu", table.unpack(words) })
  assert(shell.read(path), result.err)
  return target.load(path), result
end

describe("lprof exec", function()
  it(
    "finds a known split, and passes on the exit status",
    target.sampled(function()
      local profile, result = exec(
        "cpu",
        target.script(PHASES .. [[
      for _ = 1, 4 do light() heavy() end
      print(100 * work.spent.light / (work.spent.light + work.spent.heavy))
      os.exit(3)
    ]])
      )
      assert(result.status == 3, result.err)
      local light, heavy = target.total(profile, "light"), target.total(profile, "heavy")
      assert.near(tonumber(result.out), 100 * light / (light + heavy), 5)
    end)
  )

  if target.HAS_SHARED_LUA then
    it("counts allocations from inside", function()
      local profile =
        exec("alloc", target.script("local function litter() for _ = 1, 1000 do local _ = {} end end litter()"))
      local rows = profile:filter({ name = "litter" }):types({ metric = "count" })
      assert.same({ "table", 1000 }, { rows[1].name, rows[1].self })
    end)

    it("takes an exact snapshot from inside", function()
      local info = exec("heap", target.script("HEAP = work.make_heap()")):info()
      assert.equal(info.gc_bytes, info.bytes)
      assert.is_true(info.bytes > 300000)
    end)
  end
end)

describe("a running process", function()
  local process

  local function stop()
    if process then
      os.execute("kill -KILL " .. process.id)
      process.pipe:close()
      process = nil
    end
  end

  -- It prints a line when it is ready, and ends by itself if the spec does not end it.
  local function start(source)
    stop()
    local pipe = assert(
      io.popen(
        ("echo $$; exec env %s %s %s"):format(
          target.ENVIRONMENT,
          shell.quote(target.LUA),
          shell.quote(target.script(source))
        )
      )
    )
    process = { pipe = pipe, id = pipe:read("l") }
    return process.id, assert(pipe:read("l"))
  end

  after_each(stop)

  local WAITING = [[
    HEAP = work.make_heap()
    local function linger()
      collectgarbage("stop")
      portable.sleep(0)
      print(collectgarbage("count") * 1024) io.stdout:flush()
      portable.sleep(60)
    end
    linger()
  ]]

  -- To other processes, a program under qemu-user is an x86-64 one, and qemu has no ptrace.
  if target.IS_EMULATED then
    it("under qemu is refused with a message", function()
      local result = target.lprof("attach", "-d", "0.2", (start(WAITING)))
      assert.equal(2, result.status, result.err)
      assert.matches("^lprof: ", result.err)
    end)
    return
  end

  it(
    "gives attach its split",
    target.sampled(function()
      local id = start(PHASES .. "print() io.stdout:flush() for _ = 1, 200 do light() heavy() end")
      local path = shell.path(".lprof")
      target.succeeded(target.lprof("attach", "-q", "-d", "2", "-o", path, id))
      local light, heavy = target.total(path, "light"), target.total(path, "heavy")
      assert.near(25, 100 * light / (light + heavy), 5)
    end)
  )

  it("gives attach a snapshot that adds up, and stacks its coroutines", function()
    local path, id, counted = shell.path(".lprof"), start(WAITING)
    target.succeeded(target.lprof("attach", "-q", "-m", "heap", "-o", path, id))
    local info = target.load(path):info()
    assert.equal(info.gc_bytes, info.bytes)
    -- Printing the count allocates a little.
    assert.near(tonumber(counted), info.bytes, 500)
    local stacks = target.succeeded(target.lprof("stacks", id)).out
    assert.matches("linger", stacks)
    assert.matches("descend", stacks)
  end)
end)
