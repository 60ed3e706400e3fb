local handmade = require "spec.support.handmade"
local lalloc = require "lalloc"
local lfs = require "lfs"
local lheap = require "lheap"
local lprof = require "lprof"
local pages = require "spec.support.pages"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"

local box, button, contains = pages.box, pages.button, pages.contains
local find_row, grouped, saved = pages.find_row, pages.grouped, pages.saved

-- Every amount is exact: a table with no slots is one block.
local SHOP = [[
local small, large, _ = ..., select(2, ...), {}
local function make(count)
  for _ = 1, count do
    local _ = {} -- the costly line
  end
end
local function bake() make(small) end
local function brew() make(large) end
bake()
brew()
]]

-- In a new interpreter, so that busted's frames and sources stay out of the profile.
local function record_loaded(loader, small, large)
  local path = shell.path(".lprof")
  local source = "require('lalloc').run({ depth = 200, output = %q }, assert(%s), %q, %q)"
  shell.output({ shell.LUA, "-e", source:format(path, loader, small, large) })
  return assert(lprof.load(path))
end

local function record(source, chunk_name, ...)
  return record_loaded(("load(%q, %q)"):format(source, chunk_name), ...)
end

local function record_file(path, ...)
  return record_loaded(("loadfile(%q)"):format(path), ...)
end

