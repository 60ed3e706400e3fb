-- Native files that hold labels beside a timeline or frames, zones, and the tracks of a sum.

local handmade = require "spec.support.handmade"
local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"
local sections = require "spec.support.sections"
local shell = require "spec.support.shell"

local ORDER, DETAILS, ZONES, TRACKS = handmade.ORDER, handmade.DETAILS, handmade.ZONES, handmade.TRACKS
local int, uints = handmade.int, sections.uints

-- Two coroutines passed through the zone `request`, in which `make` made 20 tables for the route /a and 60 for /b.
-- Half of each were made in the second frame, and in its zone `update`.
local WITH_ZONES = "spec/fixtures/v2-zones.lprof"

-- From lprof exec: one state had two frames and the other three, each with one pass through the zone `step`.
local WITH_TRACKS = "spec/fixtures/v2-tracks.lprof"

local scratch = shell.path(".lprof")

local function load_file(file, module)
  return (module or lprof).load(shell.write(scratch, file))
end

local function tables_made(profile, filter)
  local row = require("spec.support.profiles").row(profile:filter(filter), "make", "count")
  return row and row.self or 0
end

local function zone_counts(profile)
  local counts = {}
  for _, row in ipairs(profile:zones()) do
    counts[row.name] = row.count
  end
  return counts
end

local function assert_survives(profile, formats)
  local file = profile:render("native")
  local loaded = assert(load_file(file))
  for _, format in ipairs(formats or { "json", "trace" }) do
    assert.equal(profile:render(format), loaded:render(format))
  end
  assert.equal(file, loaded:render("native"))
  return loaded
end

describe("a file with zones", function()
  local profile = assert(lprof.load(WITH_ZONES))

  it("keeps opening, with its labels in its frames", function()
    assert.same({ request = 2, update = 1 }, zone_counts(profile))
    assert.equal(20, tables_made(profile, { label = { route = "/a" } }))
    assert.equal(30, tables_made(profile:filter({ frame = 2 }), { label = { route = "/b" } }))
    assert.same({ 80, 40 }, { tables_made(profile, { zone = "request" }), tables_made(profile, { zone = "update" }) })
    assert.equal(shell.read(WITH_ZONES), profile:render("native"))
  end)

  it("has the same amounts for a reader that skips the new sections", function()
    local found = sections.of(shell.read(WITH_ZONES))
    found[ORDER], found[DETAILS], found[ZONES] = nil, nil, nil
    assert.equal(profile:render("pprof"), assert(load_file(handmade.join(found))):render("pprof"))
  end)

  it("adds its zones in a merge, and subtracts them in a diff", function()
    local server = handmade.load(handmade.SERVER)
    local other = handmade.load({ samples = {}, zones = { { "request", 5, 8000, 2000 }, { "new", 1, 10, 10 } } })
    local function request_of(derived)
      for _, row in ipairs(assert_survives(derived, { "json" }):zones()) do
        if row.name == "request" then
          return { row.count, math.floor(row.total * 1e7 + 0.5), math.floor(row.longest * 1e7 + 0.5) }
        end
      end
    end
    assert.same({ 7, 135005, 35000 }, request_of(other:merge(server)))
    assert.same({ -3, -24995, 35000 }, request_of(server:diff(other)))
    assert.same({ -3, -24995, 35000 }, request_of(server:diff(other, { edited = true })))
    assert.same({ request = 7, parsing = 1, new = 1 }, zone_counts(server:merge(other)))
  end)

  it("gives a filter no text of the samples that it leaves out", function()
    local file = profile:filter({ label = { route = "/a" } }):render("native")
    assert.same({ true, false }, { file:find("/a", 1, true) ~= nil, sections.of(file)[1]:find("/b", 1, true) ~= nil })
    local unlabelled = handmade.load(handmade.SERVER):filter({ label = { route = "(none)" } })
    assert.same({ 4, {} }, { unlabelled:info().samples, unlabelled:labels() })
  end)
end)

describe("a file with tracks", function()
  it("keeps opening, with each state's frames and zones", function()
    local profile, counts = assert(lprof.load(WITH_TRACKS)), {}
    for _, event in ipairs(require("dkjson").decode(profile:render("trace")).traceEvents) do
      local key = event.name .. " in " .. event.pid
      counts[key] = (counts[key] or 0) + 1
    end
    assert.same(
      { 2, 2, 3, 3 },
      { counts["frame in 10"], counts["step in 10"], counts["frame in 20"], counts["step in 20"] }
    )
    assert.same({ step = 5 }, zone_counts(profile))
    assert.equal(shell.read(WITH_TRACKS), profile:render("native"))
    assert_survives(profile:merge(profile))
  end)
end)

