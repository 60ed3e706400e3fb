local lheap = require "lheap"
local pages = require "spec.support.pages"
local shell = require "spec.support.shell"

local box, button, contains = pages.box, pages.button, pages.contains
local find_row, grouped, saved = pages.find_row, pages.grouped, pages.saved

describe("the page of a snapshot #browser", function()
  local it, page = pages.browser(it, pending, teardown)

  local PLANT = [[
    local lalloc, lheap, lprof = require "lalloc", require "lheap", require "lprof"
    local directory = ...
    local Player, mod = { __name = "Player" }, {}
    lprof.owner("mod", { env = mod })
    TEAM, MOD, mod.text = {}, mod, ("x"):rep(100000)
    for index = 1, 2000 do TEAM[index] = setmetatable({ score = index }, Player) end
    for _ = 1, 20000 do QUEUE = { next = QUEUE } end
    lheap.external(TEAM, 500000)
    local recording = lalloc.start()
    lheap.dump(directory .. "/before.lprof")
    CACHE = {}
    for index = 1, 700 do CACHE[index] = setmetatable({ score = index }, Player) end
    lheap.dump(directory .. "/after.lprof")
  ]]
  local before, after

  setup(function()
    local directory = shell.directory()
    shell.lua(PLANT, directory)
    before, after = directory .. "/before.lprof", directory .. "/after.lprof"
  end)

  it("merges like siblings and folds a list into one box", function()
    page:open(saved(lheap.load(after)))
    assert.equal(1, page:count(box(".QUEUE: {next} ×19,999")))
    page:click(box("[*]: Player ×2,000"))
    contains(page:text(".status"), "TEAM[*]")
    page:click('.box:has-text(".TEAM")')
    contains(page:text(".status"), "outside Lua500 kB")
  end)

  it("lists the API's classes, types, retainers, paths and owners", function()
    local snapshot = lheap.load(after)
    page:open(saved(snapshot, { view = "classes" }))
    local classes = page:rows("Classes")
    for _, class in ipairs(snapshot:classes({ limit = 10 })) do
      assert.equal(grouped(class.count), find_row(classes, 6, class.name)[5])
    end
    page:click('td:text-is("Player")')
    assert.matches("^%u+%[%d+%]$", page:rows("Largest of the class")[1][3])
    page:click(button("Clusters"))
    page:click('td:text-is("Player")')
    assert.same(
      { { "2,000", "array at TEAM", "towards a root", "[*]" }, { "700", "array at CACHE", "[*]" } },
      page:rows("Retainers")
    )
    page:click('[aria-label=Retainers] :text-is("array at CACHE")')
    assert.equal("array at CACHE", page:text(".details h2"))
    page:click(button("Paths"))
    assert.equal("{next}", find_row(page:rows("Largest objects"), 6, "QUEUE")[5])
    assert.equal(0, page:count('code:has-text("QUEUE.next")'))
    page:click(button("Types"))
    local types = page:rows("Types")
    for _, row in ipairs(snapshot:types()) do
      assert.equal(grouped(row.count), find_row(types, 6, row.name)[4])
    end
    assert.equal("500 kB", find_row(types, 6, "table")[5])
    page:click(button("Owners"))
    assert.equal("100 kB", find_row(page:rows("Owners"), 5, "mod")[1])
  end)

  it("opens with the leaks when `lprof leaks` writes it", function()
    local path = shell.path(" leaks.html")
    shell.output({ shell.LPROF, "leaks", before, after, "-o", path })
    page:open(path)
    local _, _, count, class, holder, site = table.unpack(page:rows("Leaks")[1])
    assert.same({ "+700", "Player", "CACHE[*]" }, { count, class, holder })
    assert.matches("%.lua:12$", site)
  end)

  it("shows the trends and the other holders of a series", function()
    local path = shell.path(".html")
    shell.lua(
      [[local lheap, series = require "lheap", {}
      LOG, BUFFER, APP = {}, {}, { index = {} }
      for round = 1, 3 do
        for id = #LOG + 1, #LOG + 300 do LOG[id] = { id = id } APP.index[id] = LOG[id] end
        for id = 1, round == 2 and 9000 or 0 do BUFFER[id] = { id } end
        series[round] = lheap.snapshot()
      end
      assert(table.remove(series):save(..., nil, { base = series }))]],
      path
    )
    page:open(path)
    local rows, by_holder = page:rows("Leaks"), {}
    for _, row in ipairs(rows) do
      by_holder[row[#row]] = row[1]
    end
    assert.equal("LOG[*] APP.index[*]", table.concat(rows[1], " "):match("LOG.*"))
    assert.same({ "steady", "uneven" }, { rows[1][1], by_holder["BUFFER[*]"] })
  end)
end)
