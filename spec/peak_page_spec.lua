local lprof = require "lprof"
local pages = require "spec.support.pages"
local sections = require "spec.support.sections"
local shell = require "spec.support.shell"

local FIXTURE = "spec/fixtures/v2-peak.lprof"
local TAB, CHART = 'button:text-is("Heap size")', ".size-chart .plot"

-- The fixture's peak, with sizes that are easy to find in a chart: a spike after a quarter of the time.
local function with_sizes()
  local file = shell.read(FIXTURE)
  local found = sections.of(file)
  local cells = #sections.list(found[6], 6)
  local peaks = sections.list(found[4]:sub(2), 1)
  local content = sections.uints(0, cells)
  for _, peak in ipairs(peaks) do
    content = content .. sections.uints(peak[1])
  end
  local quarter = math.floor(assert(lprof.load(FIXTURE)):info().duration * 1e9 / 4)
  content = content .. sections.uints(4, 0, 1000, 0, quarter, 3368, 2368, 1, 1500, 500, 3 * quarter - 1, 1408, 408)
  return assert(lprof.load(shell.write(shell.path(), sections.replace(file, 6, found[6], 4, content))))
end

describe("the page of a profile with a peak #browser", function()
  local it, page = pages.browser(it, pending, teardown)

  local function open(profile)
    local path = shell.path(".html")
    assert(profile:save(path))
    page:open(path)
  end

  it("marks it in a chart, and gives the sizes under the pointer or the keys", function()
    open(with_sizes())
    assert.matches("Peak2.37 kB", page:text(".figures"), 1, true)
    page:click(TAB)
    assert.equal("Peak: 2.37 kB after 86.2 µs", page:text(".peak-mark"))
    assert.same({ "1.00 kB", "2.00 kB", "3.00 kB" }, page:texts(".size-chart .rule"))
    assert.equal(1, page:count('path.recorded[d*="H250.00V296.9H250.00V851.5"]'))
    assert.equal(1, page:count('path.whole-heap[d*="H250.00V0.0H250.00V554.6"]'))
    page:click_at(CHART, 0.6)
    assert.same({ "1.50 kB", "500 B" }, page:texts(".tooltip dd"))
    page:click_at(CHART, 0.251)
    assert.same({ "3.37 kB", "2.37 kB" }, page:texts(".tooltip dd"))
    page:press("End")
    assert.same({ "1.41 kB", "408 B" }, page:texts(".tooltip dd"))
    page:press("Enter", "ArrowLeft")
    assert.same({ "1.00 kB", "0 B" }, page:texts(".tooltip dd"))
  end)

  it("lists the lines that held it, and leads to their stacks", function()
    open(assert(lprof.load(FIXTURE)))
    page:click(TAB)
    assert.same({ "2.24 kB", "94.6%", "library", "library.lua:1" }, page:rows("Lines at the peak")[1])
    page:click(".sizes button.link")
    assert.equal("At the peak", page:text('[aria-label="Metric"] [aria-pressed="true"]'))
    assert.near(2240 / 2368, page:width('.box:text-is("import")') / page:width('.box:text-is("all")'), 0.01)
  end)

  it("says that an older file has none, and offers no chart or metric", function()
    open(assert(lprof.load("spec/fixtures/v2-alloc.lprof")))
    assert.matches("PeakNot recorded", page:text(".figures"), 1, true)
    assert.same({ 0, 4 }, { page:count(TAB), page:count('[aria-label="Metric"] button') })
  end)
end)