describe("labels", function()
  local SOURCE = [[
    local lprof, kept = require "lprof", ...
    local make = load("return function() local made = {} return made end", "@library.lua")()
    for index = 1, 30 do
      lprof.label("route", index % 3 == 0 and "/a" or "/b\0\xFF")
      kept[index] = make()
      kept[-index] = make()
      lprof.zone("step"):close()
      if index % 10 == 0 then lprof.frame() end
    end
    lprof.label("route", nil)]]

  it("survive beside frames, zones, calling lines, the peak and the heap's sizes", function()
    local loaded = assert_survives(assert(lalloc.run(load(SOURCE, "@program.lua"), {})))
    assert.equal(14, tables_made(loaded:filter({ frame = 2 }), { label = { route = "/b\0\xFF" } }))
    assert.same({ { step = 30 }, { step = 10 } }, { zone_counts(loaded), zone_counts(loaded:filter({ frame = 2 })) })
  end)

  it("survive beside a timeline", function()
    local server = handmade.load(handmade.SERVER)
    assert.same(server:timeline(), assert_survives(server):timeline())
    assert.equal(9, #server:timeline())
  end)

  it("leave the sites and calling lines of a snapshot's file as they are", function()
    local file = shell.lua(([[
      local kept = {}
      require("lalloc").start()
      load(%q, "@program.lua")(kept)
      local snapshot = require("lheap").snapshot()
      local path = os.tmpname()
      local loaded = assert(snapshot:save(path, "native") and require("lheap").load(path))
      os.remove(path)
      assert(snapshot:render("heapsnapshot") == loaded:render("heapsnapshot"))
      io.write(snapshot:render("native"))]]):format(SOURCE))
    local live = {}
    for _, part in ipairs(sections.list(sections.of(file)[6], 6)) do
      live[part[2] .. ": " .. part[6] // 2] = true
    end
    assert.is_true(live["5: 30"] and live["6: 30"])
    assert.equal(file, assert(load_file(file, lheap)):render("native"))
  end)
end)

describe("the sections of events and zones", function()
  local _, plain = handmade.profile({ samples = { { "f", 1, at = 1 } }, frames = { { 0, 1 } } })
  local EMPTY_TRACK = uints(0, 0, 0, 0, 0, 0, 0)

  local function with(changes)
    return load_file(handmade.join(setmetatable(changes, { __index = plain })))
  end

  it("are refused if they do not fit the profile", function()
    local zone, untimed = uints(0, 0, 2, 2, 1), { [ORDER] = false, [DETAILS] = false }
    local function tracks(content)
      return { [ORDER] = false, [DETAILS] = false, [TRACKS] = content }
    end
    assert(with({ [ZONES] = uints(2) .. zone .. uints(1, 0, 2, 2, 1), [DETAILS] = uints(0, 0, 1, 4, 2, 0, 0) }))
    assert(with(untimed) and with(tracks(uints(100) .. EMPTY_TRACK:rep(100))))
    for cause, changes in pairs({
      ["a name twice"] = { [ZONES] = uints(2) .. zone .. zone },
      ["no such frame"] = { [ZONES] = uints(1, 2, 0, 2, 2, 1) },
      ["no such name"] = { [ZONES] = uints(1, 0, 99, 2, 2, 1) },
      ["a negative count"] = { [ZONES] = uints(1, 0, 0) .. int(-1) .. uints(2, 1) },
      ["no such cell"] = { [ORDER] = uints(1, 0, 0, 1, 0), [DETAILS] = false },
      ["more time than there is"] = { [ORDER] = uints(1, 0, 1001, 0, 0), [DETAILS] = false },
      ["a negative heap"] = { [DETAILS] = uints(0) .. int(-1) .. uints(0) },
      ["a pass before the start"] = { [DETAILS] = uints(0, 0, 1, 4, 3, 0, 0) },
      ["a frame out of range"] = { [DETAILS] = uints(1 << 62, 0, 0) },
      ["tracks beside a timeline"] = { [TRACKS] = uints(1) .. EMPTY_TRACK },
      ["too many tracks"] = tracks(uints(101) .. EMPTY_TRACK:rep(101)),
      ["no such labels"] = tracks(uints(1, 0, 1, 0, 0, 0, 0, 0)),
    }) do
      assert.matches("damaged", select(2, with(changes)) or cause)
    end
  end)

  it("give parts that load again, even if one sample claims the time of another", function()
    local _, found = handmade.profile({ samples = { { "light", 1, at = 1 }, { "heavy", 9 } } })
    found[ORDER] = uints(1, 1000, 10000, 0, 0)
    local part = assert(load_file(handmade.join(found))):filter({ focus = "light" })
    assert.equal(1e-6, assert_survives(part):info().totals.time)
  end)

  it("are refused or can be shown, whichever of their bytes is changed", function()
    local refused = 0
    for path, tags in pairs({ [WITH_ZONES] = { ORDER, DETAILS, ZONES }, [WITH_TRACKS] = { TRACKS } }) do
      local found = sections.of(shell.read(path))
      for _, tag in ipairs(tags) do
        local content = found[tag]
        for at = 1, #content do
          found[tag] = content:sub(1, at - 1) .. string.char(content:byte(at) ~ 1 << at % 8) .. content:sub(at + 1)
          local profile = load_file(handmade.join(found))
          for _, format in ipairs(profile and { "text", "trace" } or {}) do
            assert(profile:render(format))
          end
          assert(not profile or load_file(profile:render("native")))
          refused = refused + (profile and 0 or 1)
        end
        found[tag] = content
      end
    end
    assert.is_true(refused > 50)
  end)
end)
