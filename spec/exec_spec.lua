-- lprof exec, and lprof run --follow.

local noise = require "spec.support.noise"
local outside = require "lprof.outside"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"
local targets = require "spec.support.targets"

local function exec(source, ...)
  local words = { ... }
  table.move({ "--", targets.SHARED, targets.script(source) }, 1, 3, #words + 1, words)
  return targets.result_of("exec", table.unpack(words))
end

local function assert_time(seconds, profile, name)
  assert.near(seconds, assert(profiles.row(profile, name), name).total, 0.03 + seconds / 10, name)
end

local function count_of(snapshot, class)
  return #snapshot:objects({ class = class })
end

local KEEP =
  "function keep(class, count) KEPT = {} for i = 1, count do KEPT[i] = setmetatable({}, { __name = class }) end end "

describe("lprof exec", function()
  it("records a program's threads, children and grandchildren in one labelled profile", function()
    local child = ("%s %s"):format(shell.quote(targets.SHARED), shell.quote(targets.script("burn('in_child', 0.2)")))
    local profile, run = exec(([[
      burn("in_main", 0.1)
      host.join(host.spawn(BURN .. "burn('in_thread', 0.3)"))
      os.execute(%q)
      if host.fork() == 0 then burn("in_fork", 0.15) host.exit(0) end
      host.reap()
    ]]):format(child))
    for name, seconds in pairs({ in_main = 0.1, in_thread = 0.3, in_child = 0.2, in_fork = 0.15 }) do
      assert_time(seconds, profile, name)
    end
    assert.same({ 3, 4 }, { #profile:labels({ key = "process" }), #profile:labels({ key = "state" }) })
    assert.same({}, profile:info().warnings)
    assert.matches("Self +process\n.*unaware %(%d+%)", run.err)
    local path = shell.path(".lprof")
    assert(profile:save(path))
    local only =
      shell.output({ shell.LPROF, "report", path, "--label", "state=" .. profile:labels({ key = "state" })[1].name })
    assert.matches("in_thread", only)
    assert.does_not.match("in_main", only)
    assert.matches("Self +state\n", shell.output({ shell.LPROF, "report", path, "--labels", "state" }))
  end)

  it("follows states that move between threads which block every signal", function()
    local profile = exec([[host.pool(BURN .. "function job() burn('served', 0.002) end", 5, 300)]])
    assert_time(0.6, profile, "served")
    assert.same({}, profile:info().warnings)
  end)

  it("counts the time of a state that another has called only once", function()
    local profile = exec([[host.run(BURN .. "burn('inner', 0.3)")]])
    assert_time(0.3, profile, "inner")
    assert.near(0.3, profile:info().totals.time, 0.06)
  end)

  it("samples states that live for less than the interval", function()
    -- Their lives differ, since a steady millisecond for each would keep step with the kernel's tick.
    local profile = exec([[
      math.randomseed(1)
      for _ = 1, 1000 do host.run(BURN .. ("burn('brief', %f)"):format(0.0001 + 0.0008 * math.random())) end]])
    assert.near(0.55, profiles.row(profile, "brief").total, os.getenv("SANITIZE") and 0.45 or 0.15)
    assert.is_true(#profile:labels({ key = "state" }) <= 101)
  end)

  it("records allocations, waits and heaps", function()
    local making = "local function make() for _ = 1, 5000 do local _ = {} end end make() "
    local allocations = exec(making .. ("host.join(host.spawn(%q))"):format(making), "-m", "alloc")
    local tables = 0
    for _, row in ipairs(allocations:functions({ metric = "count" })) do
      tables = tables + (row.name == "make" and row.self or 0)
    end
    assert.near(10000, tables, 4)
    assert_time(
      0.3,
      exec(
        "local t = host.clock(1) repeat host.wait(0.05) until host.clock(1) - t > 0.28",
        "-m",
        "wall",
        "--timer",
        "monotonic"
      ),
      "host.wait"
    )
    local heap = exec(KEEP .. ("keep('Outer', 10) host.run(%q)"):format(KEEP .. "keep('Inner', 20)"), "-m", "heap")
    assert.same({ 10, 20 }, { count_of(heap, "Outer"), count_of(heap, "Inner") })
    assert.equal(heap:info().gc_bytes, heap:info().bytes)
  end)

  it("runs no finalizer early for a snapshot", function()
    local source = [[
      collectgarbage("stop")
      setmetatable({}, { __gc = function() print("garbage") end })
      KEPT = setmetatable({}, { __gc = function() print("kept") end })
    ]]
    assert.equal(shell.output({ targets.SHARED, shell.script(source) }), select(2, exec(source, "-m", "heap")).out)
  end)

  it("reaches a plugin's Lua, and leaves it hidden", function()
    local words = {
      shell.HOSTS .. "/plugins",
      shell.HOSTS .. "/unaware.plugin",
      targets.script("for _ = 1, 999 do local _ = {} end"),
    }
    local profile, run = targets.result_of("exec", "-m", "alloc", table.unpack(words))
    assert.is_true(profile:info().totals.count > 999)
    assert.equal("", run.out)
  end)

  for ending, outcome in pairs({
    ["os.exit(3)"] = { status = 3 },
    ["host.exit(4)"] = { status = 4 },
    ["host.exec('exit 5')"] = { status = 5 },
    ["host.raise(15) os.exit(0)"] = { signal = 15 },
    ["host.raise(13) os.exit(0)"] = { signal = 13 },
    ["host.exec_signalled(15)"] = { signal = 15 },
    ["host.forbid_fork() host.exit(6)"] = { status = 6 },
    ["host.raise(2) burn('after', 20)"] = { signal = 2 },
  }) do
    it("keeps the results of all threads, and ends alike, after " .. ending, function()
      local source = KEEP
        .. [[keep("Kept", 5) host.spawn(BURN .. "burn('busy', 0.15) host.wait(60)") host.wait(0.4) burn("last", 0.1) ]]
      local profile, run = exec(source .. ending)
      assert.same(outcome, { status = run.status, signal = run.signal })
      assert_time(0.1, profile, "last")
      noise.at_least(0.05, profiles.row(profile, "busy").total)
      local has_begun = shell.path()
      local thread = ("io.open(%q, 'w'):close() host.wait(60)"):format(has_begun)
      source = ("keep('Kept', 5) host.spawn(%q) repeat host.wait(0.05) until io.open(%q) "):format(thread, has_begun)
      local heap = exec(KEEP .. source .. ending, "-m", "heap")
      assert.same({}, heap:info().warnings)
      assert.same({ 5, 2 }, { count_of(heap, "Kept"), count_of(heap, "(globals)") })
    end)
  end

  -- ASan's prctl takes a lock, which stays held in the child if another thread was starting.
  it("takes a snapshot though a library wraps prctl with a lock that another thread holds", function()
    local wrapper = shell.path(".so")
    local source = [[
      #include <string.h>
      #include <sys/syscall.h>
      #include <unistd.h>
      int prctl(int option, long first, long second, long third, long fourth) {
          if (option == 15 /* PR_SET_NAME */ && strcmp((const char *)first, "lprof-writer") == 0)
              sleep(30);
          return syscall(SYS_prctl, option, first, second, third, fourth);
      }
    ]]
    shell.output({ "cc", "-shared", "-fPIC", shell.write(shell.path(".c"), source), "-o", wrapper, env = "LD_PRELOAD=" })
    local path, script = shell.path(".lprof"), targets.script(KEEP .. "keep('Kept', 5)")
    local env = "LD_PRELOAD=" .. shell.quote(("%s %s"):format(os.getenv("LD_PRELOAD") or "", wrapper))
    shell.output({ "timeout", "20", shell.LPROF, "exec", "-m", "heap", "-o", path, targets.SHARED, script, env = env })
    assert.equal(5, count_of(require("lheap").load(path), "Kept"))
  end)

  it("keeps the results of a state that another thread is closing as the process ends", function()
    local is_closing = shell.path()
    local closing = KEEP .. ("keep('Kept', 50000) io.open(%q, 'w'):close()"):format(is_closing)
    local source = "host.spawn(%q) repeat host.wait(0.005) until io.open(%q) host.wait(0.005) host.exit(0)"
    local heap = exec(source:format(closing, is_closing), "-m", "heap")
    assert.same({}, heap:info().warnings)
    assert.same({ 50000, 2 }, { count_of(heap, "Kept"), count_of(heap, "(globals)") })
  end)

  it("lets a program exit from a signal handler, even inside malloc", function()
    local script = targets.script("host.spawn('host.wait(60)') burn('work', 0.02) host.exit_soon()")
    for _ = 1, 5 do
      local run = shell.run({ "timeout", "-s", "KILL", "30", shell.LPROF, "exec", targets.SHARED, script })
      assert.equal(14, run.status)
      assert.truthy(run.err:find("  work ") or run.err:find("ended without saving"), run.err)
    end
  end)

  it("sends each call to the right Lua, where plugins have several and come and go", function()
    local source = shell.write(
      shell.path(".c"),
      [[
      #include <lauxlib.h>
      #include <lualib.h>
      lua_State *make(void) { return luaL_newstate(); }
      void use(lua_State *L) { luaL_openlibs(L); luaL_loadstring(L, "print(_VERSION)"); lua_call(L, 0, 0); }
      void end(lua_State *L) { lua_close(L); }
    ]]
    )
    local host, plugins = shell.path(), {}
    for index, lua in ipairs({ "lua5.3", "lua5.4" }) do
      plugins[index] = shell.path(".so")
      shell.output({
        "cc",
        "-O2",
        "-fPIC",
        "-shared",
        "-I/usr/include/" .. lua,
        source,
        "-l" .. lua,
        "-o",
        plugins[index],
      })
    end
    shell.output({
      "cc",
      "-xc",
      "-",
      "-ldl",
      "-o",
      host,
      input = [[
      #include <dlfcn.h>
      static void *call(void *plugin, const char *name, void *L) { return ((void *(*)(void *))dlsym(plugin, name))(L); }
      int main(int count, char **words) {
        void *plugins[3], *states[3];
        for (int i = 1; i < 3; i++) {
          plugins[0] = dlopen(words[i], RTLD_NOW);
          states[0] = call(plugins[0], "make", 0);
          call(plugins[0], "use", states[0]), call(plugins[0], "end", states[0]), dlclose(plugins[0]);
        }
        for (int i = 1; i < 3; i++) plugins[i] = dlopen(words[i], RTLD_NOW), states[i] = call(plugins[i], "make", 0);
        for (int i = 1; i < 3; i++) call(plugins[i], "use", states[i]), call(plugins[i], "end", states[i]);
      }
    ]],
    })
    local run = shell.run({ shell.LPROF, "exec", "-m", "alloc", host, plugins[1], plugins[2] })
    assert.same({ 0, ("Lua 5.3\nLua 5.4\n"):rep(2) }, { run.status, run.out })
  end)

  it("does not cut a program's waits short to measure them", function()
    local profile, run = exec("print(host.wait(0.3))", "-m", "wall")
    assert.equal("false\n", run.out)
    assert_time(0.3, profile, "host.wait")
  end)

  it("finds a state that falls asleep as soon as it is made, in memory that has just been mapped", function()
    local source = [[
      host.wait(0.45)
      KEPT = {}
      for index = 1, 3000 do KEPT[index] = ("x"):rep(500) end
      host.run("local function doze() host.wait(0.5) end doze()")
    ]]
    noise.at_least(0.25, (profiles.row(exec(source, "-m", "wall"), "doze") or { total = 0 }).total)
  end)

  it("counts a process in another pid namespace once", function()
    local words =
      { "unshare", "--map-root-user", "--pid", "--fork", targets.SHARED, targets.script("burn('inner', 0.3)") }
    if shell.run({ "unshare", "--map-root-user", "--pid", "--fork", "true" }).status ~= 0 then
      return pending("namespaces are not allowed here")
    end
    local profile = targets.result_of("exec", table.unpack(words))
    assert.near(0.3, profile:info().totals.time, 0.1)
    assert.same({}, profile:info().warnings)
  end)

  it("does not hold a pipe open that the command has closed", function()
    local fifo = shell.path()
    local line = 'mkfifo "$1"; "$0" exec sh -c \'exec >&-; read line < "$0"\' "$1" | { cat; echo > "$1"; }'
    assert.equal(0, shell.run({ "timeout", "20", "sh", "-c", line, shell.LPROF, fifo }).status)
  end)

  it("says which results were lost", function()
    local profile = exec("burn('kept', 0.05) if host.fork() == 0 then burn('lost', 0.05) host.raise(9) end host.reap()")
    assert.is_true(targets.has_warning(profile, "unaware ended without saving"))
  end)

  it("passes on a signal that was sent to it alone, and does not repeat one to the group", function()
    local script =
      shell.script("host.signals() print('ready') for _ = 1, 6 do host.wait(0.1) end print(host.signals())")
    for _, kill in ipairs({ "kill -INT %d", "kill -INT -%d" }) do
      local lprof = targets.launch({ "setsid", shell.LPROF, "exec", "-q", targets.SHARED, script })
      assert.equal("ready", lprof:line())
      os.execute(kill:format(lprof.pid))
      assert.equal("1", lprof:line())
      lprof:finish()
    end
  end)

  it("passes on a signal to its group if the command has left that, and stops when the command does", function()
    local script = shell.script("print('ready') host.wait(60)")
    local lprof = targets.launch({ "setsid", shell.LPROF, "exec", "-q", "timeout", "60", targets.SHARED, script })
    assert.equal("ready", lprof:line())
    os.execute("kill -TERM -" .. lprof.pid)
    assert.does_not.match("still running", lprof:finish())
    local line = "set -m; \"$0\" exec sh -c 'kill -TSTP $$; exit 3'; echo $?; fg >/dev/null; echo $?"
    local typed = shell.output({
      "timeout",
      "20",
      "script",
      "-qec",
      ("bash -c %s %s"):format(shell.quote(line), shell.quote(shell.LPROF)),
      "/dev/null",
    })
    assert.matches("148\r\n.*3\r\n$", typed)
  end)

  it("leaves the command running if it is killed itself", function()
    local script = shell.script("print('ready') host.wait(0.3) print('ran on')")
    local lprof = targets.launch({ "env", "TMPDIR=" .. shell.directory(), shell.LPROF, "exec", targets.SHARED, script })
    assert.equal("ready", lprof:line())
    os.execute("kill -KILL " .. lprof.pid)
    assert.equal("ran on\n", lprof:finish())
  end)

  it("runs a program with no Lua unchanged, says so, and leaves no file", function()
    local temporary, path = shell.directory(), shell.write(shell.path(".lprof"), "old")
    local run = shell.run({
      shell.LPROF,
      "exec",
      "-o",
      path,
      "sh",
      "-c",
      'cat; echo "$1" >&2; exit 7',
      "sh",
      "-q",
      input = "in",
      env = "TMPDIR=" .. shell.quote(temporary),
    })
    assert.same({ 7, "in" }, { run.status, run.out })
    assert.matches("^%-q\nlprof: no report on sh: no Lua was found in it or its children.*was not written\n$", run.err)
    assert.same({ "old", {} }, { shell.read(path), outside.list_directory(temporary) })
    assert.equal(127, shell.run({ shell.LPROF, "exec", "no-such-program" }).status)
  end)

  it("refuses a bad option or output before the command starts", function()
    for _, words in ipairs({
      { "-o", "/no/such/place.txt" },
      { "--metric", "bytes" },
      { "--strings", "1" },
      { "-i", "1us" },
    }) do
      local run = shell.run({ shell.LPROF, "exec", words[1], words[2], "echo", "started" })
      assert.same({ 2, "" }, { run.status, run.out })
    end
  end)

  it("lets the program use lprof itself", function()
    local _, run = exec("local p = require('lprof').run(burn, 'own', 0.1) print(p:functions()[1].name)")
    assert.equal("own\n", run.out)
  end)

  describe("with a static Lua", function()
    local SPIN =
      "local function spin() local t = os.clock() repeat for _ = 1, 1e4 do end until os.clock() - t > 0.4 end spin() "

    it("reads from outside, and adds that to the children that record themselves", function()
      local child = ("os.execute(%q)"):format(
        shell.quote(targets.SHARED) .. " " .. shell.quote(targets.script("burn('shared', 0.2)"))
      )
      local profile = targets.result_of("exec", targets.STATIC or shell.LUA, shell.script(SPIN .. child))
      assert.near(0.37, profiles.row(profile, "spin").total, 0.1)
      assert_time(0.2, profile, "shared")
      assert.is_true(targets.has_warning(profile, "This was read from outside"))
    end)

    it("follows a child from its parent's memory into its own program, and counts only that", function()
      local child = ("exec %s %s"):format(shell.quote(targets.STATIC or shell.LUA), shell.quote(shell.script(SPIN)))
      local profile = exec(("burn('parent', 0.05) host.linger(%q)"):format(child))
      assert.near(0.37, profiles.row(profile, "spin").total, 0.1)
      assert.equal(2, #profile:labels({ key = "process" }))
      profile = exec("burn('parent', 0.05) host.linger('true')")
      assert.same({ 1, {} }, { #profile:labels({ key = "process" }), profile:info().warnings })
    end)

    it("counts each program of a process once, whichever of them record themselves", function()
      if not targets.STATIC then
        return pending("this Lua has no static library")
      end
      -- lprof is stopped during each exec, so that it sees one program end only when the next has begun.
      local function burn_and_exec(name, program, source)
        local resuming = "host.raise(18, math.tointeger(os.getenv('SUPERVISOR') + 0)) "
        local line = "export SUPERVISOR=$PPID; kill -STOP $PPID; exec %s %s"
        line = line:format(shell.quote(program), shell.quote(targets.script(resuming .. source)))
        return ("burn(%q, 0.2) host.exec(%q)"):format(name, line)
      end
      local from_third = burn_and_exec("third", targets.STATIC, "burn('fourth', 0.2)")
      local profile = exec(burn_and_exec("first", targets.STATIC, burn_and_exec("second", targets.SHARED, from_third)))
      for _, name in ipairs({ "first", "second", "third", "fourth" }) do
        noise.at_least(0.05, assert(profiles.row(profile, name), name).total, name)
      end
      assert.near(0.75, profile:info().totals.time, 0.15)
    end)

    it("counts a forked child that runs Lua, however soon it ends", function()
      local source = "if host.fork() == 0 then burn('forked', 0.12) host.exit(0) end host.reap()"
      local profile = targets.result_of("exec", targets.STATIC or targets.SHARED, targets.script(source))
      assert.near(0.09, (profiles.row(profile, "forked") or { total = 0 }).total, 0.08)
    end)

    it("says that allocations are missing", function()
      local run = shell.run({
        shell.LPROF,
        "exec",
        "-m",
        "alloc",
        targets.STATIC or shell.LUA,
        shell.script(SPIN .. "print('ran')"),
      })
      assert.same({ 0, "ran\n" }, { run.status, run.out })
      assert.matches("allocations are missing", run.err)
    end)

    it("gives a late snapshot", function()
      local heap = targets.result_of(
        "exec",
        "-m",
        "heap",
        targets.STATIC or shell.LUA,
        shell.script(KEEP .. "keep('Kept', 50) " .. SPIN)
      )
      assert.equal(50, count_of(heap, "Kept"))
      assert.is_true(targets.has_warning(heap, "was read from outside"))
    end)
  end)
end)

describe("lprof run --follow", function()
  local function spin(name, seconds)
    local loop = "local t = os.clock() repeat for _ = 1, 1e4 do end until os.clock() - t > " .. (seconds or 0.3)
    return ("local function %s() %s end %s() "):format(name, loop, name)
  end

  it("adds the script's children, and counts the script itself once", function()
    local child = ("os.execute(%q) "):format(shell.quote(shell.LUA) .. " " .. shell.quote(shell.script(spin("child"))))
    local profile, run =
      targets.result_of("run", "--follow", shell.script(spin("parent") .. child .. "os.exit(#arg)"), "a", "-o")
    assert.equal(2, run.status)
    assert_time(0.3, profile, "parent")
    assert.near(0.27, profiles.row(profile, "child").total, 0.1)
    assert.is_false(targets.has_warning(profile, "Child processes"))
  end)

  it("adds the script's threads", function()
    if not pcall(require, "luv") then
      return pending("this Lua has no luv")
    end
    -- Under a sanitizer it can take tenths of a second to meet a new state.
    local seconds = os.getenv("SANITIZE") and 2 or 0.5
    local source = ("require('luv').new_thread(%q):join()"):format(spin("threaded", seconds))
    local profile = targets.result_of("run", "--follow", shell.script(spin("main") .. source))
    assert.near(0.9 * seconds, profiles.row(profile, "threaded").total, seconds / 3)
    assert.equal(1, #profile:labels({ key = "process" }))
  end)

  it("still records the script's own allocations, and its locals in a snapshot", function()
    local script = shell.script(
      "local kept = setmetatable({}, { __name = 'Local' }) for _ = 1, 999 do local _ = {} end " .. spin("work")
    )
    local allocations = targets.result_of("run", "--follow", "-m", "alloc", script)
    assert.is_true(allocations:info().totals.count > 999)
    assert.same({}, allocations:info().warnings)
    assert.equal(1, count_of(targets.result_of("run", "--follow", "-m", "heap", script), "Local"))
  end)
end)
