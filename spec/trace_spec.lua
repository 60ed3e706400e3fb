-- The trace format, read by DevTools' engine and as plain JSON.

local handmade = require "spec.support.handmade"
local lalloc = require "lalloc"
local lprof = require "lprof"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"

local with_devtools = readers.have_devtools and it or pending

local function saved(profile, extension)
  local path = shell.path(extension or ".trace")
  assert(profile:save(path))
  return path
end

local function events_of(path)
  return require("dkjson").decode(shell.read(path)).traceEvents
end

-- The events of a category, each as `describe` gives it.
local function listed(events, category, describe)
  local found = {}
  for _, event in ipairs(events) do
    found[#found + 1] = event.cat == category and describe(event) or nil
  end
  return found
end

local function name_of(event)
  return event.name
end

local function process_names(events)
  return listed(events, "__metadata", function(event)
    return event.name == "process_name" and event.args.name
  end)
end

local function spans(slices)
  local found = {}
  for index, slice in ipairs(slices) do
    found[index] = { slice.stack or slice.name, slice.start, slice.length }
  end
  return found
end

describe("a trace", function()
  local server = handmade.load(handmade.SERVER)

  with_devtools("has samples, labels, frames, zones and the collector where DevTools expects them", function()
    local later = handmade.load({ title = "later", started = 500, samples = { { "work", 1000, at = 1000 } } })
    local first, second = table.unpack(readers.devtools("trace-summary", saved(later:merge(server))))
    assert.same({ "later", "server" }, { first.name, second.name })
    assert.same({ { "work", 500, 1000 } }, spans(first.threads.Samples))
    assert.same({
      { "main", 0, 4000 },
      { "main;handle", 0, 4000 },
      { "main;handle;parse", 1000, 1000 },
      { "main;handle;(garbage collector)", 2000, 2000 },
      { "main", 4000, 1000 },
      { "main;handle", 4000, 1000 },
      { "main", 5000, 6500 },
      { "main;wait", 5000, 4000 },
      { "main", 19000, 1000 },
    }, spans(second.threads.Samples))
    assert.same({ source = "app.lua", line = 7, labels = { route = "/a" } }, second.threads.Samples[3].args)
    assert.same({ { "route=/a", 0, 4000 }, { "route=/b", 4000, 1000 } }, spans(second.threads.Labels))
    assert.same({ { "(garbage collector)", 2000, 2000 } }, spans(second.threads.Collector))
    assert.same({ { "frame", 0, 5000 }, { "frame", 6000, 14000 } }, spans(second.threads.Frames))
    assert.same({ { "loop", 5000, 4000 }, { "loop;polling", 5000, 4000 } }, spans(second.threads.Zones))
    assert.same(
      { { "request", 500, 3500 }, { "parsing", 1000, 1000 }, { "request", 3000, 2000.5 } },
      spans(second.pairs)
    )
  end)

  it("gives a coroutine's nested zones one id, and those that overlap them another", function()
    assert.same(
      { "b request 1", "b parsing 1", "e parsing 1", "e request 1", "b request 2", "e request 2" },
      listed(events_of(saved(server)), "zone", function(event)
        return event.id2 and ("%s %s %s"):format(event.ph, event.name, event.id2["local"])
      end)
    )
  end)

  it("has the heap's size wherever it changed", function()
    assert.same(
      { { "C", 1000, 5000 }, { "C", 2000, 7000 }, { "C", 4000, 3000 } },
      listed(events_of(saved(server)), "heap", function(event)
        return { event.ph, event.ts, event.args.bytes }
      end)
    )
  end)

  it("of a profile without a timeline says so, and lays its totals out", function()
    local events = events_of(saved(server:filter({ label = { route = "/a" } })))
    assert.same({ "server", "Totals, not a timeline" }, process_names(events))
    assert.same(
      { { "main", 0, 4000 }, { "handle", 0, 4000 }, { "(garbage collector)", 0, 2000 }, { "parse", 2000, 1000 } },
      listed(events, "sample", function(event)
        return { event.name, event.ts, event.dur }
      end)
    )
    assert.matches("no timeline", listed(events, "warning", name_of)[1])
    assert.same({}, listed(events_of(saved(server)), "warning", name_of))
    assert.error_matches(function()
      server:diff(server):render("trace")
    end, "trace")
  end)

  it("keeps hostile names as text", function()
    local name = 'a"b\\\n\0</script>漢\xFF'
    local profile = handmade.load({
      title = name,
      samples = { { name, 1000, at = 1000, labels = { { name, name } } } },
      passes = { { name, 0, 1, 0 }, { name, 0, 1, 1 } },
    })
    local events, shown = readers.strict_json(saved(profile)).traceEvents, name:gsub("\xFF", "\u{FFFD}")
    assert.same({ shown }, process_names(events))
    assert.same({ shown, shown, shown }, listed(events, "zone", name_of))
    assert.same(
      { [shown] = shown },
      listed(events, "sample", function(event)
        return event.args.labels
      end)[1]
    )
  end)

  it("cuts stacks to a depth that Perfetto takes", function()
    local profile = handmade.load({ samples = { { ("f;"):rep(600), 1000, at = 1000 } } })
    assert.equal(500, #listed(events_of(saved(profile)), "sample", name_of))
  end)

  it("of merged profiles keeps the hundred tracks with the most events", function()
    local sum, small = server, handmade.load({ title = "small", samples = { { "work", 1000, at = 1000 } } })
    for _ = 1, 110 do
      sum = sum:merge(small)
    end
    local events = events_of(saved(sum))
    local names = process_names(events)
    assert.same({ 100, "server", "small" }, { #names, names[1], names[100] })
    assert.equal(server:info().samples + 110, sum:info().samples)
    local warning = ("only %d of %d samples"):format(#server:timeline() + 99, #server:timeline() + 110)
    assert.matches(warning, listed(events, "warning", name_of)[1])
  end)

  it("says how many passes through zones and how many frames it lacks", function()
    local profile = lalloc.run({ timeline = true }, function()
      for _ = 1, 270000 do
        lprof.zone("step"):close()
        lprof.frame()
      end
    end)
    local warnings = profile:render("trace"):sub(-1000)
    assert.matches("only 262,144 of 270,000 passes through zones", warnings)
    assert.matches("only 131,%d%d%d of 270,000 frames", warnings)
  end)

  it("lacks no event of a short run, whether it is rotated, filtered or has suspended time", function()
    local waiting = coroutine.wrap(coroutine.yield)
    waiting()
    local recording = assert(lprof.start({ clock = "wall", suspended = true, timeline = true }))
    local across = lprof.zone("across")
    local function frames()
      for _ = 1, 3 do
        lprof.zone("step", require("spec.support.profiles").burn, 0.01)
        lprof.frame()
      end
    end
    frames()
    local first = recording:rotate()
    frames()
    across:close()
    local second = recording:stop()
    waiting()
    assert.is_true(first:info().suspended > 0)
    for _, profile in ipairs({ first, second, first:merge(second), second:filter({ focus = "burn" }) }) do
      assert.is_nil(profile:render("trace"):match("This trace has only[^.]*"))
    end
  end)

  it("of allocations has frames and the heap's size", function()
    local kept
    local profile = lalloc.run(function()
      lprof.frame()
      kept = ("x"):rep(1000000)
      lprof.frame()
    end)
    local events = events_of(saved(profile))
    local frames = listed(events, "frame", function(event)
      return event.args
    end)
    assert.same({ 2, 2, true }, { #frames, frames[2].index, frames[2].allocated >= #kept })
    local sizes = listed(events, "heap", function(event)
      return event.args
    end)
    assert.is_true(sizes[1].live_bytes == 0 and sizes[#sizes].live_bytes >= #kept)
  end)

  it("of time has Lua's own count as the heap's size", function()
    local run = shell.evaluate([[
      local lprof = require "lprof"
      local function work_until_sampled(recording)
        local before = #recording:peek():timeline()
        repeat
          for _ = 1, 1000000 do end
        until #recording:peek():timeline() > before + 3
        return collectgarbage("count") * 1024
      end
      local recording = lprof.start({ timeline = true })
      local small = work_until_sampled(recording)
      local kept = ("x"):rep(20000000)
      collectgarbage()
      local large = work_until_sampled(recording)
      return { small = small, large = large, trace = recording:stop():render("trace"), size = #kept }]])
    local sizes = listed(require("dkjson").decode(run.trace).traceEvents, "heap", function(event)
      return event.args.bytes
    end)
    assert.near(run.small, sizes[1], run.size / 20)
    assert.near(run.large, sizes[#sizes], run.size / 20)
  end)

  it("as an output turns the timeline on, for time and allocations", function()
    local source = "local zone = require('lprof').zone('step') zone:close()"
    for module, mode in pairs({ [lprof] = "cpu", [lalloc] = "alloc" }) do
      local paths = { shell.path(".TRACE"), shell.path(".trace"), shell.path(".trace") }
      assert(module.run({ output = paths[1] }, load(source)))
      shell.output({ shell.LPROF, "run", "-q", "-m", mode, "-o", paths[2], shell.script(source) })
      local env = shell.quote(("LPROF=%s,output=%s"):format(mode, paths[3]))
      shell.output({ shell.LUA, "-l", "lprof.auto", shell.script(source), env = env })
      for _, path in ipairs(paths) do
        assert.same({ "step" }, listed(events_of(path), "zone", name_of))
      end
    end
  end)

  it("from lprof exec has a track for each state", function()
    local path = shell.path(".trace")
    local source = [[
      local lprof = require "lprof"
      local zone, deadline = lprof.zone(%q), os.clock() + 0.05
      repeat for _ = 1, 100000 do end until os.clock() > deadline
      zone:close()]]
    local script = shell.script(("%s host.run(%q)"):format(source:format("outer"), source:format("inner")))
    shell.output({ shell.LPROF, "exec", "-q", "-o", path, "--", require("spec.support.targets").SHARED, script })
    local events, zones = events_of(path), {}
    listed(events, "zone", function(event)
      zones[event.name] = event
    end)
    assert.equal(2, #process_names(events))
    assert.is_true(zones.outer.pid ~= zones.inner.pid and zones.outer.ts < zones.inner.ts)
  end)
end)

describe("a cpuprofile", function()
  local function read(profile)
    local document, names, samples, at = require("dkjson").decode(profile:render("cpuprofile")), {}, {}, 0
    for _, node in ipairs(document.nodes) do
      names[node.id] = node.callFrame.functionName
    end
    for index, id in ipairs(document.samples) do
      at = at + document.timeDeltas[index]
      samples[index] = { name = names[id], at = at }
    end
    return samples, document
  end

  -- Firefox's profiler counts each sample that comes at least 500 microseconds after the last that it counted.
  local function counted_share(profile, name)
    local count, all, last = 0, 0, -500
    for _, sample in ipairs((read(profile))) do
      if sample.at - last >= 500 then
        count, all, last = count + (sample.name == name and 1 or 0), all + 1, sample.at
      end
    end
    return count / all
  end

  it("gives a long sample its share for a reader that counts samples", function()
    for _, case in ipairs({ { "wall", true }, { "wall", false }, { "cpu", false } }) do
      local samples = { { "long", 300000, at = case[2] and 300000 or nil } }
      for index = 1, 100 do
        samples[index + 1] = { "short", 1000, at = case[2] and 300000 + 1000 * index or nil }
      end
      assert.near(0.75, counted_share(handmade.load({ clock = case[1], samples = samples }), "long"), 0.01)
    end
  end)

  it("avoids the names that speedscope puts on the stack of the sample before", function()
    local samples = read(handmade.load({
      clock = "cpu",
      samples = { { "f;(garbage collector)", 1000, at = 1000 }, { "(program)", 1000, at = 2000 } },
    }))
    assert.same({ "(garbage collection)", "(host program)" }, { samples[1].name, samples[2].name })
  end)

  with_devtools("has the timeline first, then suspended time, and one row for all labels", function()
    local server, seen = handmade.load(handmade.SERVER), {}
    for _, row in ipairs(readers.devtools("cpu-summary", saved(server, ".cpuprofile")).functions) do
      seen[row.name] = row.totalMs
    end
    for name, total in pairs({ main = 12, wait = 4, ["(garbage collection)"] = 2, ["(suspended)"] = 900 }) do
      assert.near(total, seen[name], 0.01)
    end
    local samples, document = read(server)
    assert.same({ "handle", "parse" }, { samples[1].name, samples[3].name })
    assert.same({ { line = 8, ticks = 2 } }, document.nodes[3].positionTicks)
  end)
end)
