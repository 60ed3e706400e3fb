local handmade = require "spec.support.handmade"
local pages = require "spec.support.pages"
local shell = require "spec.support.shell"

local box, button, cell, contains, saved = pages.box, pages.button, pages.cell, pages.contains, pages.saved

local PLOT = ".zoomable"

describe("time in a profile's page #browser", function()
  local it, page = pages.browser(it, pending, teardown)

  local function ends()
    local texts = page:texts(".axis > span")
    return texts[1] .. ", " .. texts[3]
  end

  local function cut(from, to)
    page:click('[aria-label^="Cut from"]')
    page:press("Control+a")
    page:type(from)
    page:press("Tab")
    page:type(to)
    page:press("Enter")
  end

  it("zooms the chart of frames down to single ones, by pointer and by keys, and back", function()
    local frames = {}
    for index = 1, 10000 do
      frames[index] = { 1000 * (index - 1), 100 + index % 800 }
    end
    page:open(
      saved(handmade.load({ samples = { { "main", 1000 } }, duration = 1e7, frames = frames }), { view = "frames" })
    )
    page:drag(PLOT, 0.5, 0.52)
    local first, last = page:address():match("frames=(%d+)-(%d+)")
    assert.near(5000, tonumber(first), 20)
    assert.near(5200, tonumber(last), 20)
    assert.equal(last - first + 1, page:count(".bar"))
    page:press("Escape", "End", "+", "+", "+", "+", "+", "+", "+", "+")
    assert.equal("Frame 9,962, Frame 10,000", ends())
    page:press("ArrowLeft", "ArrowLeft", "Shift+ArrowLeft", "Shift+ArrowLeft", "Enter", "Home")
    page:reload()
    assert.same({ "Frame 9,996, Frame 9,998", "Frame 9,996" }, { ends(), page:text(".caption h2") })
    assert.equal("496 µs", page:text(".caption dd"))
    page:click(button("All frames"))
    assert.equal("Frame 1, Frame 10,000", ends())
  end)

  it("says that allocations alone do not time the collector", function()
    page:open(saved(require("lalloc").run(require("lprof").frame), { view = "frames" }))
    contains(page:text(".frames"), "unless time is profiled too")
  end)

  it("says that a slow frame mostly waited", function()
    local path = shell.path(".html")
    shell.lua(
      [[local lprof = require "lprof"
      assert(lprof.run(function() lprof.frame() os.execute("sleep 0.3") lprof.frame() end):save(...))]],
      path
    )
    page:open(path)
    page:click(button("Frames"))
    page:click('[aria-label="Slowest frames"] td:first-child:text-is("2")')
    contains(page:text(".opened"), "This frame mostly waited")
  end)

  it("says what has emptied a frame, and keeps the frame", function()
    local profile = pages.allocations([[
      local lprof = require "lprof"
      lprof.owner("mod", { source = "mod/" })
      load("local _ = {}", "@mod/a")()
      lprof.frame()
      local _ = {}
      lprof.frame()
      lprof.frame()
    ]])
    page:open(saved(profile, { view = "owners" }))
    page:click(cell("mod"))
    page:click(button("Frames"))
    page:click_at(PLOT, 0.5)
    page:reload()
    contains(page:text(".opened"), "No sample passes the filter: Frame 2, Owner mod.")
    page:click(button("Live bytes"))
    contains(page:text(".opened"), "A frame has only what was allocated")
    page:click_at(PLOT, 0.9)
    contains(page:text(".opened"), "No allocation was made in frame 3.")
  end)

  it("cuts every tab to a stretch, with the samples of `timeline`", function()
    local profile = handmade.load(handmade.SERVER)
    page:open(saved(profile))
    page:click(button("Timeline"))
    page:drag(PLOT, 0.05, 0.25)
    assert.same({ "0.001 to 0.005 s" }, page:texts(".chip"))
    local selves = {}
    for _, sample in ipairs(profile:timeline()) do
      if sample.at > 0.0015 and sample.at < 0.0055 then
        local name = sample.stack[1].name
        selves[name] = (selves[name] or 0) + sample.time
      end
    end
    page:click(button("Functions"))
    for _, row in ipairs(page:rows("Functions")) do
      assert.equal(selves[row[5]] and ("%.2f ms"):format(1000 * selves[row[5]]) or "0", row[1])
      selves[row[5]] = nil
    end
    assert.same({}, selves)
    page:click(button("Source"))
    assert.same({ "3.00 ms handle", "1.00 ms parse" }, pages.columns(page, "Lines", 1, 3))
    page:click(button("Frames"))
    assert.equal("Frame 1, Frame 1", ends())
    page:click(button("Zones"))
    assert.same({ "1.00 ms", "1.00 ms" }, pages.columns(page, "Zones", 1))
    page:click(button("Labels"))
    assert.same({ "3.00 ms /a", "1.00 ms /b" }, pages.columns(page, "Values", 1, 5))
    page:click(cell("/a"))
    page:reload()
    assert.equal("all3.00 ms", page:text(box("all")))
    page:click(button("Suspended"))
    contains(page:text("main"), "Suspended time is not kept by the timeline")
  end)

  it("cuts by keys too, and refuses times that make no stretch", function()
    page:open(saved(handmade.load(handmade.SERVER)))
    page:click(button("Timeline"))
    cut("0.009", "0.012")
    assert.equal("all6.00 ms", page:text(box("all")))
    cut("0.5", "soon")
    assert.same({ "0.009 to 0.012 s" }, page:texts(".chip"))
    page:evaluate("document.querySelector('.zoomable').focus()")
    page:press("Escape", "Home", "Shift+ArrowRight", "Enter")
    assert.same({ "0.000 to 0.002 s", "all2.00 ms" }, { page:text(".chip"), page:text(box("all")) })
  end)

  it("gives no percentiles of a stretch from which only the slowest frames were kept", function()
    local samples = {}
    for index = 1, 100 do
      samples[index] = { "main", 1000, at = 1000 * index }
    end
    local frames = { { 20000, 9000, skipped = 20 }, { 80000, 1000, skipped = 50 }, { 81000, 1000 }, { 82000, 9000 } }
    page:open(saved(handmade.load({ samples = samples, frames = frames })))
    for remark, stretch in pairs({
      ["Of the last 3 frames, since the page lacks some frames of the stretch."] = { "0.01", "0.04" },
      ["Of 1 frame."] = { "0.084", "0.088" },
    }) do
      page:click(button("Timeline"))
      cut(table.unpack(stretch))
      page:click(button("Frames"))
      contains(page:text("main"), remark)
    end
  end)

  it("says when a timeline is partial, coarsened or absent", function()
    local samples = { { "early", 1000 } }
    for index = 1, 100 do
      samples[#samples + 1] = { "late", 1000, at = 1000000 * (10 + index) }
    end
    local profile = handmade.load({ samples = samples })
    local path = saved(profile, { metric = "samples" })
    page:open(path)
    page:click(button("Timeline"))
    contains(page:text(".caption"), "only the newest 100 of 101 samples, from 10.995 s on")
    contains(page:text(".caption"), "coarsened to steps of 5.00 ms")
    cut("20", "50")
    assert.equal("all30", page:text(box("all")))
    page:open(saved(profile:merge(profile)))
    page:click(button("Timeline"))
    contains(page:text("main"), "This profile has no timeline")
  end)
end)
