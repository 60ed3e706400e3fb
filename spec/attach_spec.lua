-- lprof attach and lprof top: time, read from outside.

local noise = require "spec.support.noise"
local profiles = require "spec.support.profiles"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"
local targets = require "spec.support.targets"
local version = require "spec.support.version"

local function attach(target, seconds, ...)
  return targets.result_of("attach", "-d", seconds, target.pid, ...)
end

-- Returns once lprof is recording, which is when it begins to catch SIGTERM.
local function attach_in_background(target, ...)
  local lprof, SIGTERM_BIT = targets.launch({ shell.LPROF, "attach", target.pid, ... }), 1 << 14
  targets.await(function()
    return tonumber(lprof:status("SigCgt"), 16) & SIGTERM_BIT ~= 0
  end)
  return lprof
end

-- Runs the functions in `phases` by turns, timing them itself, and prints their shares at its end.
local TIMED = [[
print("ready")
host.wait(0.3)
local times, total = {}, 0
repeat
  for name, phase in pairs(phases) do
    local began = host.clock()
    phase()
    local time = host.clock() - began
    times[name], total = (times[name] or 0) + time, total + time
  end
until total > 2
for name, time in pairs(times) do print(name, 100 * time / total) end
]]

-- Without a processor for each of the two, samples come in bursts, and are worth fewer.
local function is_crowded(profile)
  local info = profile:info()
  return info.rate * info.interval < 0.95 or info.duration > info.totals.time + 0.5
end

local function assert_split(source, within)
  local target = targets.start(source .. TIMED)
  local profile, phases = attach(target, 60, "-i", "250us"), 0
  within = is_crowded(profile) and 3 * within or within
  for name, share in target:finish():gmatch("(%S+)\t(%S+)") do
    assert.near(tonumber(share), profiles.share(profile, name), within, name)
    phases = phases + 1
  end
  assert.is_true(phases > 1)
  return profile
end

