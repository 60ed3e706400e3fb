local auto = require "spec.support.auto"
local lprof = require "lprof"
local profiles = require "spec.support.profiles"

local SIGUSR2, SIGTERM = 12, 15

local HELPERS = auto.ASK
  .. ([[
  collectgarbage('stop')
  local function signal() native.interrupt_self(%d) end
  local function make(count) for _ = 1, count * 10 do local _ = {} end end
  local function await(path)
    local deadline = os.time() + 60
    repeat for _ = 1, 1e5 do end until require("lfs").attributes(path) or os.time() > deadline
  end
]]):format(SIGUSR2)

-- Returns the profiles in the order of their numbers, and what was printed.
local function watch(settings, source)
  local result, files = auto.watch("dormant,output=%n.lprof," .. settings, HELPERS .. source)
  assert.same({ 0, "" }, { result.status, result.err })
  for index, path in ipairs(files) do
    files[index] = assert(lprof.load(path))
  end
  return files, result.out
end

-- What `make` was asked for in each profile. It makes tables by tens, since Lua may add a block of its own.
local function tables_made(list)
  local counts = {}
  for index, profile in ipairs(list) do
    counts[index] = (profiles.row(profile, "make", "count") or { self = 0 }).self // 10
  end
  return counts
end

describe("a dormant lprof.auto", function()
  it("writes nothing if it never woke", function()
    assert.same({}, (watch("signal=USR2,trigger=now,every=10ms", "burn(0.03)")))
  end)

  it("has no timer, thread or perf event, and leaves SIGTERM alone, before and after a recording", function()
    local _, printed = watch(
      "signal=USR2,every=1h,duration=1h",
      ([[
      local lfs = require "lfs"
      local function count(directory)
        local entries = 0
        for _ in lfs.dir(directory) do entries = entries + 1 end
        return entries
      end
      local function read(path)
        local file = io.open(path)
        local text = file and file:read("a")
        return file and file:close() and text or ""
      end
      local function perf_events()
        local found = ""
        for name in lfs.dir("/proc/self/fd") do
          found = found .. ((lfs.symlinkattributes("/proc/self/fd/" .. name, "target") or ""):match("perf_event") or "")
        end
        return found
      end
      local function report(is_dormant)
        -- A thread that has been joined may be listed for a moment more.
        local deadline = os.time() + 20
        while is_dormant and count("/proc/self/task") > 3 and os.time() < deadline do native.wait_once(1) end
        local caught = tonumber(read("/proc/self/status"):match("SigCgt:%%s*(%%x+)"), 16) >> %d & 1
        print(count("/proc/self/task") - 2, caught, is_dormant and read("/proc/self/timers") .. perf_events())
      end
      report(true) signal() report(false) signal() report(true)]]):format(SIGTERM - 1)
    )
    assert.equal("1\t0\t\n3\t1\tfalse\n1\t0\t\n", printed)
  end)

  for name, trigger in pairs({ ["signal=USR2"] = "signal()", ["trigger=now"] = "ask('now')" }) do
    it("records from each trigger to the next, or to the exit: " .. name, function()
      local source = ("make(1) T make(20) T make(300) T make(4000) T make(5) T make(60)"):gsub("T", trigger)
      assert.same({ 20, 4000, 60 }, tables_made((watch("alloc," .. name, source))))
    end)
  end

  for _, mode in ipairs({ "cpu", "wall" }) do
    it("samples only between the triggers, with labels that were set before: " .. mode, function()
      local written = watch(
        mode .. ",signal=USR2",
        [[
        local function outside() burn(0.02) end
        local function inside() burn(0.06) end
        require("lprof").label("phase", "early")
        outside() signal() inside() signal() outside()]]
      )
      assert.same({ 1, mode }, { #written, written[1]:info().clock })
      assert.is_nil(profiles.row(written[1], "outside"))
      assert.truthy(profiles.row(written[1]:filter({ label = { phase = "early" } }), "inside"))
    end)
  end

  it("splits allocations by the labels that older coroutines have", function()
    local written = watch(
      "alloc,signal=USR2",
      [[
      local function request(route, count)
        require("lprof").label("route", route)
        coroutine.yield()
        make(count)
      end
      local first, second = coroutine.wrap(request), coroutine.wrap(request)
      first("/a", 10) second("/b", 30)
      signal() first() second() signal()]]
    )
    local function under(route)
      return written[1]:filter({ label = { route = route } })
    end
    assert.same({ 10, 30 }, tables_made({ under("/a"), under("/b") }))
  end)

  it("charges a coroutine that began to wait while it was dormant, given suspended", function()
    local written = watch(
      "suspended,signal=USR2",
      [[
      local function await_reply() coroutine.yield() end
      local request = coroutine.wrap(function() require("lprof").label("route", "/a") await_reply() end)
      request() burn(0.02) signal() burn(0.05) signal() request()]]
    )
    local waited = profiles.row(written[1]:filter({ label = { route = "/a" } }), "await_reply").total
    assert.near(1, waited / written[1]:info().duration, 0.1)
  end)

  it("ends a recording after its duration, and can be woken again", function()
    local written = watch(
      "alloc,signal=USR2,duration=30ms",
      "signal() await('1.lprof') make(100) signal() await('2.lprof') make(100)"
    )
    assert.same({ 0, 0 }, tables_made(written))
    assert.is_true(written[1]:info().duration >= 0.03 and written[2]:info().duration >= 0.03)
  end)

  it("writes every so often while it records", function()
    local written =
      watch("alloc,trigger=now,every=20ms,keep=100000", "ask('now') await('2.lprof') make(7) ask('now') make(100)")
    assert.is_true(#written >= 3)
    local whole = written[1]
    for index = 2, #written do
      whole = whole:merge(written[index])
    end
    assert.same({ 7 }, tables_made({ whole }))
  end)

  it("wakes while a coroutine that never yields is running", function()
    local written = watch(
      "alloc,trigger=now",
      [[
      coroutine.wrap(function()
        assert(io.open("now", "w")):close()
        local deadline = os.time() + 60
        repeat for _ = 1, 1e5 do end until not require("lfs").attributes("now") or os.time() > deadline
        make(12)
      end)()]]
    )
    assert.same({ 12 }, tables_made(written))
  end)

  it("counts both of two signals that come before it can act", function()
    local written = watch(
      "alloc,signal=USR2",
      "setmetatable({}, { __gc = function() signal() signal() end }) collectgarbage() await('1.lprof') make(100)"
    )
    assert.same({ 0 }, tables_made(written))
  end)

  it("lets a forked worker wake by itself", function()
    local result, files = auto.watch("alloc,dormant,signal=USR2", HELPERS .. [[
      local child = native.fork()
      if child == 0 then make(1) signal() make(20) signal() make(300) os.exit(0) end
      native.wait_for(child)
      io.write(child)]])
    assert.equal(("alloc-%d-1.lprof"):format(result.out), auto.names(files))
    assert.same({ 20 }, tables_made({ lprof.load(files[1]) }))
  end)

  it("writes on SIGTERM only if it is recording", function()
    for source, expected in pairs({ [""] = "", ["signal()"] = "1.lprof" }) do
      local ending = (" native.interrupt_self(%d) await('never')"):format(SIGTERM)
      local result, files = auto.watch("dormant,signal=USR2,output=%n.lprof", HELPERS .. source .. ending)
      assert.same({ SIGTERM, expected }, { result.signal, auto.names(files) })
    end
  end)

  it("says why it cannot wake, and wakes once it can", function()
    local source = "native.block_sigurg(true) ask('now') native.block_sigurg(false) ask('now')"
    local result, files = auto.watch("dormant,trigger=now,output=%n.lprof", HELPERS .. source)
    assert.matches("^lprof: cannot start recording: [^\n]*SIGURG[^\n]*\n$", result.err)
    assert.equal("1.lprof", auto.names(files))
  end)
end)
