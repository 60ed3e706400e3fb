local lalloc, lheap, lprof = require "lalloc", require "lheap", require "lprof"
local lfs = require "lfs"
local noise = require "spec.support.noise"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"

local SIGTERM = 15

local profile = lalloc.run(function()
  return {}
end)
local saved, folded = shell.path(".lprof"), profile:render("folded")
assert(profile:save(saved))

-- Runs a shell line in a new directory, where `$0` is the interpreter and `$1` a script that has `profile`.
local function in_shell(line, source)
  local directory = shell.directory()
  local script = shell.script(("local profile = require('lprof').load(%q) %s"):format(saved, source or ""))
  return shell.run({ "env", "-C", directory, "sh", "-ec", line, shell.LUA, script, shell.LPROF }), directory
end

describe("an output", function()
  it("follows links, dangling ones too, and keeps hard links and the file's mode", function()
    local result = in_shell(
      [[mkdir sub; ln -s sub/next dangling; ln -s ../made sub/next; echo old > one; ln one two
        echo old > private; chmod 600 private; ln -s private link; ln -s loop loop
        "$0" "$1"; test -L dangling -a -L link; cat made two private; stat -c %a private; ls -A]],
      [[for _, path in ipairs({ "dangling", "one", "link" }) do assert(profile:save(path, "folded")) end
        assert(select(3, profile:save("loop")) == 40)]]
    )
    assert.equal(folded:rep(3) .. "600\ndangling\nlink\nloop\nmade\none\nprivate\nsub\ntwo\n", result.out, result.err)
  end)

  for _, path in ipairs({ "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "/dev/../dev/fd/3", "link", "out" }) do
    it("to " .. path .. " takes its turn in a file that the program is writing", function()
      local result = in_shell(
        'ln -s /dev/stdout link; "$0" "$1" > out 3>&1; cat out',
        ("print('before') io.stdout:flush() assert(profile:save(%q, 'folded')) print('after')"):format(path)
      )
      assert.equal("before\n" .. folded .. "after\n", result.out, result.err)
    end)
  end

  it("goes to a socket, from a forked dump too", function()
    local habits = require "habits"
    local ours, theirs = habits.socket_pair()
    assert(profile:save("/dev/fd/" .. ours, "folded"))
    assert.equal(folded, habits.read(theirs))
    local dump, parts = assert(lheap.dump("/dev/fd/" .. ours, { fork = true })), {}
    repeat
      local done, part = dump:done(), habits.read(theirs)
      parts[#parts + 1] = part
    until done and part == ""
    assert(dump:wait())
    assert(lheap.load(shell.write(shell.path(), table.concat(parts))))
  end)

  it("is refused at the start if its descriptor is closed or read-only", function()
    local result = in_shell(
      '"$0" "$1" 3</dev/null 9>&-',
      "for n = 3, 9, 6 do print(require('lprof').start({ output = '/dev/fd/' .. n })) end"
    )
    assert.equal("nil\t/dev/fd/3: Bad file descriptor\t9\nnil\t/dev/fd/9: Bad file descriptor\t9\n", result.out)
  end)

  it("keeps off a file that has since got its descriptor's number", function()
    local result = in_shell(
      '"$0" "$1" 3>given; cat given own',
      [[local recording = require("lalloc").start({ output = "/dev/fd/3" })
        require("habits").close_descriptors()
        io.open("own", "w"):write("mine"):flush()
        print(recording:stop())]]
    )
    assert.equal("nil\t/dev/fd/3: Bad file descriptor\t9\nmine", result.out)
  end)

  local can_mount = shell.run({ "unshare", "-rm", "true", env = "LD_PRELOAD=" }).status == 0
  (can_mount and it or pending)("is written through a bind mount", function()
    local result = in_shell(
      [[echo old > real; touch mounted; unshare -rm sh -ec 'mount --bind real mounted; "$0" "$1"' "$0" "$1"; cat real; ls -A]],
      "assert(profile:save('mounted', 'folded'))"
    )
    assert.equal(folded .. "mounted\nreal\n", result.out, result.err)
  end)

  it("is written in place in a directory that is not ours", function()
    local result = in_shell(
      'echo old > ours; chmod 666 ours; chmod 555 .; ASAN_OPTIONS=detect_leaks=0 "$0" "$1"; chmod 755 .; cat ours',
      "require('native').lock_down() assert(profile:save('ours', 'folded'))"
    )
    assert.equal(folded, result.out, result.err)
  end)
end)

describe("lprof run", function()
  for _, mode in ipairs({ "cpu", "heap" }) do
    it("in " .. mode .. " mode exits with 2 if the output is lost, unless the script has failed", function()
      for ending, status in pairs({ [""] = 2, ["os.exit(true)"] = 2, ["os.exit(0, true)"] = 2, ["os.exit(7)"] = 7 }) do
        local result =
          shell.run({ shell.LPROF, "run", "-qm", mode, "-o", "/dev/full", shell.script("io.write('out') " .. ending) })
        assert.same(
          { status = status, out = "out", err = "lprof: cannot write /dev/full: No space left on device\n" },
          result
        )
      end
    end)
  end

  it("lets the script require all three modules, wherever they are installed", function()
    local script =
      shell.script("package.path, package.cpath = '', '' print(require('lheap').dump and require('lalloc').run and 1)")
    assert.equal("1\n", shell.output({ shell.LPROF, "run", "-q", script }))
  end)
end)

describe("SIGTERM", function()
  local PRELUDE = ([[
    local habits, native, burn = require "habits", require "native", %s
    burn(0.15)
    io.stdout:setvbuf("full")
    io.write("buffered")
    local function terminate() os.execute(("(sleep 0.05; kill %%d; kill %%d) 2>&- &"):format(native.process_id(), native.process_id())) end
  ]]):format(profiles.BURN)

  local function run(how, source, mode)
    local path, script = shell.path(".lprof"), shell.script(PRELUDE .. source)
    local words = how == "run" and { shell.LPROF, "run", "-qm", mode or "cpu", "-o", path, script }
      or { "env", ("LPROF=%s,output=%s"):format(mode or "cpu", path), shell.LUA, "-l", "lprof.auto", script }
    return shell.run(words), path
  end

  for doing, source in pairs({
    ["loops in a coroutine"] = "coroutine.wrap(function() while true do end end)()",
    ["waits in a call that it retries"] = "native.wait_stubbornly(60000)",
    ["waits in a call that the kernel restarts"] = "os.execute('exec sleep 2')",
    ["is deep in C"] = "native.spin(60)",
    ["waits for its threads"] = "habits.on_threads(2, 'while true do end')",
  }) do
    it("ends a program that " .. doing .. " as it would have, once the output is written", function()
      for _, how in ipairs({ "run", "auto" }) do
        local result, path = run(how, "terminate() " .. source .. " io.stderr:write('went on')")
        assert.same({ signal = SIGTERM, out = "", err = "" }, result)
        noise.at_least(0.09, profiles.row(assert(lprof.load(path)), "burn").total)
      end
    end)
  end

  it("leaves a snapshot or allocations too", function()
    for mode, module in pairs({ heap = lheap, alloc = lprof }) do
      for _, how in ipairs({ "run", "auto" }) do
        local result, path = run(how, "terminate() while true do local _ = {} end", mode)
        assert.same({ signal = SIGTERM, out = "", err = "" }, result)
        assert(module.load(path))
      end
    end
  end)

  it("ends the program soon even if the output is a pipe that nobody reads", function()
    local pipe, script = shell.path(), shell.script(PRELUDE .. "terminate() while true do end")
    shell.output({ "mkfifo", pipe })
    assert.equal(SIGTERM, shell.run({ shell.LPROF, "run", "-qo", pipe, script }).signal)
  end)

  it("is left alone by lprof.auto if the settings say so", function()
    local result, path = run("auto", "terminate() while true do end", "cpu,sigterm=false")
    assert.equal(SIGTERM, result.signal)
    assert.is_nil(lfs.attributes(path))
  end)

  it("is left to a program that handles or ignores it", function()
    for _, habit in ipairs({ "catch", "ignore" }) do
      local result = run("run", ("habits.set_signals(%q) native.interrupt_self(%d) burn(0.03)"):format(habit, SIGTERM))
      assert.same({ status = 0, out = "buffered", err = "" }, result)
    end
  end)

  it("ends a forked child at once, and leaves the output to the parent", function()
    local source = [[
      local child = native.fork()
      if child == 0 then native.interrupt_self(15) io.stderr:write("went on") end
      io.write(native.wait_for(child))]]
    local result, path = run("run", source)
    assert.same({ status = 0, out = "buffered15", err = "" }, result)
    assert.truthy(lfs.attributes(path))
  end)
end)