describe("lprof attach #outside", function()
  it("agrees with a program's own timing, through recursion, tiny calls and coroutines", function()
    local profile = assert_split(
      [[
      local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
      local function leaf(x) return x + 1 end
      local generator = coroutine.wrap(function() while true do coroutine.yield() end end)
      local function loop() for _ = 1, 400000 do end end
      local function recursion() fib(21) end
      local function leaves() for i = 1, 50000 do leaf(i) end end
      local function builtins() for i = 1, 30000 do math.sin(i) end end
      local function switches() for _ = 1, 10000 do generator() end end
      local phases = { loop = loop, recursion = recursion, leaves = leaves, builtins = builtins, switches = switches }
      ]],
      3
    )
    assert.near(profiles.share(profile, "recursion"), profiles.share(profile, "fib", "self"), 2)
    assert.is_true(profiles.share(profile, "leaf") > 0)
    noise.at_least(profiles.share(profile, "builtins") / 5, profiles.stack_share(profile, "builtins;math.sin"))
    assert.is_true(targets.has_warning(profile, "This was read from outside"))
  end)

  -- The kernel then updates the thread's cpu time in step with the loop.
  it("is right about a loop that reads its cpu clock about as often as it is sampled", function()
    local target = targets.start([[
      local function light() for _ = 1, 100000 do end end
      local function heavy() for _ = 1, 300000 do end end
      local began, in_light, rounds = os.clock(), 0, 0
      repeat light() heavy() rounds = rounds + 1 until os.clock() - began > 0.1
      print(math.ceil((os.clock() - began) / rounds * 1e6))
      began = os.clock()
      repeat
        local before = os.clock()
        light()
        in_light = in_light + os.clock() - before
        heavy()
      until before - began > 2
      print(100 * in_light / (os.clock() - began))
    ]])
    local profile = attach(target, 60, "-i", target.first_line .. "us")
    assert.near(tonumber(target:finish()), profiles.share(profile, "light"), is_crowded(profile) and 15 or 5)
  end)

  it("gives tiny functions the callers that they really have", function()
    local target = targets.start([[
      local function wave(x) return math.sin(x) + math.cos(x) end
      local function shrink(list) list[1] = 1 return (table.remove(list)) end
      local list = {}
      print("ready")
      while true do local _ = math.abs(wave(1) - shrink(list)) end
    ]])
    local profile = attach(target, 0.7)
    local right, all = profiles.stack_share(profile, "shrink;table.remove"), profiles.share(profile, "table.remove")
    for _, name in ipairs({ "math.sin", "math.cos" }) do
      right, all = right + profiles.stack_share(profile, "wave;" .. name), all + profiles.share(profile, name)
    end
    noise.at_least(0.8, right / all, profile:render("folded"))
  end)

  it("does not count the time in which a thread waits for a processor", function()
    local processor = shell.read("/proc/self/status"):match("Cpus_allowed_list:%s*(%d+)")
    targets.launch({ "taskset", "-c", processor, "sh", "-c", "while :; do :; done" })
    local script = targets.script("print('ready') while true do for _ = 1, 5000 do end host.clock() end")
    local target = targets.launch({ "taskset", "-c", processor, targets.SHARED, script })
    assert.equal("ready", target:line())
    local profile = attach(target, 1.5)
    noise.at_most(1300, profile:info().rate, profile:render("text"))
    local most = targets.has_warning(profile, "lprof was held up") and 40 or 25
    noise.at_most(most, profiles.share(profile, "host.clock"), profile:render("text"))
  end)

  it("charges no function with the time for which it was suspended itself", function()
    local target, path = targets.start("print('ready') burn('work', 60)"), shell.path(".lprof")
    local lprof = attach_in_background(target, "-m", "wall", "-o", path)
    -- lprof sleeps between two samples.
    local function await_samples()
      local sleeps = lprof:status("voluntary_ctxt_switches") + 20
      targets.await(function()
        return tonumber(lprof:status("voluntary_ctxt_switches")) > sleeps
      end)
    end
    await_samples()
    lprof:signal("STOP")
    os.execute("sleep 0.5")
    lprof:signal("CONT")
    await_samples()
    lprof:signal("INT")
    assert.matches("lprof was held up", lprof:finish())
    noise.at_least(0.45, profiles.row(require("lprof").load(path), "(unknown)").self)
  end)

  it("reads a process whose first thread has ended", function()
    local target = targets.start([[host.leave(BURN .. "host.wait(0.05) print('ready') burn('survivor', 60)")]])
    noise.at_least(90, profiles.share(attach(target, 0.3), "survivor"))
    assert.matches("survivor", shell.output({ shell.LPROF, "stacks", target.pid }))
  end)

  it("follows a thousand coroutines that C resumes for moments", function()
    local profile = assert_split(
      [[
      local function light() while true do for _ = 1, 3000 do end coroutine.yield() end end
      local function heavy() while true do for _ = 1, 9000 do end coroutine.yield() end end
      local function many(body)
        local list = {}
        for index = 1, 500 do list[index] = coroutine.create(body) end
        return function() host.schedule(list) end
      end
      local phases = { light = many(light), heavy = many(heavy) }
      ]],
      5
    )
    noise.at_least(60, profiles.stack_share(profile, "host.schedule;heavy"))
  end)

  it("tells computing from waiting, and its totals are the clocks' own", function()
    local target = targets.start([[
      local function nap() host.wait(0.06) end
      print("ready")
      while true do burn("compute", 0.01) nap() end
    ]])
    local function cpu_time()
      return shell.read(("/proc/%d/schedstat"):format(target.pid)):match("%d+") / 1e9
    end
    local before = cpu_time()
    local cpu = attach(target, 1)
    local used = cpu_time() - before
    noise.at_least(90, profiles.share(cpu, "compute"))
    assert.is_true(cpu:info().totals.time <= used + 0.01)
    noise.at_least(used * 0.6, cpu:info().totals.time)
    local wall = attach(target, 1, "-m", "wall")
    assert.near(wall:info().duration, wall:info().totals.time, 0.03)
    -- On a busy machine, computing takes longer by the wall clock.
    assert.near(68, profiles.stack_share(wall, "nap;host.wait"), 23)
  end)

  it("labels the time of several states on several threads, and finds those that start later", function()
    local target = targets.start([[
      print("ready")
      host.wait(0.3)
      local threads = { host.spawn(BURN .. "burn('first', 0.6)"), host.spawn(BURN .. "burn('second', 0.3)") }
      host.join(threads[1])
      host.join(threads[2])
    ]])
    local profile = attach(target, 60)
    -- With two threads busy, lprof may wait for a processor, and then says that it has missed a stretch.
    local missed = math.min((profiles.row(profile, "(unknown)") or { total = 0 }).total, 0.15)
    assert.near(0.6, profiles.row(profile, "first").total, 0.08 + missed)
    assert.near(0.3, profiles.row(profile, "second").total, 0.08 + missed)
    local states = profile:labels({ key = "state" })
    local heaviest = profile:filter({ label = { state = states[1].name } })
    noise.at_least(85, profiles.share(heaviest, "first") + profiles.share(heaviest, "(unknown)"))
    assert.is_nil(profiles.row(heaviest, "second"))
    local path = shell.path(".pb.gz")
    assert(profile:save(path))
    assert.matches("process: Total.*state: Total", readers.pprof("-tags", path))
  end)

  it("soon sees the state of a new thread, which maps a heap only after it was found", function()
    local target = targets.start([[
      print("ready")
      local source = BURN .. "burn('early', 0.08) host.wait(60)"
      for _ = 1, 3 do host.wait(0.45) host.spawn(source, true) end
      host.wait(0.2)
      host.exit(0)
    ]])
    noise.at_least(0.1, assert(profiles.row(attach(target, 60), "early")).total)
  end)

  it("follows many states that move between threads", function()
    local target = targets.start([[
      print("ready")
      host.wait(0.3)
      host.pool(BURN .. "function job() burn('served', 0.002) end", 20, 400)
    ]])
    local profile = attach(target, 60)
    assert.near(0.7, profiles.row(profile, "served").total, 0.2)
    noise.at_least(20, #profile:labels({ key = "state" }))
  end)

  it("sees a script that runs in no protected call", function()
    local target = targets.start("print('ready') burn('bare', 60)", "bare")
    noise.at_least(90, profiles.share(attach(target, 0.3), "bare"))
  end)

  it("gives the names that a profile from inside gives", function()
    local source = [[
      package.preload.codec = load([==[
        local M = {}
        function M.decode(text) for _ in text:gmatch(".") do for _ = 1, 300 do end end end
        return M]==], "=codec")
      local codec = require "codec"
      Player = {}
      function Player:update() for _ in ipairs(self) do end codec.decode(("x"):rep(200)) table.sort(self) end
      local player = setmetatable({}, { __index = Player })
      for index = 1, 1000 do player[index] = index end
      local handlers = { on_tick = function() player:update() string.rep("ab", 30000):gmatch("c")() end }
      local step = coroutine.wrap(function() while true do pcall(handlers.on_tick) coroutine.yield() end end)
      print("ready")
      repeat for _ = 1, 20 do step() end until os.clock() > 0.8
    ]]
    local function notable(profile)
      local names = {}
      for _, row in ipairs(profile:functions()) do
        names[row.name] = row.total > 0.05 * profile:tree().total or nil
      end
      -- These are no functions. Time is unknown whenever the machine holds lprof up.
      names["(garbage collector)"], names["(unknown)"] = nil, nil
      return names
    end
    local outside = attach(targets.start(source), 60)
    local inside = targets.result_of("exec", targets.SHARED, targets.script(source))
    for name in pairs(notable(inside)) do
      assert.truthy(profiles.row(outside, name), name)
    end
    for name in pairs(notable(outside)) do
      assert.truthy(profiles.row(inside, name), name)
    end
    assert.is_true(notable(outside)["codec.decode"] and notable(outside)["(coroutine.wrap)"])
  end)

  it("keeps up with code that is loaded, dropped and loaded again at the same addresses", function()
    local target = targets.start([[
      print("ready")
      while true do
        for _, name in ipairs({ "=aaaa", "=bbbb", "=bbbb", "=bbbb" }) do
          load("for _ = 1, 500000 do end", name)()
          collectgarbage()
        end
      end
    ]])
    local profile, times = attach(target, 1), {}
    for _, row in ipairs(profile:functions()) do
      times[row.source] = (times[row.source] or 0) + row.self
    end
    assert.near(0.25, times.aaaa / (times.aaaa + times.bbbb), 0.1)
    local on_wrong_lines = 0
    for _, row in ipairs(profile:lines()) do
      on_wrong_lines = on_wrong_lines + (row.source == "bbbb" and row.line ~= 1 and row.self or 0)
    end
    -- A sanitizer makes a look last until the next chunk has been loaded.
    assert.is_true(os.getenv("SANITIZE") ~= nil or on_wrong_lines < 0.004 * times.bbbb + 0.002)
  end)

  -- Lets a program damage its own tables, as they look to a reader that comes too late.
  local DAMAGING = [[
    collectgarbage("stop")
    GAME = { systems = { physics = load("return function() while true do end end", "=engine")() } }
    local TAG, NODES, TABLE_VALUE, STRAY_TAG = 8, 24, "\x45", "\x05"
    local memory = assert(io.open("/proc/self/mem", "r+b"))
    memory:setvbuf("no")
    local function address(object) return tonumber(tostring(object):match("0x%x+")) end
    local function overwrite(at, bytes) assert(memory:seek("set", at) and memory:write(bytes)) end
  ]]

  -- The modules stand for a freed table, one whose block now holds a value, and one whose freed node has a stray tag.
  it("goes on finding names past tables that are freed while it reads", function()
    local target = targets.start(DAMAGING .. [[
      local freed, reused, holder = {}, {}, { key = {} }
      package.loaded.freed, package.loaded.reused, package.loaded.holder = freed, reused, holder
      overwrite(address(freed) + TAG, ("\17"):rep(32))
      overwrite(address(reused) + TAG, TABLE_VALUE .. ("\17"):rep(31))
      overwrite(address(holder.key) + TAG, ("\17"):rep(32))
      memory:seek("set", address(holder) + NODES)
      overwrite(("T"):unpack(memory:read(8)) + TAG, STRAY_TAG)
      print("ready")
      pcall(GAME.systems.physics)]])
    noise.at_least(51, profiles.share(attach(target, 0.3), "systems.physics"))
  end)

  -- No process is sampled during a search for names. Each try at a wild address costs lprof a page fault.
  it("does not keep trying memory that has gone, as all of it does when a process ends", function()
    local target = targets.start(DAMAGING .. [[
      package.loaded.gone = {}
      for key = 1, 10000 do package.loaded.gone[-key] = true end
      overwrite(address(package.loaded.gone) + NODES, ("T"):pack(1 << 20))
      print("ready")
      pcall(GAME.systems.physics)]])
    local function page_faults()
      return tonumber(shell.read("/proc/self/stat"):match("%) %a" .. (" %S+"):rep(6) .. " (%d+)"))
    end
    local outside = require "lprof.outside"
    local subject = version.scoped(assert(outside.open(target.pid)))
    assert(subject:search() > 0 and subject:record({}))
    repeat
      outside.sample({ subject }, 0.02)
    until assert(subject:profiles("wall"))[1].result:functions()[2]
    subject:settle()
    local before = page_faults()
    subject:settle()
    local faults = page_faults() - before
    assert(faults < 1000, faults .. " page faults")
  end)

  it("counts no more cpu time than has elapsed, however long ago its last sample was", function()
    local outside = require "lprof.outside"
    local subject = version.scoped(assert(outside.open(targets.start("print('ready') while true do end").pid)))
    assert(subject:search() > 0 and subject:record({}))
    outside.sample({ subject }, 0.05)
    os.execute("sleep 0.3")
    subject:settle()
    local info = assert(subject:profiles("cpu"))[1].result:info()
    -- At the start, the kernel's figure may be a tick old.
    assert(info.totals.time < info.duration + 0.02, ("%f s in %f s"):format(info.totals.time, info.duration))
  end)

  it("survives stacks that grow and shrink without end", function()
    local target = targets.start([[
      local function dive(depth) if depth > 0 then dive(depth - 1) end return depth end
      print("ready")
      while true do coroutine.wrap(dive)(5000) dive(20000) collectgarbage() end
    ]])
    local profile = attach(target, 0.5)
    noise.at_least(30, profiles.share(profile, "dive"))
    assert.is_true(targets.has_warning(profile, "Stacks deeper"))
  end)

  it("never stops the process, nor breaks its waits, and ends on Ctrl-C", function()
    local target = targets.start("print('ready') print(host.wait(1))")
    local path = shell.path(".lprof")
    local lprof = attach_in_background(target, "-m", "wall", "-q", "-o", path)
    os.execute("sleep 0.4")
    lprof:signal("INT")
    assert.equal("", lprof:finish())
    assert.equal("false\n", target:finish())
    noise.at_least(90, profiles.share(require("lprof").load(path), "host.wait"))
  end)

  it("reads a process in other mount and pid namespaces, with its own source files", function()
    local unshare = { "unshare", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child" }
    if shell.run({ "unshare", "--map-root-user", "--mount", "--pid", "--fork", "true" }).status ~= 0 then
      return pending("namespaces are not allowed here")
    end
    local directory = shell.directory()
    local source = "local function hidden() while true do end end\nprint('ready') hidden()"
    local script = 'mount -t tmpfs none "$1" && echo "$2" > "$1/main.lua" && exec "$3" "$1/main.lua"'
    local words = { "sh", "-c", script, "sh", directory, source, targets.STATIC or targets.SHARED }
    local outer = targets.launch(table.move(words, 1, #words, #unshare + 1, unshare))
    assert.equal("ready", outer:line())
    local pid, page =
      shell.output({ "sh", "-c", "grep -ls '^PPid:.'$1'$' /proc/[0-9]*/status || true", "sh", outer.pid }):match("%d+"),
      shell.path(".html")
    noise.at_least(90, profiles.share(attach({ pid = pid }, 0.2, "-o", page), "hidden"))
    assert.matches("while true do end", shell.read(page), 1, true)
    assert.matches("computing on OS thread " .. pid .. "\n  hidden", shell.output({ shell.LPROF, "stacks", pid }))
  end)

  it("reads every version of Lua that is installed, whichever it runs on itself", function()
    for _, lua in ipairs({ "lua5.3", "lua5.4" }) do
      local script = "local function spin() repeat for _ = 1, 1e5 do end until os.clock() > 0.3 end spin()"
      noise.at_least(50, profiles.share(targets.result_of("exec", lua, "-e", script), "spin"), lua)
    end
  end)

  it("says in one line why it cannot read a process, and what to do", function()
    local function assert_refusal(pattern, ...)
      local run = shell.run({ shell.LPROF, ... })
      assert.equal(2, run.status)
      assert.matches("^lprof: [^\n]*" .. pattern .. "[^\n]*\n$", run.err)
    end
    local sleeper = targets.launch({ "sleep", "60" })
    local can_read = not shell.run({ shell.LPROF, "stacks", sleeper.pid }).err:find("no permission")
    for _, command in ipairs({ "attach", "top", "stacks" }) do
      assert_refusal("is not running; .*pgrep", command, "4194303")
      assert_refusal(can_read and "has no Lua in it; " or "no permission", command, sleeper.pid)
    end
    assert_refusal("PID takes a positive whole number", "attach", "nginx")
    assert_refusal("cannot be seen from outside; .*exec", "attach", "-m", "alloc", sleeper.pid)
    assert_refusal("either a process id or", "stacks")
    assert_refusal("No such file", "attach", "-o", "/no/such/place.lprof", sleeper.pid)
  end)

  it("says how to get permission", function()
    local target = targets.start("print('ready') host.wait(60)")
    -- A new user namespace has no rights over the processes outside it.
    local run = shell.run({ "unshare", "--user", shell.LPROF, "attach", target.pid })
    if run.err:find("^unshare") then
      return pending("namespaces are not allowed here")
    end
    assert.matches("^lprof: no permission to read process %d+; .*CAP_SYS_PTRACE[^\n]*\n$", run.err)
  end)
end)

describe("lprof top #outside", function()
  local SOURCE = [[
    ballast = ("x"):rep(1000)
    local kept = {}
    for index = 1, 5000 do kept[index] = ballast .. index end
    local function outer() burn("hot", 0.01) host.wait(0.08) end
    print("ready")
    while true do outer() end
  ]]

  it("prints tables where there is no terminal", function()
    local output = shell.output({ shell.LPROF, "top", "-d", "2.2", targets.start(SOURCE).pid })
    assert.matches("%d+%% cpu, heap 5%.%d+ MB", output)
    assert.matches("%*Self[^\n]*Function[^\n]*\n[^\n]* hot +hot:1\n", output)
    assert.equal(2, select(2, output:gsub("Defined at", "")))
  end)

  it("sorts by its keys, counts waiting on request, and gives the terminal back", function()
    local command = ("%s top %d; stty"):format(shell.quote(shell.LPROF), targets.start(SOURCE).pid)
    local keys = "(sleep 0.8; printf w; sleep 0.2; printf 2; sleep 0.2; printf q; sleep 0.4)"
    local output = shell.output({ "sh", "-c", keys .. ' | NO_COLOR=1 script -qec "$1" /dev/null', "sh", command })
    assert.matches("with waiting.-%*Self[^\n]*\n[^\n]* host%.wait ", output)
    assert.matches("%*Total[^\n]*\n[^\n]*\n[^\n]*\n[^\n]* host%.wait ", output)
    assert.matches("\27[?1049l", output, 1, true)
    assert.does_not.match("%-icanon", output)
  end)
end)