describe("the HTML writer", function()
  it("fails cleanly wherever memory runs out", function()
    local source = [[
      local lalloc, lheap, lprof = require "lalloc", require "lheap", require "lprof"
      local base = lheap.snapshot()
      local profile = lalloc.run(function() loadfile(%q)(1, 1) lprof.frame() end)
      local tried = 0
      for result, options in pairs({ [profile] = {}, [lheap.snapshot()] = { base = base } }) do
        local whole, countdown = assert(result:render("html", options)), 0
        repeat
          countdown, tried = countdown + 1, tried + 1
          host.fail("own", countdown)
          local text, problem = result:render("html", options)
          local failed = host.fail("own") > 0
          assert(text == whole or failed and not text and problem:find("Cannot allocate memory"), problem)
        until not failed
      end
      return { tried = tried }
    ]]
    local result = shell.evaluate(source:format(shell.script(SHOP)), { shell.HOSTS .. "/faulty" })
    assert.is_true(result.tried > 100)
  end)

  it("fails cleanly wherever memory runs out for a timeline", function()
    local source = [[
      local profile = assert(require("lprof").load(%q))
      local whole, countdown = assert(profile:render("html")), 0
      repeat
        countdown = countdown + 1
        host.fail("own", countdown)
        local text, problem = profile:render("html")
        local failed = host.fail("own") > 0
        assert(text == whole or failed and not text and problem:find("Cannot allocate memory"), problem)
      until not failed
      return { tried = countdown }
    ]]
    local path = shell.write(shell.path(".lprof"), (handmade.profile(handmade.SERVER)))
    assert.is_true(shell.evaluate(source:format(path), { shell.HOSTS .. "/faulty" }).tried > 20)
  end)

  it("takes any file that loads, however it was altered", function()
    local envelope, path = require "spec.support.envelope", shell.path()
    math.randomseed(1)
    for fixture, module in pairs({ alloc = lprof, heap = lheap }) do
      local content, written = envelope.unwrap(shell.read(("spec/fixtures/v1-%s.lprof"):format(fixture))), 0
      for _ = 1, 150 do
        local at = math.random(#content)
        local altered = content:sub(1, at - 1) .. string.char(math.random(0, 255)) .. content:sub(at + 1)
        local loaded = module.load(shell.write(path, envelope.wrap(altered, module == lheap and 2 or 1)))
        written = written + (loaded and assert(loaded:render("html")) and 1 or 0)
      end
      assert.is_true(written > 10)
    end
  end)
end)

describe("the HTML report #browser", function()
  local it, page = pages.browser(it, pending, teardown)

  local function open_shop(path)
    local profile = record_file(path or shell.script(SHOP), 1000, 3000)
    page:open(saved(profile, { metric = "count" }))
    return profile
  end

  describe("of a profile", function()
    it("draws each call as wide as its share, and zooms at a click", function()
      open_shop()
      local whole = page:width(box("all"))
      assert.near(0.25, page:width(box("bake")) / whole, 0.01)
      assert.near(0.75, page:width(box("brew")) / whole, 0.01)
      page:hover(box("bake"))
      contains(page:text("[role=tooltip]"), "Total1,000")
      page:click(box("bake"))
      assert.near(whole, page:width(box("bake")), 1)
      assert.equal(0, page:count(box("brew")))
      page:click(button("Reset zoom"))
      assert.equal(1, page:count(box("brew")))
    end)

    it("searches, and inverts", function()
      open_shop()
      page:press("/")
      page:type("MAKE")
      assert.equal(2, page:count(".box.match"))
      contains(page:text(".found"), "1 function: 4,000")
      page:click(button("Inverted"))
      assert.equal("make4,000", page:text('.box[aria-level="2"]'))
      assert.same({ "brew3,000", "bake1,000" }, page:texts('.box[aria-level="3"]:not(.sliver)'))
    end)

    it("can be used with the keyboard alone", function()
      open_shop()
      page:press("/", "Tab", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
      assert.equal("bake", page:text(".status b"))
      assert.equal(0, page:count(box("brew")))
      page:press("Escape")
      assert.equal(1, page:count(box("brew")))
      page:press("ArrowDown", "ArrowDown", "ArrowDown", "d")
      assert.equal("brew", page:text(".details h2"))
      page:press("ArrowRight")
      assert.equal("Source", page:text("[aria-selected=true]"))
      page:press("2", "/")
      page:type("b")
      page:press("Tab", "Tab", "Tab", "Tab", "Home", "ArrowDown")
      assert.equal(page:rows("Functions")[2][5], page:text(".details h2"))
    end)

    it("lists the API's functions in each metric, and sorts them", function()
      local profile = open_shop()
      page:click(button("Functions"))
      for metric, title in pairs({ count = "Blocks", live_count = "Live blocks" }) do
        page:click(button(title))
        local rows, expected = page:rows("Functions"), profile:functions({ metric = metric })
        assert.equal(#expected, #rows)
        for _, row in ipairs(expected) do
          local shown = find_row(rows, 6, row.line > 0 and row.source .. ":" .. row.line or row.source)
          assert.same({ grouped(row.self), grouped(row.total) }, { shown[1], shown[3] })
        end
      end
      page:click(button("Blocks"))
      page:click(button("Total"))
      assert.equal("(main chunk)", page:rows("Functions")[1][5])
      page:click(button("Total"))
      assert.equal("bake", page:rows("Functions")[1][5])
    end)

    it("leads from a function to its callers and callees", function()
      open_shop()
      page:click(button("Functions"))
      local callers = page:rows("Callers")
      assert.same({ "3,000", "brew", "1,000", "bake" }, { callers[1][1], callers[1][3], callers[2][1], callers[2][3] })
      page:click('[aria-label=Callers] b:text-is("bake")')
      assert.equal("1,000", find_row(page:rows("Callees"), 3, "make")[1])
    end)

    it("divides allocations by type", function()
      local profile = open_shop()
      page:click(button("Types"))
      for _, row in ipairs(profile:types({ metric = "count" })) do
        assert.equal(grouped(row.self), find_row(page:rows("Types"), 3, row.name)[1])
      end
    end)

    it("shows a diff's growth in red and its shrinkage in blue", function()
      local base = record(SHOP, "=shop", 1000, 3000)
      local diff = record(SHOP, "=shop", 3000, 2000):diff(base)
      page:open(saved(diff, { metric = "count" }))
      assert.equal("bake+2,000", page:text(box("bake")))
      assert.equal("brew-1,000", page:text(box("brew")))
      page:hover(box("bake"))
      contains(page:text("[role=tooltip]"), ("+2,000 (%+.1f%%)"):format(100 * 2000 / base:info().totals.count))
      local red, blue = page:colour(box("bake")), page:colour(box("brew"))
      assert.is_true(red[1] > red[3] + 50 and blue[3] > blue[1] + 50)
    end)

    it("opens the frame that is clicked, and narrows to an owner", function()
      local script = shell.script([[
        local lalloc, lprof = require "lalloc", require "lprof"
        lprof.owner("mod", { source = "mod/" })
        local spike = load("local function spike() for _ = 1, 5000 do local _ = {} end end return spike", "@mod/a")()
        local function steady() for _ = 1, 10 do local _ = {} end end
        local profile = lalloc.run(function()
          for frame = 1, 40 do
            steady()
            if frame == 30 then spike() end
            lprof.frame()
          end
        end)
        assert(profile:save(..., nil, { metric = "count" }))
      ]])
      local path = shell.path(".html")
      shell.output({ shell.LUA, script, path })
      page:open(path)
      page:click(button("Frames"))
      assert.same({ "", "Median", "90%", "99%", "99.9%", "Most" }, page:texts(".percentiles thead th"))
      page:click_at(".plot", 29.5 / 40)
      assert.equal("Frame 30", page:text(".caption h2"))
      assert.equal("all5,010", page:text(box("all")))
      page:press("ArrowRight")
      assert.equal("steady10", page:text(box("steady")))
      page:click(".chip")
      page:click(button("Owners"))
      assert.equal("5,000", find_row(page:rows("Owners"), 3, "mod")[1])
      page:click('td:text-is("mod")')
      assert.equal("all5,000", page:text(box("all")))
    end)

    it("warns of too few samples, even of none", function()
      page:open(saved((lprof.run({ interval = 60 }, type, 1))))
      contains(page:text(".warning"), "Too few samples")
      page:press("2", "3")
      open_shop()
      assert.equal(0, page:count(".warning"))
    end)

    it("follows the reader's theme, and switches it", function()
      local path = saved(record(SHOP, "=shop", 1, 1))
      page:open(path, "dark")
      assert.is_true(page:colour("body")[1] < 50)
      page:press("t")
      assert.is_true(page:colour("body")[1] > 200)
    end)

    it("folds a huge tree and says so, and keeps the functions' amounts exact", function()
      local profile = record(
        [[
        local left, right
        local function fork(depth)
          local _ = {}
          if depth > 0 then left(depth - 1) right(depth - 1) end
        end
        function left(depth) fork(depth) end
        function right(depth) fork(depth) end
        fork(16)
      ]],
        "=forks"
      )
      local path = saved(profile, { metric = "count" })
      assert.is_true(lfs.attributes(path, "size") < 10e6)
      page:open(path)
      contains(page:text(".notices"), "folded")
      assert.equal("all" .. grouped(profile:info().totals.count), page:text(box("all")))
      page:press("/")
      page:type("absent")
      contains(page:text(".found"), "may be among the folded calls")
      page:click(button("Functions"))
      assert.equal(grouped(profiles.row(profile, "fork", "count").self), page:rows("Functions")[1][1])
    end)

    it("reaches the bottom of a deep stack", function()
      local source = "local function dive(n) if n > 0 then dive(n - 1) else for _ = 1, 9999 do local _ = {} end end end"
      page:open(saved(record(source .. " dive(150)", "=deep")))
      page:press("/", "Tab")
      for _ = 1, 153 do
        page:press("ArrowDown")
      end
      page:press("Enter")
      assert.equal(1, page:count('.box[aria-level="154"]:focus'))
    end)
  end)

  describe("of source files", function()
    for name, text in pairs({
      ["LF"] = SHOP,
      ["CRLF"] = SHOP:gsub("\n", "\r\n"),
      ["CR"] = SHOP:gsub("\n", "\r"),
      ["a byte order mark"] = "\u{FEFF}" .. SHOP,
    }) do
      it(("puts the cost on the right line with %s, in a path with spaces"):format(name), function()
        open_shop(shell.write(shell.path(" my shop.lua"), text))
        page:click(button("Source"))
        assert.equal("4,000", page:text(".line[aria-current] .cost"))
        assert.equal("4", page:text(".line[aria-current] .number"))
        assert.equal("    local _ = {} -- the costly line", page:text(".line[aria-current] code"))
        page:click('[aria-label=Lines] b:text-is("(main chunk)")')
        assert.equal(SHOP:match("[^\n]*"), page:text(".line code"))
      end)
    end

    local function embeds(path, text)
      return record(SHOP, "@" .. path, 1, 1):render("html"):find(text or "the costly line", 1, true) ~= nil
    end

    it("takes only what is around profiled code", function()
      local path = shell.script(SHOP .. ("\n"):rep(10) .. "local password = 'far away'\n")
      assert.is_true(embeds(path))
      assert.is_false(embeds(path, "far away"))
    end)

    it("leaves out what is not that function's Lua source", function()
      local notes, link, pipe = shell.write(shell.path(".txt"), SHOP), shell.path(".lua"), shell.path(".lua")
      assert(lfs.link(notes, link, true))
      shell.output({ "mkfifo", pipe })
      local edited, huge = shell.script("\n\n" .. SHOP), shell.script(SHOP .. (" "):rep(5e6))
      for _, path in ipairs({ notes, link, pipe, edited, huge, shell.script(SHOP .. "\0"), shell.directory() }) do
        assert.is_false(embeds(path), path)
      end
      page:open(saved(record(SHOP, "@" .. edited, 1000, 3000), { view = "lines", metric = "count" }))
      contains(page:text(".details"), "The source is not in this page")
      assert.equal("4,000", page:rows("Its lines")[1][1])
    end)
  end)

  it("is written by `lprof run` and `lprof report`", function()
    local script = shell.script(("local function burn() (%s)(0.05) end burn()"):format(profiles.BURN))
    local direct, native, converted = shell.path(".html"), shell.path(".lprof"), shell.path(".HTML")
    shell.output({ shell.LPROF, "run", "-o", direct, "-o", native, script })
    shell.output({ shell.LPROF, "report", native, "-o", converted })
    assert.equal(shell.read(direct), shell.read(converted))
    page:open(direct)
    assert.equal(1, page:count(box("burn")))
    shell.output({ shell.LPROF, "run", "--mode", "heap", "-o", direct, script })
    page:open(direct)
    contains(page:title(), "Heap snapshot")
  end)

  it("keeps hostile names as text in every view", function()
    local name = "</script><img src=x onerror=alert(1)><!--\"';$data$\n\27[31m漢字\255\u{202E}"
    local shown = "</script><img src=x onerror=alert(1)><!--\"';$data$\\x0a\\x1b[31m漢字\u{FFFD}\\u{202e}"
    local function visit_all(result, title)
      page:open(saved(result))
      assert.equal(title, page:text("h1"))
      for tab = 1, page:count("[role=tab]") do
        page:press(tostring(tab))
        assert.same({ 0, 2 }, { page:count("img"), page:count("script") })
      end
    end
    visit_all(lalloc.run({ title = name .. "\0" }, load(SHOP, "=" .. name), 1, 1), shown .. "\\x00")
    page:press("2")
    assert.equal(shown .. ":2", find_row(page:rows("Functions"), 5, "make")[6])

    local script = shell.script((SHOP:gsub("the costly line", name:match("[^\n]*"))))
    visit_all(record_file(script, 9, 9), "Allocation profile")
    page:press("3")
    contains(page:text(".listing"), "-- </script><img src=x")

    local path = shell.path(".lprof")
    shell.lua(
      [[
      local path, name = ...
      _G[name] = setmetatable({ (name .. "\0"):rep(5000) }, { __name = name })
      require("lheap").dump(path, { title = name, strings = 1000000 })
    ]],
      path,
      name
    )
    visit_all(lheap.load(path), shown)
    page:press("4")
    contains(page:text("tbody"), shown .. "\\x00")
    assert.is_true(#page:text("tbody") < 100000)
  end)
end)
