local lprof = require "lprof"
local pages = require "spec.support.pages"
local staged = require "spec.support.staged"

local box, button, cell, contains, saved = pages.box, pages.button, pages.cell, pages.contains, pages.saved
local staged_page = pages.staged

describe("the calls in a profile's page #browser", function()
  local it, page = pages.browser(it, pending, teardown)

  local function search(text)
    page:press("/")
    page:type(text)
  end

  local function zoomed()
    return page:text(".status b") .. " " .. page:text(".status dd"):match("^%S+ %S+")
  end

  it("marks what hides a narrow, a deep or an outside match, and goes to each in turn", function()
    local deep = ("down;up;"):rep(50)
    page:open(staged_page({
      { "main;wide", 50000 },
      { "main;wide;tiny;goal", 2 },
      { "main;" .. deep .. "rest", 50000 },
      { "main;" .. deep .. "goal;goal", 7 },
    }))
    search("goal")
    assert.same({ 0, 2 }, { page:count(".box.match"), page:count(".hides-match") })
    assert.is_true(page:width(".folded.hides-match") >= 4)
    local visited = {}
    for index, key in ipairs({ "Enter", "Enter", "Enter", "Shift+Enter", "Shift+Enter" }) do
      page:press(key)
      visited[index] = zoomed()
    end
    local first, second = "goal 7.00 ms", "goal 2.00 ms"
    assert.same({ first, second, first, second, first }, visited)
    page:press("Enter")
    assert.same({ "main100 s" }, page:texts(".hides-match"))
    page:click(button("Reset zoom"))
    page:click(".folded.hides-match")
    assert.equal(second, zoomed())
    page:click(button("Inverted"))
    search("tiny")
    assert.equal(1, page:count(".hides-match"))
    page:press("Enter")
    assert.equal("tiny 2.00 ms", zoomed())
  end)

  it("leaves recursion out of callers, callees and the inverted graph", function()
    page:open(staged_page({
      { "main;costly;" .. ("walk;"):rep(80), 60 },
      { "main;cheap;walk;visit;walk;visit;walk", 20 },
      { "main;cheap;walk;visit;walk;leaf", 15 },
      { "main;cheap;walk;visit", 4 },
      { "walk;between;walk", 1 },
    }))
    page:click(button("Inverted"))
    page:click(box("walk"))
    assert.same({ "costly60.0 ms", "cheap20.0 ms" }, page:texts('.box[aria-level="3"]'))
    search("between")
    contains(page:text(".found"), "Only within recursion")
    page:click(button("Details"))
    assert.same({ "60.0 ms costly", "39.0 ms cheap", "1.00 ms (no caller)" }, pages.columns(page, "Callers", 1, 3))
    assert.same({ "15.0 ms leaf", "4.00 ms visit" }, pages.columns(page, "Callees", 1, 3))
  end)

  it("lists a diff's largest changes first, whichever way they go", function()
    local before, after = { { "main;saved", 5000, line = 2, labels = { route = "saved" } } }, {}
    for index = 1, 300 do
      after[index] = { "main;f" .. index, index, line = 3, labels = { route = "f" .. index } }
    end
    page:open(saved(staged.profile(after):diff((staged.profile(before))), { view = "functions" }))
    local function first_two(label, ...)
      return { table.unpack(pages.columns(page, label, ...), 1, 2) }
    end
    local expected = { "-5.00 s saved", "+300 ms f300" }
    assert.same(expected, first_two("Functions", 1, 5))
    page:click("[aria-label=Callers] tbody tr")
    assert.same(expected, first_two("Callees", 1, 3))
    page:click(button("Total"))
    assert.same({ "main", "saved" }, first_two("Functions", 5))
    page:click(button("Source"))
    assert.same(expected, first_two("Lines", 1, 3))
    page:click(button("Labels"))
    assert.same(expected, first_two("Values", 1, 3))
  end)

  it("keeps a diff's largest saving among more owners than fit", function()
    local source = [[
      local lprof, name = require "lprof", ("x"):rep(400)
      local function run(owner, count)
        lprof.owner(owner, { source = owner .. "/" })
        load("for _ = 1, ... do local _ = {} end", "@" .. owner .. "/")(count)
      end
      for index = 1, 80 do run(index .. name, %d) end
      run("saver", %d)
    ]]
    local diff = pages.allocations(source:format(2, 0)):diff(pages.allocations(source:format(1, 9000)))
    page:open(saved(diff, { view = "owners", metric = "count" }))
    assert.equal("-9,000 saver", pages.columns(page, "Owners", 1, 3)[1])
    contains(page:text(".more"), "left out")
  end)

  it("gives each owner the lines that the API gives it, in shared code too", function()
    local profile = pages.allocations([[
      require("lprof").owner("mod", { source = "mod/" })
      local function make(count) for _ = 1, count do local _ = {} end end
      load("local make = ... make(700) for _ = 1, 50 do local _ = {} end", "@mod/a")(make)
      make(300)
    ]])
    page:open(saved(profile, { metric = "count" }))
    for _, owner in ipairs({ "(shared)", "mod" }) do
      page:click(button("Owners"))
      page:click(cell(owner))
      page:click(button("Source"))
      local expected, shown = {}, pages.columns(page, "Lines", 1, 4)
      for index, row in ipairs(profile:filter({ owner = owner }):lines({ metric = "count" })) do
        expected[index] = ("%s %s"):format(row.self, row.line > 0 and row.source .. ":" .. row.line or row.source)
      end
      table.sort(expected)
      table.sort(shown)
      assert.same(expected, shown)
      contains(table.concat(shown, " "), owner == "mod" and "700 " or "300 ")
    end
  end)

  it("says why a filter left nothing", function()
    page:open(saved(lprof.load("spec/fixtures/v1-cpu.lprof"):filter({ owner = "nobody" })))
    assert.same({ "No sample passes the filter." }, page:texts(".warning"))
    assert.equal("No sample passes the filter.", page:text("main"))
  end)
end)
