local auto = require "spec.support.auto"
local lheap = require "lheap"
local lprof = require "lprof"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"

local PRELUDE, ASK, watch, names, time_in = auto.PRELUDE, auto.ASK, auto.watch, auto.names, auto.time_in
local FIRST_LINE = select(2, PRELUDE:gsub("\n", "")) + 1
local SIGUSR2 = 12

-- Debian has no luv for Lua 5.5.
local it_with_luv = _VERSION == "Lua 5.5" and pending or it

describe("lprof.auto", function()
  it("does nothing without LPROF", function()
    assert.same({ { status = 0, out = "1\n", err = "" }, {} }, { watch("", "print(1)") })
  end)

  for ending, code in pairs({ ["the end"] = "", ["os.exit"] = "os.exit(3)", ["an error"] = "error('x')" }) do
    it("writes at " .. ending .. ", wherever the program has moved", function()
      local _, files = watch("mode=cpu", "require('lfs').chdir('/') burn(0.1) " .. code)
      assert.matches("/cpu%-%d+%.lprof$", files[1])
      assert.near(0.1, time_in(files, "burn"), 0.03)
    end)
  end

  it("loads from LUA_INIT, and takes settings as people type them", function()
    local path = shell.path(" b.lprof")
    local env = "LUA_INIT=\"require 'lprof.auto'\" LPROF="
      .. shell.quote(" Alloc, sample-bytes = 1K, output=" .. path .. ",")
    shell.output({ shell.LUA, shell.script("for _ = 1, 1e4 do local _ = {} end"), env = env })
    assert.equal(1024, lprof.load(path):info().sample_bytes)
  end)

  it("rotates without losing time, in a coroutine that makes no calls", function()
    local result, files = watch(
      "every=50ms,keep=100000,output=%n.lprof",
      [[
      local function spin(turns) for _ = 1, turns do end end
      local function count_files()
        local count = 0
        for _ in require("lfs").dir(".") do count = count + 1 end
        return count
      end
      local turns, spent = 4e7, 0
      repeat
        assert(spent < 20, "no files are written during the loop")
        local before, began = count_files(), native.cpu_time()
        coroutine.wrap(spin)(turns)
        turns, spent = turns * 2, spent + native.cpu_time() - began
      until count_files() >= before + 4
      print(spent)]]
    )
    assert.equal("", result.err)
    assert.near(1, time_in(files, "spin") / tonumber(result.out), 0.25)
  end)

  it("rotates in an idle program without interrupting a wait, and keeps only the newest", function()
    local result, files =
      watch("every=20ms,keep=3,output=%n.lprof", "for _ = 1, 60 do assert(native.wait_once(10)) end")
    assert.same({ 0, "", 3 }, { result.status, result.err, #files })
    assert.is_true(tonumber(files[1]:match("(%d+)%.lprof")) > 3)
  end)

  it("writes on a signal, and everything so far if the name does not change", function()
    local source = ("burn(0.1) native.interrupt_self(%d) os.rename('a.lprof', '1.lprof') burn(0.1)"):format(SIGUSR2)
    local _, files = watch("signal=USR2,output=a.lprof", source)
    assert.near(0.1, time_in({ files[1] }, "burn"), 0.03)
    assert.near(0.2, time_in({ files[2] }, "burn"), 0.04)
  end)

  it("takes snapshots that lprof leaks can compare", function()
    local result, files = watch(
      "mode=heap,signal=USR2,output=%n.lprof",
      ([[
      ALL = {}
      native.interrupt_self(%d)
      for index = 1, 1000 do ALL[index] = {} end]]):format(SIGUSR2)
    )
    assert.same({ "", 2 }, { result.err, #files })
    assert.equal("ALL[*]", lheap.load(files[2]):leaks(lheap.load(files[1]))[1].path)
  end)

  it("follows a fork if the name has the process in it", function()
    local _, files = watch(
      "output=%p.lprof,every=1h",
      [[
      local function in_child() burn(0.1) end
      local child = native.fork()
      if child == 0 then in_child() os.exit(0) end
      native.wait_for(child)]]
    )
    assert.equal(2, #files)
    assert.near(0.1, time_in(files, "in_child"), 0.03)
  end)

  it("says where objects were allocated, given sample_bytes", function()
    local _, files = watch("heap,sample_bytes=0", "ALL = {}\nfor index = 1, 50 do ALL[index] = { id = index } end")
    assert.equal(FIRST_LINE + 1, lheap.load(files[1]):objects({ class = "{id}" })[1].site.line)
  end)

  describe("with a trigger file", function()
    for _, mode in ipairs({ "heap", "cpu", "alloc" }) do
      it("writes one whole result for each touch, wherever the program has moved: " .. mode, function()
        local result, files = watch(mode .. ",trigger=now,output=%n.lprof", ASK .. [[
          local home = require("lfs").currentdir()
          require("lfs").chdir("/")
          for number = 1, 2 do
            ask(home .. "/now")
            local path = ("%s/%d.lprof"):format(home, number)
            assert(require("lheap").load(path) or require("lprof").load(path))
          end]])
        assert.same({ 0, "", "1.lprof 2.lprof 3.lprof" }, { result.status, result.err, names(files) })
      end)
    end

    it("needs no signal, and no directory until it is used", function()
      local directory = shell.directory()
      local script = shell.script(PRELUDE .. ASK .. [[
        require("habits").block_signals(true)
        require "lprof.auto"
        require("lfs").mkdir("later")
        ask("later/now")
        os.remove("later")]])
      shell.output({ "env", "-C", directory, "LPROF=heap,trigger=later/now,output=%n.lprof", shell.LUA, script })
      assert(lheap.load(directory .. "/2.lprof"))
    end)

    it("gives each forked worker a file of its own with %p", function()
      local result, files = watch("heap,trigger=%p.now", ASK .. [[
        local child = native.fork()
        if child == 0 then ask(native.process_id() .. ".now") os.exit(0) end
        native.wait_for(child)
        print(child)]])
      -- LeakSanitizer in the child may look for a thread of the parent's.
      local err = result.err:gsub("==%d+==Running thread %d+ was not suspended[^\n]*\n", "")
      assert.same({ "", 3 }, { err, #files })
      assert.matches(("heap-%d-2.lprof"):format(result.out), names(files), 1, true)
    end)

    it("leaves a shared file to the parent, until that has gone", function()
      local directory = shell.directory()
      local script = shell.script(PRELUDE .. ASK .. [[
        local parent, lfs = native.process_id(), require "lfs"
        if native.fork() ~= 0 then
          repeat native.wait_once(2) until lfs.attributes("answered")
          os.exit(0)
        end
        local own = ("heap-%d-1.lprof"):format(native.process_id())
        ask("now")
        print(lfs.attributes(own) ~= nil)
        io.open("answered", "w"):close()
        repeat native.wait_once(2) until io.open("/proc/self/stat"):read("a"):match("%) . (%d+)") + 0 ~= parent
        ask("now")
        print(lfs.attributes(own) ~= nil)]])
      local line = 'cd "$1" && LPROF=heap,trigger=now "$0" -l lprof.auto "$2" | cat'
      assert.equal("false\ntrue\n", shell.output({ "sh", "-c", line, shell.LUA, directory, script }))
    end)

    it("removes it after a failure too, so that nobody waits for ever", function()
      local result = watch("heap,trigger=now,output=missing/%n.lprof", ASK .. "ask('now')")
      assert.matches("^lprof: cannot write [^\n]*\n$", result.err)
    end)

    it("answers once if it cannot remove it", function()
      local result, files = watch(
        "heap,trigger=now,output=%n.lprof",
        [[
        require("lfs").mkdir("now")
        repeat native.wait_once(2) until require("lfs").attributes("1.lprof")
        native.wait_once(120)]]
      )
      assert.matches("^lprof: cannot remove %S+/now: [^\n]*\n$", result.err)
      assert.equal("now 1.lprof 2.lprof", names(files))
    end)

    it("refuses a file that holds something", function()
      local path = shell.write(shell.path(), "precious")
      assert.matches("not profiling: .*a file that lprof may remove", watch("trigger=" .. path, "").err)
      assert.equal("precious", shell.read(path))
    end)
  end)

  it_with_luv("says so if the program takes its signal over", function()
    local source = "require('luv').new_signal():start('sigusr2', print) os.exit(0)"
    assert.matches("took over the signal", watch("signal=USR2", source).err)
  end)

  it("keeps the program's own hook", function()
    local source =
      "local n = 0 debug.sethook(function() n = n + 1 end, 'l') for _ = 1, 2e6 do\nlocal _ = 1\nend print(n)"
    assert.equal(watch("", source).out, watch("every=10ms,keep=1", source).out)
  end)

  for settings, message in pairs({
    ["every=20ms,output=missing/%n.lprof"] = "cannot write %S+/missing/1.lprof: No such file or directory",
    ["every=20ms,output=/dev/full"] = "cannot write /dev/full: No space left on device",
    ["evry=1"] = "not profiling: LPROF: unknown setting 'evry'",
    ["every=soon"] = "not profiling: LPROF: every takes a time such as .*, not 'soon'",
    ["trigger"] = "not profiling: LPROF: trigger takes a file's path[^\n]*",
    ["trigger=%n"] = "not profiling: LPROF: trigger takes a file's path.*, not '%%n'",
    ["cpu,suspended"] = "not profiling: LPROF: suspended does not apply to mode cpu",
    ["dormant"] = "not profiling: LPROF: dormant needs a signal or a trigger[^\n]*",
    ["heap,dormant,trigger=now"] = "not profiling: LPROF: dormant does not apply to mode heap[^\n]*",
    ["duration=1s,trigger=now"] = "not profiling: LPROF: duration applies only with dormant",
    ["dormant,trigger=now,interval=0"] = "not profiling: LPROF: option 'interval' must be [^\n]*",
    ["interval=0"] = "not profiling: LPROF: option 'interval' must be [^\n]*",
    ["mode=heap,output=a.pb.gz"] = "not profiling: LPROF: a.pb.gz: that format cannot hold [^\n]*",
  }) do
    it("complains once of " .. settings .. ", and the program runs on", function()
      local result, files = watch(settings, "burn(0.15) print('done')")
      assert.same({ 0, "done\n", {} }, { result.status, result.out, files })
      assert.matches("^lprof: " .. message .. "\n$", result.err)
    end)
  end

  it("survives a file size limit", function()
    local line = 'ulimit -f 0 && LPROF="output=$1/a.lprof" "$0" -l lprof.auto -e "print(1)" 2>&1; echo $?'
    assert.matches(
      "File too large\n0\n",
      shell.output({ "sh", "-c", "(" .. line .. ") | cat", shell.LUA, shell.directory() })
    )
  end)

  it_with_luv("watches a luv server, whose files pprof adds together", function()
    local result, files = watch(
      "every=100ms,keep=100000,output=%n.pb.gz",
      [[
      local uv = require "luv"
      local server, client, replies, spent = uv.new_tcp(), uv.new_tcp(), 0, 0
      local function handle_request(peer)
        local began = native.cpu_time()
        burn(0.02)
        peer:write("pong")
        spent = spent + native.cpu_time() - began
      end
      server:bind("127.0.0.1", 0)
      server:listen(1, function()
        local peer = uv.new_tcp()
        server:accept(peer)
        peer:read_start(function(_, data) if data then handle_request(peer) end end)
      end)
      client:connect("127.0.0.1", server:getsockname().port, function()
        client:write("ping")
        client:read_start(function()
          replies = replies + 1
          local goes_on = replies < 20 or replies < 1000 and not uv.fs_stat("2.pb.gz")
          if goes_on then client:write("ping") else uv.walk(uv.close) end
        end)
      end)
      uv.run()
      print(replies >= 20, spent)]]
    )
    assert.same({ "true", "" }, { result.out:match("^%a*"), result.err })
    assert.is_true(#files >= 3)
    local last = table.remove(files)
    local recorded = readers.pprof_top(last, "-unit=ns", table.unpack(files)).handle_request[2] / 1e9
    assert.near(1, recorded / tonumber(result.out:match("%S+\n")), 0.2)
  end)
end)
