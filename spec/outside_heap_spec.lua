-- Snapshots and stacks, read from outside a process or from its core file.

local outside = require "lprof.outside"
local scenes = require "spec.support.scenes"
local shell = require "spec.support.shell"
local targets = require "spec.support.targets"
local version = require "spec.support.version"

local function snapshot_of(target, ...)
  return targets.result_of("attach", "-m", "heap", target.pid, ...)
end

local function stacks(...)
  return shell.output({ shell.LPROF, "stacks", ... })
end

local function count_of(snapshot, class)
  for _, row in ipairs(snapshot:classes()) do
    if row.name == class then
      return row.count
    end
  end
end

local CHURN = [[
  local ring, index = {}, 0
  local function make(n)
    local list = {}
    for i = 1, n % 40 do list[i], list["k" .. i] = { i }, ("x"):rep(i * 3) .. n end
    return { list, function() return list end, coroutine.wrap(function() coroutine.yield(n) end) }
  end
  print("ready")
  while true do
    index = index + 1
    ring[index % 200] = make(index)
    ring[index % 200][3]()
  end
]]

-- Prints Lua's count, and then allocates no more.
local COUNT_AND_WAIT = [[
  collectgarbage("stop")
  local function report() io.stdout:write(math.tointeger(collectgarbage("count") * 1024), "\n") end
  local function wait(seconds) return host.wait(seconds) end
  wait(0)
]]

