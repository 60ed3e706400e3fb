local driver = require "spec.browser.driver"
local handmade = require "spec.support.handmade"
local pages = require "spec.support.pages"
local staged = require "spec.support.staged"

local box, button, cell, contains, saved = pages.box, pages.button, pages.cell, pages.contains, pages.saved
local staged_page = pages.staged

local SEARCH, ZOOMED, SHOWN = "input[type=search]", '.box[tabindex="0"]', ".details h2"
local TAB, METRIC = "[role=tab][aria-selected=true]", "[aria-label=Metric] [aria-pressed=true]"

-- Only `keep` has live blocks. Every amount is exact: a table with no slots is one block.
local SHOP = [[
KEPT = { 1, 2, 3, 4, 5 }
local function keep() for index = 1, 5 do KEPT[index] = {} end end
local function waste()
  for _ = 1, 300 do local _ = {} end
  for _ = 1, 200 do local _ = {} end
end
local function bake() waste() for _ = 1, 900 do local _ = {} end end
bake() keep() collectgarbage()
]]

describe("the reader's place in a profile's page #browser", function()
  local it, page = pages.browser(it, pending, teardown)
  local shop

  setup(function()
    shop = saved(pages.allocations(SHOP), { metric = "count" })
  end)

  local function focused()
    return page:evaluate("document.activeElement.tagName")
  end

  -- Playwright's double click reaches Firefox as two single ones, so there the page is handed the second.
  local function double_click(selector)
    if driver.browser ~= "firefox" then
      return page:double_click(selector)
    end
    page:evaluate("addEventListener('click', (event) => (window.first = event), {once: true, capture: true})")
    page:click(selector)
    page:evaluate([[document.elementFromPoint(first.clientX, first.clientY)
      .dispatchEvent(new MouseEvent('click', {bubbles: true, detail: 2}))]])
  end

  it("survives a reload, and Back and Forward retrace it", function()
    page:open(shop)
    page:click(button("Inverted"))
    page:click(box("waste"))
    page:press("/")
    page:type("Bak")
    page:click(button("Bytes"))
    local function view()
      local direction = page:text("[aria-label=Direction] [aria-pressed=true]")
      return { page:text(TAB), page:text(METRIC), direction, page:text(".status b"), page:value(SEARCH) }
    end
    local expected = { "Flame graph", "Bytes", "Inverted", "waste", "Bak" }
    page:reload()
    assert.same(expected, view())
    page:click(button("Details"))
    assert.equal("waste", page:text(SHOWN))
    page:back()
    assert.same(expected, view())
    page:back()
    page:back()
    assert.same({ "Flame graph", "Blocks", "Inverted", "all", "" }, view())
    page:forward()
    assert.same({ "Flame graph", "Blocks", "Inverted", "waste", "Bak" }, view())
  end)

  it("goes into a link with its filters, its order and its row, which fits another page too", function()
    page:open(staged_page(staged.SERVER, { view = "labels", key = "route" }))
    page:click(button("Both"))
    page:click(cell("/order"))
    page:click(button("Zones"))
    page:click(cell("request"))
    page:click(button("Functions"))
    page:click(button("Function"))
    page:press("/")
    page:type("er")
    page:press("Enter", "ArrowDown")
    local link = page:address():match("#.*")
    page:open(staged_page({ { "new", 9 }, table.unpack(staged.SERVER) }))
    page:visit(page:address() .. link)
    assert.same({ "route = /order", "Zone request" }, page:texts(".chip"))
    assert.same({ "3000 s order", "3000 s query", "3000 s serve" }, pages.columns(page, "Functions", 3, 5))
    assert.same({ "query", "er" }, { page:text(SHOWN), page:value(SEARCH) })
  end)

  it("falls back to what the page has when the address is damaged", function()
    page:open(saved(handmade.load(handmade.SERVER)))
    local here = page:address()
    local names = "metric coroutines frame frames from to owner label zone key direction function line flame.zoom"
    for _, value in ipairs({ "__proto__", "-1e99-%E0%A4%A,@" }) do
      local nonsense = (names .. " function.sort frame.sort "):gsub(" ", function()
        return "=" .. value .. "&"
      end)
      page:visit(("%s#%stab=%s"):format(here, nonsense, value))
      assert.equal("all12.0 ms", page:text(ZOOMED))
      for tab = 2, page:count("[role=tab]") do
        page:press(tostring(tab))
      end
    end
  end)

  it("takes no step for typing, and catches up after more changes than a browser allows", function()
    page:open(shop)
    local steps = page:evaluate("history.length")
    page:evaluate([[(async () => {
      const input = document.querySelector('input');
      for (let count = 1; count <= 300; count++) {
        input.value = `q${count}`;
        await input.dispatchEvent(new Event('input'));
      }
      while (!location.hash.endsWith('q300')) await new Promise((resolve) => setTimeout(resolve, 20));
    })()]])
    assert.equal(steps, page:evaluate("history.length"))
  end)

  it("keeps the function, the line, the filter and the zoom across tabs and metrics", function()
    page:open(shop)
    page:click(box("waste"))
    page:press("d", "/")
    page:type("a")
    page:click(button("Source"))
    assert.same(
      { "waste", "4", "a" },
      { page:text(SHOWN), page:text(".line[aria-current] .number"), page:value(SEARCH) }
    )
    page:click('[aria-label=Lines] span:text-is("200")')
    page:click(button("Live blocks"))
    assert.same({ "waste", "5" }, { page:text(SHOWN), page:text(".line[aria-current] .number") })
    contains(page:text(".details"), "has nothing in this metric")
    page:click(button("Functions"))
    assert.same({ "waste", "a" }, { page:text(SHOWN), page:value(SEARCH) })
    contains(page:text(".details"), "This function has nothing in this metric")
    page:click(button("Flame graph"))
    contains(page:text(".icicle"), "The box that was zoomed has nothing here")
    page:click(button("Blocks"))
    assert.equal("waste500", page:text(ZOOMED))
  end)

  it("carries no function to another tab until the reader chooses one", function()
    page:open(saved(pages.allocations("for _ = 1, 900 do local _ = ('x'):rep(100) end"), { view = "functions" }))
    assert.equal("string.rep", page:text(SHOWN))
    page:press("3")
    assert.equal("1", page:text(".line[aria-current] .number"))
  end)

  describe("in a long page", function()
    local long

    setup(function()
      local samples = { { ("deep;"):rep(200) .. "end", 90000 } }
      for index = 1, 300 do
        samples[#samples + 1] = { "f" .. index, 400 - index }
      end
      long = staged_page(samples)
    end)

    local function scrolled(selector, top)
      local assignment = top and " = " .. top or ""
      return page:evaluate(("Math.round(document.querySelector(%q).scrollTop%s)"):format(selector, assignment))
    end

    it("stays scrolled through a switch of tab or metric and Back, with the rows that were added", function()
      page:open(long)
      page:evaluate("document.querySelector('.icicle .end button').click()")
      scrolled(".icicle", 2000)
      page:press("2")
      page:click(".more button")
      scrolled(".scroller", 7000)
      page:click(button("Samples"))
      assert.equal(7000, scrolled(".scroller"))
      page:press("1")
      assert.equal(2000, scrolled(".icicle"))
      page:back()
      assert.equal(7000, scrolled(".scroller"))
      page:resize(390, 800)
      scrolled("html", 100)
      page:press("1", "2")
      assert.equal(100, scrolled("html"))
    end)
  end)

  it("scrolls to details that a click or Enter opens out of sight, but not at an arrow key", function()
    local function is_in_sight(selector)
      local source = [[(({top, height}) => top >= 0 && top + Math.min(height, 150) <= innerHeight)(
        document.querySelector(%q).getBoundingClientRect())]]
      return page:evaluate(source:format(selector))
    end
    page:open(saved(handmade.load(handmade.SERVER), { view = "frames" }))
    page:resize(390, 600)
    page:click_at(".zoomable", 0.75)
    assert.is_true(is_in_sight(".opened"))
    page:open(shop)
    page:resize(390, 500)
    page:press("2", "/", "Enter", "ArrowDown")
    assert.is_false(is_in_sight(".details"))
    page:press("Enter")
    assert.is_true(is_in_sight(".details"))
  end)

  it("shows the function whose details were asked for, though it has no row or a late one", function()
    local before, after = { { "a;same", 9 } }, { { "b;same", 9 } }
    for index = 1, 250 do
      after[#after + 1] = { "f" .. index, 1000 - index }
    end
    page:open(saved(staged.profile(after):diff((staged.profile(before)))))
    for name, rows in pairs({ same = 0, f250 = 1 }) do
      page:press("1", "/")
      page:type(name)
      page:press("Enter")
      page:click(button("Details"))
      assert.same({ name, rows }, { page:text(SHOWN), page:count("[aria-label=Functions] [aria-current=true]") })
      assert.equal(1 - rows, page:count('.absent:has-text("no net change")'))
    end
  end)

  it("redraws when the window widens, and takes a double click as one", function()
    page:open(staged_page({ { "main;wide;inner", 9980 }, { "main;thin", 20 } }))
    page:resize(600, 900)
    assert.equal(1, page:count('.box[aria-level="3"]'))
    page:resize(1400, 900)
    assert.equal(2, page:count('.box[aria-level="3"]'))
    page:open(staged_page({ { ("a;"):rep(20) .. "b;" .. ("c;"):rep(20), 9 } }))
    double_click(box("b"))
    assert.equal("b", page:text(".status b"))
    page:press("2")
    double_click(button("Function"))
    assert.same({ "a", "b", "c" }, pages.columns(page, "Functions", 5))
  end)

  it("zooms out at Escape after a tab switch, and goes to a filter's first row at Enter", function()
    page:open(shop)
    page:click(box("waste"))
    page:press("2", "1", "Escape")
    assert.equal("all", page:text(".status b"))
    page:press("2", "/")
    page:type("kee")
    page:press("Enter")
    assert.same({ "keep", "TR" }, { page:text(SHOWN), focused() })
  end)

  it("keeps the focus through every redraw", function()
    page:open(staged_page(staged.SERVER, { view = "labels", key = "route" }))
    page:click(button("user"))
    assert.equal("user", page:text(":focus"))
    page:press("/", "Enter", "Enter")
    assert.equal("Flame graph", page:text(":focus"))
    page:click(box("search"))
    page:resize(1200, 900)
    assert.equal("search600 ms", page:text(":focus"))
    page:press("ArrowRight")
    assert.equal("order200 ms", page:text(":focus"))
    page:back()
    assert.equal("search600 ms", page:text(":focus"))
    page:click(".chip")
    assert.equal("BUTTON", focused())
    page:press("2")
    page:click("[aria-label=Callers] tbody tr")
    assert.same({ "search", "TR" }, { page:text(SHOWN), focused() })
  end)
end)
