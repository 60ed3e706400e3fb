-- Labels, zones and suspended time, as Lua, the text report and the exports show them.

local lprof = require "lprof"
local profiles = require "spec.support.profiles"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"
local staged = require "spec.support.staged"
local targets = require "spec.support.targets"

local server, server_path = staged.profile(staged.SERVER)

local function milliseconds(seconds)
  return math.floor(seconds * 1000 + 0.5)
end

local function time_of(filter)
  return milliseconds(server:filter(filter):info().totals.time)
end

local function saved(profile, extension)
  local path = shell.path(extension)
  assert(profile:save(path))
  return path
end

-- What `pprof -tags` lists: amounts by key, then by value.
local function pprof_tags(path, ...)
  local tags, key = {}, nil
  for line in readers.pprof("-tags", ..., path):gmatch("[^\n]+") do
    local amount, value = line:match("^ +([%d.]+)%a* %( *[%d.e+-]+%%%): (.*)$")
    if amount then
      tags[key][value] = tonumber(amount)
    else
      key = assert(line:match("^ (.*): Total "), line)
      tags[key] = {}
    end
  end
  return tags
end

describe("a profile with labels, zones and suspended time", function()
  it("tells running from waiting for each value", function()
    local rows = {}
    for index, row in ipairs(server:labels({ key = "route" })) do
      rows[index] = { row.name, milliseconds(row.self), milliseconds(row.suspended) }
    end
    local expected = { { "/order", 3000200, 3000000 }, { "/poll", 1000000, 1000000 }, { "/search", 700, 0 } }
    assert.same({ expected[1], expected[2], expected[3], { "(none)", 100, 0 } }, rows)
    assert.equal(4000, server:info().suspended)
    assert.equal(0, server:filter({ suspended = false }):info().suspended)
  end)

  it("limits the rows of each key, and has none for zones", function()
    local names = {}
    for _, row in ipairs(server:labels({ limit = 1 })) do
      names[row.key] = row.name
    end
    assert.same({ route = "/order", user = "7" }, names)
    local only = server:labels({ key = "(zone)" })
    assert.same({ 1, "(none)" }, { #only, only[1].name })
  end)

  it("is filtered by any mixture of label, zone and suspension", function()
    assert.equal(1000, time_of({ suspended = false }))
    assert.equal(4000000, time_of({ suspended = true }))
    assert.equal(3000900, time_of({ zone = "request" }))
    assert.equal(800, time_of({ zone = "request", label = { user = 7 }, suspended = false }))
    assert.equal(600, time_of({ zone = "ranking", label = { user = 7, route = "/search" }, owner = "(shared)" }))
    assert.equal(100, time_of({ label = { user = true } }))
    assert.equal(100, time_of({ label = { route = "(none)" } }))
    assert.equal(0, time_of({ zone = "rank" }))
  end)

  it("names a bad filter", function()
    for message, filter in pairs({
      ["'zone' must be a string"] = { zone = 1 },
      ["'suspended' must be a boolean"] = { suspended = "yes" },
      ["strings, numbers or booleans"] = { label = { route = {} } },
      ["use the option 'zone'"] = { label = { ["(zone)"] = "request" } },
    }) do
      assert.error_matches(function()
        server:filter(filter)
      end, message, 1, true)
    end
  end)

  it("keeps running time readable in the summary, and lists waits by their callers", function()
    local text = server:render("text")
    assert.matches("1.00 s of wall time running and 4000 s suspended, 1,000 samples", text, 1, true)
    assert.matches("600 ms +60.0%% +600 ms +60.0%% +rank ", text)
    assert.matches("3000 s +75.0%% +await < query < order < serve +app.lua:5\n", text)
    assert.matches("1000 s +25.0%% +await < poll < serve +app.lua:5\n", text)
    assert.matches("900 ms +90.0%% +3000 s +75.0%% +request\n", text)
    assert.not_matches("coroutine.yield", text, 1, true)
    local briefly = server:render("text", { view = "labels", key = "route", limit = 2 })
    assert.matches("/order\n +700 ms +70.0%% +0 +0.0%% +/search\n +and 2 more", briefly)
  end)

  it("gives each a tree of its own", function()
    local running, waiting =
      server:render("text", { view = "tree", limit = 3 }):match("\nRunning\n(.*)\nSuspended\n(.*)")
    assert.matches("600 ms +60.0%% +rank", running)
    assert.matches("3000 s +75.0%% +0 +0.0%% +order", waiting)
  end)

  it("agrees with pprof's -tags, which has nested zones as a path", function()
    local expected = {
      zone = { request = 300, ["request > ranking"] = 600, ["request > database"] = 3000000 },
      route = {},
      user = {},
    }
    for _, row in ipairs(server:labels()) do
      expected[row.key][row.name] = row.name ~= "(none)" and milliseconds(row.self) or nil
    end
    assert.same(expected, pprof_tags(saved(server, ".pb.gz"), "-unit=ms"))
  end)

  it("leaves pprof's key `zone` to a program that uses it", function()
    local profile = staged.profile({ { "work", 5, labels = { zone = "eu-west" }, zones = { "AI" } } })
    local tags = pprof_tags(saved(profile, ".pb.gz"), "-unit=ms")
    assert.same({ zone = { ["eu-west"] = 5 }, ["(zone)"] = { AI = 5 } }, tags)
  end)

  it("folds each stack into one line, whatever its labels", function()
    local profile = staged.profile({
      { "work", 1, labels = { route = "a" } },
      { "work", 2, labels = { route = "b" }, zones = { "AI" } },
      { "(suspended);work;coroutine.yield", 4, labels = { route = "a" } },
    })
    local expected = "(suspended);work (app.lua:1);coroutine.yield 4000\nwork (app.lua:1) 3000\n"
    assert.equal(expected, profile:render("folded"))
  end)
end)

describe("hostile keys, values and names of zones", function()
  local profile = staged.hostile()

  local function escaped(text)
    return text == "" and "(empty)"
      or text:gsub("[%c\x80-\xff]", function(byte)
        return ("\\x%02x"):format(byte:byte())
      end)
  end

  it("come back to Lua byte for byte, and filter", function()
    local values = profile:labels({ key = "value" })
    for index, text in ipairs(staged.HOSTILE) do
      assert.equal(text, values[#values + 1 - index].name)
      assert.equal(2, #profile:labels({ key = text }))
      local filter = { label = { value = text, [text] = "x" }, zone = text:gsub("\0", "0") }
      assert.equal(index, profile:filter(filter):info().samples)
    end
  end)

  it("take one harmless line each in text", function()
    local values = profile:render("text", { view = "labels", key = "value" })
    local zones = profile:render("text", { view = "zones" })
    for _, text in ipairs(staged.HOSTILE) do
      assert.matches("%  " .. escaped(text) .. "\n", values, 1, true)
      assert.matches("%  " .. escaped((text:gsub("\0", "0"))) .. "\n", zones, 1, true)
      assert.matches("  " .. escaped(text) .. "\n", profile:render("text", { view = "labels", key = text }), 1, true)
    end
    assert.not_matches("[\0-\9\11-\31\x80-\xff]", profile:render("text", { limit = 20, width = 60 }))
  end)

  it("stay text in JSON and pprof", function()
    local json = readers.strict_json(saved(profile, ".json"))
    local tags = pprof_tags(saved(profile, ".pb.gz"), "-unit=ms")
    local in_json = {}
    for _, row in ipairs(json.labels) do
      in_json[row.key .. "=" .. row.name] = milliseconds(row.self)
    end
    for index, text in ipairs(staged.HOSTILE) do
      local valid = text:gsub("[\x80-\xff]", "\u{FFFD}")
      assert.same({ index, index }, { in_json["value=" .. valid], in_json[valid .. "=x"] })
      assert.equal(index, tags.value[escaped(text)])
      assert.equal(index, tags.zone[escaped((text:gsub("\0", "0")))])
      assert.same({ x = index }, tags[escaped(text)])
    end
  end)
end)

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
    assert.same(expected, pprof_tags(pprof, "-sample_index=alloc_objects").kind)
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
    assert.matches("+200 ms +100.0%% +/order\n", result.out)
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
