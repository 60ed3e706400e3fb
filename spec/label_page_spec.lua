local driver = require "spec.browser.driver"
local lfs = require "lfs"
local shell = require "spec.support.shell"
local staged = require "spec.support.staged"

local have_browser = os.getenv("CI") == "true" or driver.is_usable()

local function button(name)
  return ('button:text-is("%s")'):format(name)
end

local function cell(name)
  return ('td:text-is("%s")'):format(name)
end

describe("the page of a profile with labels #browser", function()
  local it = have_browser and it or pending
  local page

  setup(function()
    page = have_browser and driver.start()
  end)

  teardown(function()
    if page then
      page:close()
    end
  end)

  local function open(profile, options)
    local path = shell.path(".html")
    assert(profile:save(path, nil, options))
    page:open(path)
    return path
  end

  -- Some columns of a table, each row as one string.
  local function columns(label, ...)
    local rows = {}
    for index, row in ipairs(page:rows(label)) do
      local cells = {}
      for position, column in ipairs({ ... }) do
        cells[position] = row[column]
      end
      rows[index] = table.concat(cells, " ")
    end
    return rows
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

  it("holds 1,024 long values, and keeps a value's total exact where its stacks do not fit", function()
    local samples = {}
    for value = 1, 1024 do
      local labels = { route = ("%04d"):format(value) .. ("."):rep(496) }
      for line = 1, 64 do
        samples[#samples + 1] = { "serve", 100000 * value, line = 1000000 + line, labels = labels }
      end
    end
    local path = open(staged.profile(samples), { view = "labels" })
    assert.is_true(lfs.attributes(path, "size") < 10e6)
    page:press("/")
    page:type("0001.")
    page:click("[aria-label=Values] tbody tr")
    page:click(button("Functions"))
    local rows = columns("Functions", 5)
    table.sort(rows)
    assert.same({ "(folded)", "serve" }, rows)
    page:click(button("Flame graph"))
    page:hover('.box:text-is("all")')
    assert.matches("Total6400 s", page:text("[role=tooltip]"), 1, true)
  end)
end)
