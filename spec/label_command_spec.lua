-- The command's options for labels, zones and suspended time.

local lprof = require "lprof"
local profiles = require "spec.support.profiles"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"
local staged = require "spec.support.staged"
local targets = require "spec.support.targets"

local _, server_path = staged.profile(staged.SERVER)

describe("a recorded program", function()
  -- An empty table is one block.
  local GAME = [[
    local lprof = require "lprof"
    local function make(count)
      for _ = 1, count do local _ = {} end
    end
    for _ = 1, 3 do
      for kind, count in pairs({ orc = 100, elf = 10 }) do
        lprof.label("kind", kind)
        local zone = lprof.zone("AI")
        make(count)
        zone:close()
        make(1)
      end
      lprof.zone("draw"):close()
      %s
    end
  ]]
  local script = shell.script(GAME:format(""))

  local function counts(rows)
    local by_name = {}
    for _, row in ipairs(rows) do
      by_name[row.name] = row.count
    end
    return by_name
  end

  it("has its zones in Lua, JSON and text, and its allocations' labels in pprof", function()
    local path, json, pprof = shell.path(".lprof"), shell.path(".json"), shell.path(".pb.gz")
    local framed = shell.script(GAME:format("lprof.frame()"))
    local run = shell.run({ shell.LPROF, "run", "-m", "alloc", "-o", path, "-o", json, "-o", pprof, framed })
    local profile = assert(lprof.load(path))
    local zones = profile:zones()
    assert.same({ AI = 6, draw = 3 }, counts(zones))
    assert.is_true(zones[1].total >= zones[2].total and zones[1].total > zones[1].longest and zones[1].longest > 0)
    assert.same({ zones[1] }, profile:zones({ limit = 1 }))
    assert.same({ AI = 2, draw = 1 }, counts(profile:filter({ frame = 2 }):zones()))
    assert.same(zones, readers.strict_json(json).zones)
    assert.matches("\n +6 [^\n]* AI\n", run.err)
    assert.matches("Self +kind\n[^\n]* orc\n", run.err)
    local expected = {}
    for _, row in ipairs(profile:labels({ key = "kind", metric = "count" })) do
      expected[row.name] = row.name ~= "(none)" and row.self or nil
    end
    assert.is_true(expected.orc >= 303 and expected.elf >= 33)
    assert.same(expected, staged.pprof_tags(pprof, "-sample_index=alloc_objects").kind)
  end)

  it("is found by a value that was too long to keep whole", function()
    local long, path = ("x"):rep(2000), shell.path(".lprof")
    local source = ("require('lprof').label('kind', %q) local function make() return {} end make()"):format(long)
    local words = { shell.LPROF, "run", "-m", "alloc", "-o", path, "--label", "kind=" .. long, shell.script(source) }
    assert.matches(" make ", shell.run(words).err)
    assert.truthy(profiles.row(assert(lprof.load(path)):filter({ label = { kind = long } }), "make"))
  end)

  for command, target in pairs({ run = { script }, exec = { targets.SHARED, script } }) do
    it(("has only its summary narrowed by %s"):format(command), function()
      local path = shell.path(".lprof")
      local words = { shell.LPROF, command, "-m", "alloc", "-o", path, "--metric", "count", "--label", "kind=elf" }
      table.move({ "--zone", "AI", "--lines", table.unpack(target) }, 1, 5, #words + 1, words)
      assert.matches("\n +3%d +[%d.]+%% +make ", shell.run(words).err)
      assert.is_true(profiles.row(assert(lprof.load(path)), "make", "count").self >= 336)
    end)

    it(("has each --zone applied by %s, which lists the choices if nothing passes"):format(command), function()
      local function summary(...)
        local words = { shell.LPROF, command, "-m", "alloc", ... }
        return shell.run(table.move(target, 1, #target, #words + 1, words)).err
      end
      assert.matches(" make ", summary("--zone", "AI", "--zone", "AI"))
      for _, zones in ipairs({ { "typo", "AI" }, { "AI", "typo" } }) do
        assert.matches("No sample passes.* AI\n", summary("--zone", zones[1], "--zone", zones[2]))
      end
      assert.matches("No sample passes.* orc\n", summary("--label", "kind=ork"))
    end)

    it(("gets a timeline from %s for a trace"):format(command), function()
      local path, trace = shell.path(".lprof"), shell.path(".TRACE")
      local busy = shell.script(("(%s)(0.05)"):format(profiles.BURN))
      local words =
        { shell.LPROF, command, "-o", path, "-o", trace, target[2] and target[1] or busy, target[2] and busy }
      shell.output(words)
      assert.truthy(assert(lprof.load(path)):timeline()[1])
      assert.truthy(readers.strict_json(trace).traceEvents[1])
    end)
  end

  it("keeps its labels and zones among several processes", function()
    local once = shell.quote(targets.SHARED) .. " " .. shell.quote(script)
    local profile = targets.result_of("exec", "-m", "alloc", "sh", "-c", once .. " && " .. once)
    assert.same({ AI = 12, draw = 6 }, counts(profile:zones()))
    local part = profile:filter({ label = { state = 2, kind = "orc" }, zone = "AI" })
    assert.near(300, profiles.row(part, "make", "count").self, 9)
  end)

  it("keeps its own label `state` beside exec's, when it has frames too", function()
    local framed = shell.script(GAME:format("lprof.label('state', 'playing') make(1) lprof.frame()"))
    local once = shell.quote(targets.SHARED) .. " " .. shell.quote(framed)
    local profile = targets.result_of("exec", "-m", "alloc", "sh", "-c", once .. " && " .. once)
    local part = profile:filter({ label = { state = "playing", ["(state)"] = 2 } })
    assert.near(227, profiles.row(part, "make", "count").self, 9)
  end)

  it("has its zones counted by exec even if it is too brief for a sample", function()
    local run = shell.run({ shell.LPROF, "exec", "-i", "60s", "--zones", targets.SHARED, script })
    assert.matches("\n +6 [^\n]* AI\n", run.err)
  end)

  it("has its zones counted by exec, open ones too, if a signal ends it before its first sample", function()
    for _, ending in ipairs({ "zone:close()", "" }) do
      local source = "local zone = require('lprof').zone('AI') %s os.execute('kill $PPID') while true do end"
      local killed = shell.script(source:format(ending))
      local run = shell.run({ shell.LPROF, "exec", "-i", "60s", "--zones", targets.SHARED, killed })
      assert.matches("\n +1 [^\n]* AI\n", run.err)
    end
  end)

  it("is recorded from inside by exec's wall mode when its zones are asked for", function()
    local busy = shell.script(GAME:format(("local burn = %s burn(0.01)"):format(profiles.BURN)))
    local run = shell.run({ shell.LPROF, "exec", "-m", "wall", "--zones", targets.SHARED, busy })
    assert.matches("\n +6 [^\n]* AI\n", run.err)
  end)
end)

describe("the command", function()
  local function report(...)
    return shell.output({ shell.LPROF, "report", server_path, ... })
  end

  local function refusal(...)
    local result = shell.run({ shell.LPROF, ... })
    assert.equal(2, result.status)
    return result.err
  end

  it("filters a report and what it converts", function()
    assert.matches(": 800 ms of wall time, ", report("--running", "--label", "user=7", "--zone", "request"))
    assert.matches("3000 s +100.0%% +database\n", report("--suspended", "--zones", "--label", "route=/order"))
    local path = shell.path(".lprof")
    report("--label", "user=7", "--label", "route=/search", "-o", path)
    assert.same({ ["serve;search;rank"] = 0.6 }, profiles.stacks(assert(lprof.load(path))))
    assert.matches("no sample passes", shell.run({ shell.LPROF, "report", server_path, "--zone", "typo" }).err)
  end)

  it("gates a diff on the part that is asked for", function()
    local slower = { "serve;order", 200, line = 30, labels = { route = "/order" } }
    local _, new = staged.profile({ slower, table.unpack(staged.SERVER) })
    local function gate(...)
      return shell.run({ shell.LPROF, "diff", server_path, new, "--fail-over", "10%", "--labels", "route", ... })
    end
    assert.equal(0, gate().status)
    assert.equal(0, gate("--running", "--label", "route=/search").status)
    local result = gate("--running")
    assert.equal(1, result.status)
    assert.matches("+200 ms +%+20.0%% +/order\n", result.out)
  end)

  it("refuses to gate on a filter that leaves nothing of a file", function()
    local _, renamed = staged.profile({ { "serve", 900, labels = { route = "/find" }, zones = { "call" } } })
    for _, filter in ipairs({ "--label route=/search", "--zone request" }) do
      for _, files in ipairs({ { server_path, renamed }, { renamed, server_path } }) do
        local problem = refusal("diff", files[1], files[2], "--fail-over", "5%", filter:match("(%S+) (%S+)"))
        assert.matches(("no sample passes %s in %s\n"):format(filter, renamed), problem, 1, true)
      end
    end
    assert.matches("no suspended time", refusal("diff", renamed, renamed, "--fail-over", "5%", "--suspended"))
    assert.equal(0, shell.run({ shell.LPROF, "diff", server_path, renamed, "--zone", "request" }).status)
    assert.equal(0, shell.run({ shell.LPROF, "diff", renamed, renamed, "--fail-over", "5%", "--owner", "x" }).status)
  end)

  it("warns when only one file has suspended time, until that is left out", function()
    local _, plain = staged.profile({ { "loop", 100 } })
    for _, command in ipairs({ "diff", "report" }) do
      assert.matches("Warning: Only some .* %-%-running", shell.output({ shell.LPROF, command, plain, server_path }))
      assert.not_matches("Warning", shell.output({ shell.LPROF, command, plain, server_path, "--running" }))
      assert.not_matches("Warning", shell.output({ shell.LPROF, command, server_path, server_path }))
    end
  end)

  it("lists what there is in place of a key, a value or a zone that is not there", function()
    local text = report("--labels", "rout")
    assert.matches("No sample has the label 'rout'. The keys are: ", text, 1, true)
    assert.truthy(text:find(": route, user\n") or text:find(": user, route\n"))
    assert.not_matches("(none)", text, 1, true)
    for filter, choice in pairs({
      ["--label=rout=/order"] = "The keys are: .*route",
      ["--label=route=/typo"] = " /search\n",
      ["--zone=typo"] = " ranking\n",
    }) do
      local result = shell.run({ shell.LPROF, "report", server_path, filter })
      assert.matches(choice, result.err)
      assert.matches("\nNo sample passes the filter.\n$", result.out)
    end
  end)

  it("says that a profile has no suspended time, rather than too few samples", function()
    local _, brief = staged.profile({ { "loop", 5 } })
    assert.matches("Too few samples", shell.output({ shell.LPROF, "report", brief }))
    local text = shell.run({ shell.LPROF, "report", brief, "--suspended" }).out
    assert.matches("no suspended time. Record it with lprof run --suspended", text, 1, true)
    assert.not_matches("Too few", text)
  end)

  it("keeps the samples that are inside every --zone", function()
    assert.matches(": 600 ms of wall time, ", report("--zone", "ranking", "--zone", "request"))
    assert.matches(": 600 ms of wall time, ", report("--zone", "request", "--zone", "ranking"))
  end)

  it("takes labels and zones as the report shows them, unless the program spelled one so", function()
    local _, path = staged.profile({
      { "work", 101, labels = { k = "" }, zones = { "a\tb" } },
      { "work", 102, labels = { k = "nl\nx" } },
      { "work", 103, labels = { k = "\27" } },
      { "work", 104, labels = { k = "\\x1b" } },
      { "work", 105, labels = { ["\n"] = "v" } },
    })
    for option, expected in pairs({
      ["--label=k=(empty)"] = ": 101 ms of",
      ["--zone=a\\x09b"] = ": 101 ms of",
      ["--label=k=nl\\x0ax"] = ": 102 ms of",
      ["--label=k=\\x1b"] = ": 104 ms of",
      ["--label=\\x0a=v"] = ": 105 ms of",
      ["--labels=\\x0a"] = "105 ms +20.4%% +v\n",
    }) do
      assert.matches(expected, shell.output({ shell.LPROF, "report", path, option }))
    end
  end)

  describe("with --suspended", function()
    local script = shell.script(([[
      local function await() coroutine.yield() end
      local waiting = coroutine.create(function() require("lprof").label("route", "/poll") await() end)
      coroutine.resume(waiting)
      local burn = %s
      burn(0.05)
      return waiting
    ]]):format(profiles.BURN))

    it("records waits on the wall clock, in run and in exec", function()
      for _, words in ipairs({ { "run", "--suspended", script }, { "exec", "--suspended", targets.SHARED, script } }) do
        local profile, run = targets.result_of(table.unpack(words))
        assert.equal("wall", profile:info().clock)
        assert.equal("/poll", profile:filter({ suspended = true }):labels({ key = "route" })[1].name)
        assert.matches(" await < [^\n]*%.lua:1\n", run.err)
      end
    end)

    it("refuses another mode", function()
      assert.matches("needs --mode wall, not cpu", refusal("run", "--suspended", "-m", "cpu", script), 1, true)
      assert.matches("needs --mode wall, not alloc", refusal("exec", "-m", "alloc", "--suspended", "true"), 1, true)
    end)
  end)

  it("refuses what cannot work", function()
    assert.matches("takes KEY=VALUE", refusal("run", "--label", "route", "app.lua"))
    assert.matches("two values", refusal("report", server_path, "--label", "a=1", "--label", "a=2"))
    assert.matches("--zone does not apply to a heap", refusal("exec", "-m", "heap", "--zone", "AI", "true"), 1, true)
    assert.matches("--running does not apply", refusal("report", "spec/fixtures/v1-heap.lprof", "--running"), 1, true)
    -- No process can have this id.
    for _, option in ipairs({ "--suspended", "--zones", "--labels=route", "--output=" .. shell.path(".trace") }) do
      assert.matches("cannot be recorded from outside", refusal("attach", option, "99999999"))
    end
  end)
end)
