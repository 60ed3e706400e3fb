local lfs = require "lfs"
local pages = require "spec.support.pages"
local shell = require "spec.support.shell"
local staged = require "spec.support.staged"

local button, cell = pages.button, pages.cell

describe("the page of a profile with labels #browser", function()
  local it, page = pages.browser(it, pending, teardown)

  local function open(profile, options)
    local path = shell.path(".html")
    assert(profile:save(path, nil, options))
    page:open(path)
    return path
  end

  local function columns(...)
    return pages.columns(page, ...)
  end

  it("opens with running time, and switches to suspended time", function()
    open(staged.profile(staged.SERVER), { view = "lines" })
    assert.matches("Running1.00 sSuspended4000 s", page:text(".figures"), 1, true)
    assert.equal("600 ms 60.0% app.lua:10", columns("Lines", 1, 2, 4)[1])
    page:click(button("Suspended"))
    assert.same({ "4000 s 100.0% app.lua:5" }, columns("Lines", 1, 2, 4))
    page:click(button("Both"))
    assert.equal(5, #page:rows("Lines"))
  end)

  it("groups by a key, and narrows every tab to values and a zone", function()
    open(staged.profile(staged.SERVER), { view = "labels", key = "route" })
    local routes = { "700 ms 0 /search", "200 ms 3000 s /order", "100 ms 0 (none)", "0 1000 s /poll" }
    assert.same(routes, columns("Values", 1, 3, 5))
    page:click(cell("/search"))
    assert.same({ 1, 0 }, { page:count('.box:text-is("rank")'), page:count('.box:text-is("order")') })
    page:click(button("Labels"))
    page:click(button("user"))
    assert.same({ "600 ms 85.7% 7", "100 ms 14.3% true" }, columns("Values", 1, 2, 5))
    page:click(cell("7"))
    page:click(button("Source"))
    assert.same({ "600 ms app.lua:10" }, columns("Lines", 1, 4))
    page:click(button("route = /search"))
    page:click(button("Zones"))
    assert.same({ "800 ms 3000 s request", "600 ms 0 ranking", "0 3000 s database" }, columns("Zones", 1, 3, 5))
    page:click(cell("ranking"))
    page:click(button("Functions"))
    assert.same({ "600 ms rank", "600 ms serve", "600 ms search" }, columns("Functions", 3, 5))
    assert.same({ "user = 7", "Zone ranking" }, page:texts(".chip"))
  end)

  it("shows hostile keys, values and names as text", function()
    open(staged.hostile(), { view = "labels", key = "value" })
    local shown = table.move(staged.HOSTILE, 1, #staged.HOSTILE, 1, {})
    for index, text in ipairs(shown) do
      shown[index] = text == "" and "(empty)"
        or text:gsub("[\x80-\xff]", "\u{FFFD}"):gsub("[\0-\31]", function(byte)
          return ("\\x%02x"):format(byte:byte())
        end)
    end
    local values, keys = columns("Values", 3), table.concat(page:texts("[aria-label=Key] button"), "\n") .. "\n"
    page:click("[aria-label=Values] tbody tr:last-child")
    assert.equal("value = " .. shown[1], page:text(".chip"))
    page:click(".chip")
    page:click(button("Zones"))
    local zones = columns("Zones", 3)
    for index, text in ipairs(shown) do
      assert.equal(text, values[#shown + 1 - index])
      assert.equal(text:gsub("\\x00", "0"), zones[#shown + 1 - index])
      assert.matches(text .. "\n", keys, 1, true)
    end
    assert.equal(0, page:count("img"))
  end)

  it("counts zones for the whole profile and for a frame, and narrows the frame to one", function()
    local profile = pages.allocations([[
      local lprof = require "lprof"
      local function think() local _ = {} end
      local function paint() local _ = {} end
      for frame = 1, 3 do
        for _ = 1, 10 * frame do
          local zone = lprof.zone("AI")
          think()
          zone:close()
        end
        paint()
        lprof.frame()
      end
    ]])
    open(profile, { view = "zones" })
    assert.same({ "60 AI" }, columns("Zones", 1, 6))
    page:click(button("Frames"))
    page:click('[aria-label="Slowest frames"] td:first-child:text-is("2")')
    assert.same({ "20 AI" }, columns("Zones", 1, 6))
    page:click(cell("AI"))
    page:click(button("Blocks"))
    page:click(button("Functions"))
    local functions = "\n" .. table.concat(columns("Functions", 1, 5), "\n") .. "\n"
    assert.matches("\n20 think\n", functions, 1, true)
    assert.not_matches("paint", functions)
  end)

  it("holds 1,024 long values, and keeps a value's total exact where its lines do not fit", function()
    local profile = pages.allocations(([[
      collectgarbage("stop") -- so that all values weigh the same, and the last ones lose their lines
      local label = require("lprof").label
      local function serve() local _ %s end
      for number = 1, 1024 do
        label("route", ("%%04d"):format(number) .. ("."):rep(496))
        serve()
        label("route", nil)
      end
    ]]):format(("_ = {}\n"):rep(120)))
    local path = open(profile, { view = "labels", key = "route", metric = "count" })
    assert.is_true(lfs.attributes(path, "size") < 10e6)
    assert.matches("the smallest amounts are folded", page:text(".notices"))
    assert.not_matches("left out", page:text(".notices"))
    page:press("/")
    page:type("1024.")
    page:click("[aria-label=Values] tbody tr")
    assert.equal(1, page:count('.box:text-is("(folded)")'))
    page:hover('.box:text-is("all")')
    local expected = profile:filter({ label = { route = "1024" .. ("."):rep(496) } }):info().totals.count
    assert.is_true(expected >= 120)
    assert.matches(("Total%d "):format(expected), page:text("[role=tooltip]"), 1, true)
  end)
end)
