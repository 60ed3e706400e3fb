local envelope = require "spec.support.envelope"
local lheap = require "lheap"
local lprof = require "lprof"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

describe("a random program, with recordings and snapshots anywhere in it,", function()
  for seed = 1, math.tointeger(tonumber(os.getenv("TORTURE_SEEDS"))) or 4 do
    it("computes the same for seed " .. seed, function()
      local script = "spec/support/torture.lua"
      assert.equal(shell.output({ shell.LUA, script, seed }), shell.output({ shell.LUA, script, seed, "meddle" }))
    end)
  end
end)

-- The host exits with an error if any page of ours is still mapped after the state has closed.
describe("failing each of our own #host", function()
  local IN_TURN = [[
    local lalloc, lfs, lheap, lprof = require "lalloc", require "lfs", require "lheap", require "lprof"
    local version = require "spec.support.version"
    local directory, work = %q, require "spec.support.corpus"
    lprof.owner("corpus", { source = "spec/support/corpus" })
    local function record(module, options)
      local recording = version.scoped(assert(module.start(options)))
      work()
      lprof.frame()
      assert(recording:rotate())
      work()
      lprof.frame()
      return assert(recording:stop())
    end
    local function attempt() %s end
    local tried = 0
    repeat
      tried = tried + 1
      host.fail(%q, tried)
      local done, problem = pcall(attempt)
      version.close_scoped()
      local failed = host.fail(%q) > 0
      assert(done or failed and (problem:find("allocate memory") or problem:find("No space")), problem)
      for name in lfs.dir(directory) do
        local path = directory .. "/" .. name
        assert(not name:find("^%%.lprof"), "a temporary file was left")
        if name:find("%%.lprof$") then
          assert(lprof.load(path) or lheap.load(path))
          os.remove(path)
        end
      end
      collectgarbage()
    until not failed
    return { tried }
  ]]

  local function fail_in_turn(what, attempt)
    return shell.evaluate(IN_TURN:format(shell.directory(), attempt, what, what), { shell.HOSTS .. "/faulty" })[1]
  end

  it("allocations in a recording gives an error or a counted drop", function()
    assert.is_true(fail_in_turn(
      "own",
      [[
      local profile = record(lalloc, { output = directory .. "/a.lprof" })
      local info = assert(profile:info())
      assert(info.dropped > 0 or info.totals.count > 5000)
      record(lprof, { interval = 0.0001, native = true, timeline = true, slow_frames = 1e-6 })]]
    ) > 50)
  end)

  it("allocations in a profile's queries and writers gives an error", function()
    assert.is_true(fail_in_turn(
      "own",
      [[
      local profile = assert(lprof.load("spec/fixtures/v1-alloc.lprof"))
      local timed = assert(lprof.load("spec/fixtures/v1-cpu.lprof"))
      for _, format in ipairs({ "text", "json", "html", "folded", "pprof", "heapprofile" }) do assert(profile:render(format)) end
      assert(timed:render("cpuprofile"))
      assert(profile:render("text", { view = "inverted" }))
      assert(profile:diff(assert(profile:filter({ frame = 2, owner = "mod" })), { edited = true }))]]
    ) > 200)
  end)

  it("allocations in a snapshot with sites and owners gives an error", function()
    assert.is_true(fail_in_turn(
      "own",
      [[
      version.scoped(assert(lalloc.start()))
      local kept = { work, {} }
      lheap.external(kept, 100)
      local snapshot = version.scoped(assert(lheap.snapshot()))
      assert(snapshot:save(directory .. "/a.lprof"))
      assert(lheap.load(directory .. "/a.lprof"))
      assert(snapshot:render("heapsnapshot"))
      assert(snapshot:render("html", { base = assert(snapshot:filter({ owner = "corpus" })) }))]]
    ) > 200)
  end)

  it("writes gives an error, and leaves no partial file", function()
    assert.is_true(fail_in_turn(
      "write",
      [[
      local kept = {}
      for index = 1, 20000 do kept[index] = { index } end
      assert(lheap.dump(directory .. "/a.lprof"))
      record(lalloc, { output = directory .. "/b.lprof" })]]
    ) > 5)
  end)
end)

describe("an ordinary user in a locked-down container", function()
  for _, case in ipairs({ { "refuses", "LPROF_PERF=1" }, { "kills", "LPROF_PERF=" } }) do
    it(("whose filter %s perf_event_open and process_vm_readv gets every module"):format(case[1]), function()
      local result = shell.evaluate(
        ([[
        local lalloc, lheap, lprof, native = require "lalloc", require "lheap", require "lprof", require "native"
        local profiles = require "spec.support.profiles"
        native.lock_down(%s)
        local function body() profiles.burn(0.2) end
        local timed = lprof.run({ native = true }, native.resume_first, { coroutine.create(body) })
        local info = lheap.snapshot():info()
        return { timed:info().timer, profiles.share(timed, "body") > 85, info.bytes == info.gc_bytes,
          lalloc.run(native.userdata, 1000, nil):info().totals.bytes }
      ]]):format(case[1] == "kills"),
        { env = case[2] .. " ASAN_OPTIONS=detect_leaks=0" }
      )
      assert.same({ "tick", true, true, version.bytes_in("require('native').userdata(1000, nil)") }, result)
    end)
  end
end)

describe("a file that claims more than the limits", function()
  local function uint(value)
    return value < 128 and string.char(value) or string.char(value & 127 | 128) .. uint(value >> 7)
  end

  it("is refused before anything is allocated for it", function()
    local profile = ("\0"):rep(10) .. "\1\0\0\0"
    local snapshot = "\1\0\0\0" .. ("\0"):rep(11)
    for content, load in pairs({
      [envelope.wrap(profile .. uint(1 << 22), 1)] = lprof.load,
      [envelope.wrap(profile .. uint((1 << 22) - 1), 1)] = lprof.load,
      [envelope.wrap(("\0"):rep(10) .. "\1" .. uint(1 << 60), 1)] = lprof.load,
      [envelope.wrap(snapshot .. uint(1 << 30), 2)] = lheap.load,
      [envelope.wrap(snapshot .. uint(1 << 40), 2)] = lheap.load,
    }) do
      assert.matches("the file is damaged", (select(2, load(shell.write(shell.path(), content)))))
    end
  end)
end)
