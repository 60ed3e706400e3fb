local lheap = require "lheap"
local pages = require "spec.support.pages"
local shell = require "spec.support.shell"

local button, contains = pages.button, pages.contains

-- The specs name these lines by their numbers.
local PROGRAM = [[
local lalloc, lheap, directory = require "lalloc", require "lheap", ...
local Order, Texture, stem = require("pl.class")(), { __name = "Texture" }, ("名前"):rep(20)
local First, Second = { __name = stem .. "甲" .. stem }, { __name = stem .. "乙" .. stem }
Order._name = "Order"
EVENTS, ORDERS, TEXTURES, FIRSTS, SECONDS, SOUND = {}, {}, {}, {}, {}, setmetatable({}, { __name = "Sound" })
for id = 1, 900 do ORDERS["old" .. id] = Order() end
lheap.external(SOUND, 50e6)
local recording = lalloc.start()
lheap.dump(directory .. "/before.lprof")
for id = 1, 500 do EVENTS[#EVENTS + 1] = { id = id } end
for id = 1, 500 do EVENTS[#EVENTS + 1] = { id = -id } end
for id = 1, 100 do ORDERS["new" .. id] = Order() end
for id = 1, 4 do TEXTURES[id] = setmetatable({}, Texture) lheap.external(TEXTURES[id], 50e6) end
for id = 1, 100 do FIRSTS[id], SECONDS[id] = setmetatable({}, First), setmetatable({}, Second) end
lheap.dump(directory .. "/after.lprof")
lheap.external(SOUND, 0)
TEXTURES = nil
lheap.dump(directory .. "/freed.lprof")
]]

describe("the page of leaks #browser", function()
  local it, page = pages.browser(it, pending, teardown)
  local before, after, freed, path

  setup(function()
    local directory = shell.directory()
    shell.lua(PROGRAM, directory)
    before, after = lheap.load(directory .. "/before.lprof"), lheap.load(directory .. "/after.lprof")
    freed = lheap.load(directory .. "/freed.lprof")
    path = pages.saved(after, { base = before })
  end)

  local function value(within, name)
    return page:text(('%s dt:text-is("%s") + dd'):format(within, name))
  end

  local function leak(class)
    return ('[aria-label=Leaks] tr:has(b:text-is("%s"))'):format(class)
  end

  it("counts growth outside Lua in the heading, and ranks and bars by it", function()
    page:open(path)
    assert.same({ "+200 MB", "+200 MB" }, { value("header", "Growth"), value("header", "Growth outside Lua") })
    for _, view in ipairs({ { "Leaks", "Leaks" }, { "Growth by class", "Classes" } }) do
      page:click(button(view[1]))
      local growth, share, outside, count, class = table.unpack(page:rows(view[2])[1])
      assert.same({ "+200 MB", "+200 MB", "+4", "Texture" }, { growth, outside, count, class })
      assert.is_true(tonumber(share:sub(1, -2)) > 99)
    end
    page:click("tbody td")
    assert.equal("Texture", page:text(".details h2"))
  end)

  it("shows memory outside Lua that is all gone", function()
    page:open(pages.saved(freed, { base = after }))
    assert.equal("-250 MB", value("header", "Growth"))
    page:click(button("Growth by class"))
    local rows = page:rows("Classes")
    assert.same({ "-200 MB", "-80.0%", "-200 MB", "-4", "Texture" }, rows[1])
    assert.same({ "-50.0 MB", "-20.0%", "-50.0 MB", "0", "Sound" }, rows[2])
  end)

  it("says so when nothing grew", function()
    page:open(pages.saved(after, { base = after }))
    contains(page:text("main"), "Nothing grew.")
  end)

  it("names both lines of a leak, and the caller of a class library", function()
    page:open(path)
    local sites = page:text(leak("{id}") .. " td:last-child")
    contains(sites, ".lua:10 (50%)")
    contains(sites, ".lua:11 (50%)")
    assert.matches("pl/class%.lua:%d+.*called from .*%.lua:12", page:text(leak("Order") .. " td:last-child"))
  end)

  it("opens a leak to one of the new objects among old ones, and goes back to its row", function()
    page:open(path)
    page:click(leak("Order") .. " b")
    assert.matches("^ORDERS%.new%d+$", value(".object", "Path"))
    assert.matches("%.lua:12$", value(".object", "Called from"))
    assert.equal("Order", after:object(tonumber(value(".object", "Id"))).class)
    page:back()
    assert.equal("Order", page:text("[aria-current=true] b"))
  end)

  it("keeps two long Japanese names apart, with a marked cut between characters", function()
    page:open(path)
    page:click(button("Growth by class"))
    local names = page:texts('tr:has(td:text-is("+100")) td:has-text("名前")')
    assert.is_true(#names == 2 and names[1] ~= names[2])
    for _, name in ipairs(names) do
      assert.matches("^%.%.%.#%x+$", (name:gsub("名", ""):gsub("前", "")))
    end
  end)

  it("gives class names room in narrow windows", function()
    page:open(path)
    for _, width in ipairs({ 900, 390 }) do
      page:resize(width, 800)
      for tab, name in pairs({ Leaks = ".leak-class", Classes = "td.text", Clusters = "td.text" }) do
        page:click(button(tab))
        assert.is_true(page:width(name) >= 90, ("%s at %d"):format(tab, width))
      end
    end
  end)

  it("has the warnings of every snapshot of a series, and opens another holder", function()
    local series = shell.path(".html")
    local warning = shell.lua(
      [[local lheap, series = require "lheap", {}
      LOG, APP = {}, { index = {} }
      local function take()
        for id = #LOG + 1, #LOG + 300 do LOG[id] = { id = id } APP.index[id] = LOG[id] end
        series[#series + 1] = lheap.snapshot()
      end
      take()
      setmetatable({}, { __gc = take }) -- Lua allows no collection there, so that snapshot warns.
      while #series < 2 do collectgarbage() end
      take()
      io.write(series[2]:info().warnings[1])
      assert(table.remove(series):save(..., nil, { base = series }))]],
      series
    )
    page:open(series)
    assert.same({ "Of a snapshot between: " .. warning }, page:texts(".warning"))
    assert.equal("3", value("header", "Snapshots"))
    page:click(".clue button")
    assert.equal("APP.index", value(".object", "Path"))
  end)
end)
