-- Fails each allocation or write of one operation in turn, and holds the outcome to that of a run without failures.
-- The host exits with an error if a page of ours stays mapped, and under ASan if a block does.

local handmade = require "spec.support.handmade"
local image = require "spec.fuzz.image"
local scenes = require "spec.support.scenes"
local shell = require "spec.support.shell"

local PRELUDE = [[
  local lalloc, lheap, lprof = require "lalloc", require "lheap", require "lprof"
  local failing = require "spec.support.failing"
  local function fixture(name) return assert(lprof.load("spec/fixtures/" .. name .. ".lprof")) end
]]

-- The source gets the other arguments as `...`.
local function assert_sound(source, ...)
  local words = {}
  for index, word in ipairs({ ... }) do
    words[index] = ("%q"):format(word)
  end
  local whole = ("%s;(function(...) %s end)(%s) return failing.outcome"):format(
    PRELUDE,
    source,
    table.concat(words, ", ")
  )
  local outcome = shell.evaluate(whole, { shell.HOSTS .. "/faulty" })
  assert.same({}, outcome.faults)
  assert.is_true(outcome.tried > 0)
end

local function server()
  return shell.write(shell.path(".lprof"), (handmade.profile(handmade.SERVER)))
end

describe("without memory, a clear error or the same result comes of #host", function()
  it("loading each kind of file", function()
    assert_sound([[
      for name in require("lfs").dir("spec/fixtures") do
        local load = name:find("heap") and lheap.load or lprof.load
        if name:find("^v2.*%.lprof$") and not name:find("lua5") then
          failing.same("own", name, function() return load("spec/fixtures/" .. name) end)
        end
      end]])
  end)

  it("the queries of labels, zones, waits and calls", function()
    assert_sound(
      [[
      local profile = assert(lprof.load(...))
      local QUERIES = {
        { "labels" }, { "labels", { key = "route" } }, { "zones" }, { "tree", { fold = true } },
        { "callers", "handle" }, { "callees", "handle" }, { "functions", { by = "file", sort = "total" } },
        { "filter", { label = { route = "/a" }, zone = "request" } }, { "filter", { suspended = false } },
        { "filter", { focus = { "main", "app" }, ignore = "parse", name = "handle" } }, { "merge", profile },
      }
      failing.methods("own", "server", profile, QUERIES)
      failing.methods("lua", "server", profile, { { "timeline" }, table.unpack(QUERIES) })
      failing.methods("own", "server", profile, {
        { "render", "trace" }, { "render", "native" }, { "render", "folded" }, { "render", "cpuprofile" },
        { "render", "text", { view = "labels", key = "route" } }, { "render", "text", { view = "zones" } },
        { "render", "text", { view = "callers", name = "handle" } }, { "render", "text", { view = "frames" } },
        { "render", "text", { view = "tree", width = 50, color = true } }, { "render", "html", { by = "file" } },
      })]],
      server()
    )
  end)

  it("the reports of peaks, sums and diffs of many runs", function()
    assert_sound([[
      local peak, tracks, diff = fixture("v2-peak"), fixture("v2-tracks"), fixture("v2-diff")
      local metric = { metric = "peak_bytes" }
      failing.methods("own", "peak", peak, {
        { "heap_sizes" }, { "functions", metric }, { "merge", peak }, { "diff", peak }, { "render", "native" },
        { "render", "text" }, { "render", "html", metric }, { "render", "pprof" }, { "render", "json", metric },
      })
      failing.methods("own", "tracks", tracks, { { "merge", tracks }, { "render", "trace" }, { "render", "native" } })
      failing.methods("own", "diff", diff, { { "info" }, { "lines" }, { "tree" }, { "render", "native" } })
      local one = fixture("v2-zones")
      local runs = { base = { one, one:merge(one), one }, new = { one:merge(one), one }, edited = true }
      failing.same("own", "compare", function() return lprof.compare(runs) end)
      failing.same("lua", "compare", function() return lprof.compare(runs) end)
      failing.methods("own", "runs", lprof.compare(runs), {
        { "labels" }, { "zones" }, { "filter", { suspended = false } }, { "render", "html" }, { "render", "text" },
      })]])
  end)

  it("the views of a snapshot", function()
    assert_sound([[
      local function snapshot() return assert(lheap.load("spec/fixtures/v2-heap.lprof")) end
      local id = snapshot():objects({ limit = 4 })[4].id
      local QUERIES = { { "find", "a", { limit = 3 } }, { "tree", { limit = 5 } }, { "object", id }, { "paths", id } }
      failing.methods("own", "snapshot", snapshot, QUERIES)
      failing.methods("lua", "snapshot", snapshot, QUERIES)
      failing.methods("own", "snapshot", snapshot, {
        { "render", "text", { view = "tree" } }, { "render", "text", { view = "find", text = "a" } },
        { "render", "text", { view = "object", id = id } }, { "render", "html", { view = "object", id = id } },
      })]])
  end)

  it("a snapshot with long keys and outside memory, taken here or by a child", function()
    assert_sound(
      [[
      local path, key = ..., ("long key "):rep(30)
      KEPT = { [key] = {} }
      lheap.external(KEPT[key], 100)
      local function judge(snapshot)
        local info = snapshot and snapshot:info()
        local is_whole = not snapshot or info.bytes == info.gc_bytes and info.external_bytes == 100 and snapshot:find("long key")[1]
        return not is_whole and "something is missing" or snapshot and snapshot:close()
      end
      failing.judged("own", "snapshot", function() return lheap.snapshot() end, judge)
      failing.judged("lua", "fork", function()
        assert(assert(lheap.dump(path, { fork = true })):wait())
        return lheap.load(path)
      end, judge)]],
      shell.path(".lprof")
    )
  end)

  it("the verdict on a series", function()
    assert_sound(
      [[
      local directory, series = ..., {}
      assert(lheap.track())
      local recording = assert(lalloc.start())
      local listen = load("local kept = {} return function(f) kept[#kept + 1] = f end", "@events.lua")()
      local members = {}
      MOVING, SHARED, Widget = { from = {}, to = {} }, {}, { __index = members, prototype = members }
      for index = 1, 12 do MOVING.from[index] = setmetatable({ ("x"):rep(200 + index) }, { __name = "Job" }) end
      for round = 1, 3 do
        for index = 1, 4 do
          local session = { name = ("y"):rep(300) .. round .. index }
          session[("long key "):rep(30) .. index] = setmetatable({ class = Widget }, Widget)
          listen(function() return session end)
          SHARED[session], CHAIN = true, { next = CHAIN, ("z"):rep(100) }
          table.insert(MOVING.to, table.remove(MOVING.from))
        end
        collectgarbage()
        collectgarbage("stop")
        setmetatable({ { round } }, { __gc = type })
        assert(lheap.dump(directory .. "/" .. round .. ".lprof", { collect = false }))
        collectgarbage("restart")
      end
      recording:close()
      for round = 1, 3 do series[round] = assert(lheap.load(directory .. "/" .. round .. ".lprof")) end
      local last = table.remove(series)
      assert(last:leaks(series)[1].steady)
      failing.methods("own", "series", last, {
        { "leaks", series }, { "balance", series[1] }, { "render", "text", { base = series } },
        { "render", "html", { base = series } },
      })
      failing.methods("lua", "series", last, { { "leaks", series, { limit = 1 } } })]],
      shell.directory()
    )
  end)

  it("the C API's queries", function()
    assert_sound(
      [[
      local path = ...
      failing.same("own", "C", function() return host.query_in_c(path, "handle") end)]],
      server()
    )
  end)
end)

