-- Labels, zones and suspended time, as Lua, the text report and the exports show them.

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
    assert.matches("600 ms +60.0%% +search > rank", running)
    assert.matches("3000 s +75.0%% +3000 s +75.0%% +order > ", waiting)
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
    assert.same(expected, staged.pprof_tags(saved(server, ".pb.gz"), "-unit=ms"))
  end)

  it("leaves pprof's key `zone` to a program that uses it", function()
    local profile = staged.profile({ { "work", 5, labels = { zone = "eu-west" }, zones = { "AI" } } })
    local tags = staged.pprof_tags(saved(profile, ".pb.gz"), "-unit=ms")
    assert.same({ zone = { ["eu-west"] = 5 }, ["(zone)"] = { AI = 5 } }, tags)
  end)

  it("fails cleanly wherever memory runs out", function()
    local source = [[
      local profile = assert(require("lprof").load(%q))
      local function part() return profile:filter({ label = { user = 7 }, zone = "request", suspended = true }) end
      local tried = 0
      for _, format in ipairs({ "text", "html", "pprof", "json", "part" }) do
        local function attempt()
          if format ~= "part" then return profile:render(format) end
          local filtered, problem = part()
          return filtered and "filtered", problem
        end
        local whole, countdown = assert(attempt()), 0
        repeat
          countdown, tried = countdown + 1, tried + 1
          host.fail("own", countdown)
          local text, problem = attempt()
          local failed = host.fail("own") > 0
          assert(text == whole or failed and not text and problem:find("Cannot allocate memory"), format)
        until not failed
      end
      return { tried = tried }
    ]]
    assert.is_true(shell.evaluate(source:format(server_path), { shell.HOSTS .. "/faulty" }).tried > 100)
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

  it("cannot turn the direction of text or of pprof's tags", function()
    local value = "\u{61C}\u{200F}\u{202E}\u{2066}\u{5D0}\u{2030}"
    local shown = "\\xd8\\x9c\\xe2\\x80\\x8f\\xe2\\x80\\xae\\xe2\\x81\\xa6\u{5D0}\u{2030}"
    local turned = staged.profile({ { "work", 5, labels = { k = value } } })
    assert.matches("  " .. shown .. "\n", turned:render("text", { view = "labels", key = "k" }), 1, true)
    assert.same({ k = { [shown] = 5 } }, staged.pprof_tags(saved(turned, ".pb.gz"), "-unit=ms"))
  end)

  it("stay text when a program records them, in every format", function()
    local source = [[
      local lprof = require "lprof"
      local burn = %s
      for _, text in ipairs({ %s }) do
        lprof.label("value", text)
        local zone = lprof.zone("in " .. text:gsub("\0", "0"))
        burn(0.004)
        zone:close()
      end
    ]]
    local texts = {}
    for index, text in ipairs(staged.HOSTILE) do
      texts[index] = ("%q"):format(text)
    end
    local script = shell.script(source:format(profiles.BURN, table.concat(texts, ",")))
    local recorded = targets.result_of("run", "-m", "wall", "--timeline", script)
    assert.equal(#staged.HOSTILE, #recorded:zones())
    assert.equal(#staged.HOSTILE, #readers.strict_json(saved(recorded, ".json")).zones)
    assert.truthy(readers.strict_json(saved(recorded, ".trace")).traceEvents[1])
    assert.truthy(readers.strict_json(saved(recorded, ".cpuprofile")).nodes[1])
    assert.not_matches("<img", recorded:render("html"), 1, true)
    assert.not_matches("[\0-\9\11-\31\x80-\xff]", recorded:render("text") .. recorded:render("folded"))
  end)

  it("stay text in JSON and pprof", function()
    local json = readers.strict_json(saved(profile, ".json"))
    local tags = staged.pprof_tags(saved(profile, ".pb.gz"), "-unit=ms")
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