describe("a snapshot from outside #outside", function()
  it("has the size that the program itself counts, and does not wake a process that sleeps", function()
    local target = targets.start(scenes.SMALL_HEAP .. COUNT_AND_WAIT .. [[
      report() report() report()
      print(wait(1.5))
    ]])
    target:line()
    local count = tonumber(target:line())
    local snapshot = snapshot_of(target)
    assert.equal(count, snapshot:info().bytes)
    assert.same({}, snapshot:info().warnings)
    assert.equal(3, count_of(snapshot, "Point"))
    stacks(target.pid)
    assert.equal("false\n", target:finish())
  end)

  for _, mode in ipairs(version.COLLECTOR_MODES) do
    it("equals Lua's count 100 times in a row while the " .. mode .. " collector and the program work", function()
      local target = targets.start((version.IS_53 and "" or ("collectgarbage(%q)"):format(mode)) .. CHURN)
      local subject, counts = version.scoped(assert(outside.open(target.pid))), {}
      assert.equal(1, subject:search())
      for _ = 1, 100 do
        local snapshot = assert(subject:snapshots({}))[1].result
        local info = snapshot:info()
        assert.equal(info.gc_bytes, info.bytes)
        counts[info.bytes] = true
        snapshot:close()
      end
      assert.truthy(next(counts, next(counts)))
    end)
  end

  it("counts what a running function's registers hold as alive", function()
    local target = targets.start([[
      local function hold()
        local a, b = type(1), type(2)
        local held = setmetatable({}, { __name = "Held" })
        print("ready")
        local copy = { held }
        held = nil
        while copy do end
      end
      hold()
    ]])
    local snapshot = snapshot_of(target)
    assert.truthy(snapshot:paths(snapshot:objects({ class = "Held" })[1].id)[1])
  end)

  it("lets lprof leaks name what holds a leak, whatever garbage there is", function()
    local target = targets.start([[
      local Session = { __name = "Session" }
      SESSIONS = {}
      print("ready")
      while true do
        SESSIONS[#SESSIONS + 1] = setmetatable({ id = #SESSIONS }, Session)
        for i = 1, 3000 do local _ = { i } end
      end
    ]])
    local before, after = shell.path(".lprof"), shell.path(".lprof")
    shell.output({ shell.LPROF, "attach", "-q", "-m", "heap", "-o", before, target.pid })
    os.execute("sleep 0.3")
    shell.output({ shell.LPROF, "attach", "-q", "-m", "heap", "-o", after, target.pid })
    assert.matches(
      "\n\n  %+[^\n]* Session, held by SESSIONS%[%*%]",
      shell.output({ shell.LPROF, "leaks", before, after })
    )
  end)

  it("holds all the states of a process, or the one that is asked for", function()
    local target = targets.start([[
      local function source(class, count)
        return ("local class = { __name = %q } KEPT = {} for i = 1, %d do KEPT[i] = setmetatable({}, class) end "):format(class, count)
      end
      load(source("Outer", 100))()
      host.run(source("Inner", 200) .. "print('ready') host.wait(60)")
    ]])
    local all = snapshot_of(target)
    assert.same({ 100, 200, 2 }, { count_of(all, "Outer"), count_of(all, "Inner"), count_of(all, "(globals)") })
    assert.equal(all:info().gc_bytes, all:info().bytes)
    assert.matches("KEPT%[", all:paths(all:objects({ class = "Inner" })[1].id)[1].text)
    local sizes = snapshot_of(target, "--state", "1"):info().bytes + snapshot_of(target, "--state", "2"):info().bytes
    assert.equal(all:info().bytes, sizes)
    assert.matches("has no state 3", shell.run({ shell.LPROF, "stacks", "--state", "3", target.pid }).err)
  end)

  it("leaves out the state that a loaded lprof has made, and keeps the program's class names", function()
    local target = targets.launch({
      targets.SHARED,
      shell.script([[
      local class = {}
      require("lheap").name(class, "Named")
      KEPT = setmetatable({}, class)
      print("ready") host.wait(60)
    ]]),
    })
    assert.equal("ready", target:line())
    local snapshot = snapshot_of(target)
    assert.same({ 1, 1 }, { count_of(snapshot, "(globals)"), count_of(snapshot, "Named") })
  end)

  it("lets the process run on, with all its signals, wherever lprof is killed", function()
    local target = targets.start([[
      local kept = {}
      for index = 1, 300000 do kept[index] = { index } end
      local counted = host.signals()
      print("ready")
      while counted < 12 do counted = host.signals() end
      print("counted all")
    ]])
    local caught = 0
    for _ = 1, 12 do
      local lprof = targets.launch({ shell.LPROF, "attach", "-m", "heap", target.pid })
      local deadline = outside.now() + (caught > 0 and 0.5 or 3)
      repeat
        local is_paused = target:status("State") == "t"
        caught = caught + (is_paused and 1 or 0)
      until is_paused or outside.now() > deadline
      os.execute(("kill -s RTMIN %d; kill -KILL %d"):format(target.pid, lprof.pid))
      lprof:finish()
    end
    assert.is_true(caught > 0)
    assert.equal("counted all\n", target:finish())
  end)

  it("leaves a stopped process stopped", function()
    local target = targets.start(CHURN)
    target:signal("STOP")
    target:await_state("T")
    assert.matches(", stopped on OS thread", stacks(target.pid))
    -- Once let go, it runs for a moment in the kernel to stop again.
    target:await_state("T")
  end)
end)

describe("lprof stacks #outside", function()
  it("counts like coroutines together, leaves out garbage, and says who waits for whom", function()
    local target = targets.start(scenes.SMALL_HEAP .. [[
      collectgarbage("stop")
      local function forgotten() coroutine.yield() end
      (function() for _ = 1, 5 do coroutine.wrap(forgotten)() end end)()
      local function descend(depth) if depth > 0 then descend(depth - 1) end print("ready") host.wait(60) end
      local function stuck() descend(500) end
      host.schedule({ coroutine.create(stuck) })
    ]])
    target:await_state("S")
    local text = stacks(target.pid)
    assert.matches("1 coroutine, blocked on OS thread " .. target.pid .. "\n  host%.wait +%[C%]\n  descend ", text)
    assert.matches(
      "descend +%S+  %(501 times%)\n  stuck +%S+\n\nMain thread, waiting for the one above\n  host%.schedule",
      text
    )
    assert.matches("3 coroutines, suspended\n  coroutine%.yield +%[C%]\n  wait_for ", text)
    assert.matches("1 coroutine, not started\n  wait_for ", text)
    assert.matches("1 coroutine, ended by an error\n  error ", text)
    assert.matches("7 coroutines %(1 finished%)", text)
    assert.does_not.match("forgotten", text)
    assert.does_not.match("attempts", text)
  end)

  it("gives the lines that Lua's own traceback gives, and values on request", function()
    local target = targets.start(scenes.SMALL_HEAP .. [[
      local hostile = "\27[2J\n"
      print((debug.traceback(waiting[1]):gsub("\n", " ")))
      host.wait(60)
    ]])
    local text = stacks("--locals", target.pid)
    local lines = {}
    for line in text:match("3 coroutines.-\n\n"):gmatch("\n  %S[^\n]*%.lua:(%d+)") do
      lines[#lines + 1] = ("%%.lua:%d:.*"):format(line)
    end
    assert.equal(2, #lines)
    assert.matches(table.concat(lines), target.first_line)
    assert.matches('request = "GET /xxx+"\n +attempts = 3\n +ratio = 0%.5\n +point = Point {x = 1}\n', text)
    assert.matches('hostile = "\\x1b[2J\\x0a"', text, 1, true)
  end)

  it("points into an endless loop, which never saves its place", function()
    local script = shell.script("local n = 0 print('ready')\nwhile n >= 0 do n = n + 1 end")
    local target = targets.launch({ targets.SHARED, script })
    assert.equal("ready", target:line())
    local after_print = targets.await(function()
      local text = stacks(target.pid)
      return not text:find("\n  print ") and text
    end)
    assert.matches("%(main chunk%) +%S+%.lua:2\n$", after_print)
  end)

  it("keeps both ends of a deep stack", function()
    local target = targets.start([[
      local odd
      local function even(n) if n == 0 then print("ready") host.wait(60) end odd(n - 1) end
      function odd(n) even(n - 1) end
      even(10000)
    ]])
    local text = stacks(target.pid)
    local shown = select(2, text:gsub("\n  even ", "")) + select(2, text:gsub("\n  odd ", ""))
    assert.equal(10001, shown + text:match("([%d,]+) more frames"):gsub(",", ""))
    assert.matches("%(main chunk%)", text)
  end)
end)

describe("a core file #outside", function()
  local function small_core()
    local path = shell.path(".core")
    local script = scenes.SMALL_HEAP
      .. COUNT_AND_WAIT
      .. ("local path = %q report() report() host.dump(path)"):format(path)
    local output = shell.output({ env = "LD_PRELOAD=", targets.STATIC or targets.SHARED, shell.script(script) })
    return path, tonumber(output:match("(%d+)\n$"))
  end

  local function needs_plain_malloc(body)
    return function()
      return os.getenv("SANITIZE") and pending("a sanitizer's heap does not fit a small core file") or body()
    end
  end

  it(
    "from the kernel gives a snapshot and stacks",
    needs_plain_malloc(function()
      local directory = shell.directory()
      local script = shell.script(scenes.SMALL_HEAP .. COUNT_AND_WAIT .. [[
      local function crash() host.raise(6) end
      report() report() crash()
    ]])
      local command = 'cd "$1" && ulimit -c unlimited && exec "$2" "$3"'
      local pattern = shell.read("/proc/sys/kernel/core_pattern")
      local run = not pattern:find("[/|]")
        and shell.run({ "sh", "-c", command, "sh", directory, targets.SHARED, script })
      local name = outside.list_directory(directory)[1]
      if not name then
        return pending("core files are off here, or go elsewhere")
      end
      local core = directory .. "/" .. name
      assert.equal(
        tonumber(run.out:match("(%d+)\n$")),
        targets.result_of("attach", "-m", "heap", "--core", core):info().bytes
      )
      assert.matches("Main thread, active on OS thread %d+\n  host.raise +%[C%]\n  crash ", stacks("--core", core))
    end)
  )

  it(
    "that is cut short, or is none, is refused in one line with a remedy",
    needs_plain_malloc(function()
      local path, count = small_core()
      assert.equal(count, targets.result_of("attach", "--core", path):info().bytes)
      local whole = shell.read(path)
      for content, pattern in pairs({
        [whole:sub(1, -2)] = "is truncated; .*ulimit",
        [whole:sub(1, 100)] = "is truncated; ",
        [""] = "is truncated; ",
        ["\x28\xB5\x2F\xFD" .. whole] = "is not the core file.*unpack",
        [whole:gsub("not enough memory", "not enough MEMORY")] = "has no Lua",
      }) do
        local run = shell.run({ shell.LPROF, "stacks", "--core", shell.write(shell.path(), content) })
        assert.equal(2, run.status)
        assert.matches("^lprof: [^\n]*" .. pattern .. "[^\n]*\n$", run.err)
      end
    end)
  )

  it(
    "with pointers that lead anywhere gives a result or an error, and says when sizes are off",
    needs_plain_malloc(function()
      local whole, path = shell.read((small_core())), shell.path()
      local pointers, outcomes = {}, {}
      for at = 1, #whole - 7, 8 do
        pointers[#pointers + 1] = string.unpack("<i8", whole, at) >> 40 > 0
            and string.unpack("<i8", whole, at) >> 47 == 0
            and at
          or nil
      end
      math.randomseed(12)
      for _ = 1, 300 do
        local damaged = whole
        for _ = 1, 6 do
          local at, from = pointers[math.random(#pointers)], pointers[math.random(#pointers)]
          damaged = damaged:sub(1, at - 1) .. whole:sub(from, from + 7) .. damaged:sub(at + 8)
        end
        local subject = outside.open(shell.write(path, damaged))
        local states = subject and subject:search() > 0 and subject:stacks({ locals = true }) and subject:snapshots({})
        local info = states and states[1] and states[1].result:render("text") and states[1].result:info()
        assert.is_true(not info or (info.bytes == info.gc_bytes) == (#info.warnings == 0))
        outcomes[info and #info.warnings or "error"] = true
        if subject then
          subject:close()
        end
      end
      assert.same({ [0] = true, true, error = true }, outcomes)
    end)
  )
end)