describe("without memory, a program goes on #host", function()
  it("that the C API records", function()
    assert_sound([[
      local function record() return coroutine.wrap(host.record_in_c)(function() return {} end) end
      failing.judged("own", "C", record, function(frames)
        return frames and frames ~= 2 and "a frame had no callback" or not host.allocator() and "the hook stayed"
      end)]])
  end)

  it("whose unused code is pruned, and keeps its names", function()
    assert_sound([[
      local veterans, serial = {}, 0
      for index = 1, 600 do
        veterans[index] = load("return {}", "=veteran " .. index)
        assert(lprof.name(veterans[index], "given " .. index))
      end
      local function call_all() for _, veteran in ipairs(veterans) do veteran() end end
      -- Gives two recordings. Rotating the first prunes the litter, and renumbers the functions of the second.
      local function litter(count)
        local recordings = { assert(lalloc.start({ sample_bytes = 1e9 })) }
        for _ = 1, count do
          serial = serial + 1
          lprof.name(load("return 1", "=" .. serial), "litter")
        end
        collectgarbage()
        recordings[2] = assert(lalloc.start())
        call_all()
        return recordings
      end
      local function judge(_, recordings)
        call_all()
        local whole = 0
        for _, row in ipairs(recordings[2]:stop():functions({ metric = "count" })) do
          whole = whole + (row.name == row.source:gsub("^veteran", "given") and row.self >= 2 and 1 or 0)
        end
        recordings[1]:close()
        return whole ~= #veterans and "a function has lost its name or its count"
      end
      local function turns_with(count)
        local before = failing.outcome.tried
        failing.judged("own", "pruning", function(recordings) return recordings[1]:rotate() end, judge, function()
          return litter(count)
        end)
        return failing.outcome.tried - before
      end
      -- A sanitizer does not overwrite freed memory, so there the litter never looks gone.
      assert(turns_with(0) < turns_with(3000) or os.getenv("SANITIZE"), "nothing was pruned")]])
  end)

  it("that has labels, zones and suspended coroutines", function()
    assert_sound([[
      local serial = 0
      local function request(number)
        lprof.label("user", ("u"):rep(600) .. number)
        local zone = lprof.zone("request " .. serial % 500)
        local sum = lprof.with({ route = "/" .. number }, lprof.zone, "inner", coroutine.yield, {})
        zone:close()
        return sum + number
      end
      local function serve()
        local waiting, sum = {}, 0
        for number = 1, 3 do
          waiting[number] = coroutine.wrap(request)
          waiting[number](number)
        end
        lprof.frame()
        for number = 1, 3 do sum = sum + waiting[number](10) end
        assert(sum == 36, "the program computed something else")
      end
      local function judge(_, started)
        serial = serial + 1
        if started[1] then started[1]:close() end
        collectgarbage()
        local after = lalloc.run(function() return {} end)
        return (after:labels()[1] or after:zones()[1]) and "a label or a zone was left behind" or after:close()
      end
      for module, options in pairs({
        [lalloc] = { timeline = true, slow_frames = 1e-6 },
        [lprof] = { clock = "wall", suspended = true, timeline = true, interval = 0.0001 },
      }) do
        local function record(started)
          started[1] = assert(module.start(options))
          assert(lprof.name(request, "request " .. serial))
          serve()
          started[1]:last_frame()
          assert(started[1]:rotate()):close()
          serve()
          return assert(started[1]:stop()):close() or true
        end
        for _, what in ipairs({ "own", "lua" }) do
          failing.judged(what, options.clock or "alloc", record, judge, function() return { false } end)
        end
      end]])
  end)
end)

describe("without memory, reading from outside gives a clear error or the same #host #outside", function()
  -- Reads `source`, which is a path or a process's id.
  local OUTSIDE = [[
    local outside = require "lprof.outside"
    local function descriptors()
      local count = 0
      for _ in require("lfs").dir("/proc/self/fd") do count = count + 1 end
      return count
    end
    local function searched()
      local subject = assert(outside.open(source))
      assert(subject:search() > 0)
      return subject
    end
    local open_before = descriptors()
    failing.same("own", "search", function()
      local subject, problem = outside.open(source)
      if not subject then return nil, problem end
      local count = subject:search()
      local found = not subject:lacked_room() and { count, subject:find_lua() }
      subject:close()
      return found, "Cannot allocate memory"
    end)
    failing.methods("own", "subject", searched, { { "stacks", { locals = true } } })
    failing.same("own", "snapshot", function(subject)
      local states, problem = subject:snapshots({})
      return states and states[1].result, problem
    end, searched)
    assert(descriptors() == open_before, "a descriptor stayed open")
  ]]

  local SCENE = scenes.SMALL_HEAP .. "stand_still()"

  it("of a core file", function()
    assert_sound("local source = ..." .. OUTSIDE, shell.write(shell.path(), image.of(shell.LUA, SCENE, true)))
  end)

  it("of a process, which sleeps on", function()
    local LAUNCH = [[
      local source, pipe = require("spec.fuzz.image").launch(...)
      local function times_slept()
        local file = assert(io.open(("/proc/%d/status"):format(source)))
        local status = file:read("a")
        file:close()
        return status:match("\nvoluntary_%S+%s+(%d+)")
      end
      local slept_before = assert(times_slept())]]
    local SAMPLES = [[
      local function sample(subject)
        assert(subject:record({ clock = "wall", interval = 0.0001 }))
        outside.sample({ subject }, 0.001)
        subject:settle()
        return subject:profiles("wall")
      end
      -- All samples of a process share one buffer.
      local pages, first = host.pages(), searched()
      repeat until assert(sample(first))[1].result:functions()[1]
      first:close()
      collectgarbage()
      host.pages(host.pages() - pages)
      failing.judged("own", "samples", sample, function(states, subject)
        subject:close()
        return states and not (states[1] and states[1].result:render("text")) and "there is no profile"
      end, searched)
      assert(times_slept() == slept_before, "the sleeping process was woken")
      pipe:close()]]
    assert_sound(LAUNCH .. OUTSIDE .. SAMPLES, shell.LUA, SCENE)
  end)

  it("when several states are combined", function()
    assert_sound(
      [[
      local outside, profile = require "lprof.outside", assert(lprof.load(...))
      for is_heap, result in pairs({ [true] = lheap.load("spec/fixtures/v2-heap.lprof"), [false] = profile }) do
        local parts = { { result = result, process = "a", state = "1" }, { result = result, process = "b", state = "2" } }
        failing.same("own", "combine", function() return outside.combine(parts, "both", { "A warning." }, is_heap) end)
      end]],
      server()
    )
  end)
end)

it("a full disk gives a clear error, and leaves the earlier file of each format as it was #host", function()
  assert_sound(
    [[
    local directory, profile = ..., assert(lprof.load((select(2, ...))))
    local snapshot = assert(lheap.load("spec/fixtures/v2-heap.lprof"))
    for name, case in pairs({
      ["a.trace"] = { profile }, ["b.html"] = { profile }, ["c.pb.gz"] = { profile }, ["d.lprof"] = { fixture("v2-diff") },
      ["e.html"] = { snapshot, { base = { snapshot, snapshot } } },
    }) do
      local path = directory .. "/" .. name
      local function save() return case[1]:save(path, nil, case[2]) end
      local function content()
        local file = assert(io.open(path, "rb"))
        return file:read("a"), file:close()
      end
      assert(save())
      local whole = content()
      failing.judged("write", name, save, function()
        for entry in require("lfs").dir(directory) do
          if entry:find("^%.lprof") then return "a temporary file was left" end
        end
        return content() ~= whole and "the file has changed"
      end)
    end]],
    shell.directory(),
    server()
  )
end)
