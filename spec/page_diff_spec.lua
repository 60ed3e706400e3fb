-- The page of a diff: its totals, its noise and its lines; and pages that open at a function.

local lprof = require "lprof"
local handmade = require "spec.support.handmade"
local pages = require "spec.support.pages"
local shell = require "spec.support.shell"

describe("a profile's page #browser", function()
  local it, page = pages.browser(it, pending, teardown)

  local function run(noisy, faster)
    local samples = { { "main;noisy", 1000 * noisy }, { "main;outer;faster", 1000 * faster } }
    return handmade.load({ clock = "cpu", samples = samples })
  end

  it("opens a diff with both totals, and has percentages of the base", function()
    page:open(pages.saved(run(500, 400):diff(run(500, 500)), { view = "functions" }))
    pages.contains(page:text(".figures"), "1.00 s → 900 ms (-10.0%)")
    pages.contains(page:text(".notices"), "cannot tell noise from change")
    assert.equal("-100 ms -10.0% faster", pages.columns(page, "Functions", 1, 2, 5)[1])
  end)

  it("gives the interval of several runs, and marks the functions that are noise", function()
    local base, new = { run(480, 500), run(520, 500) }, { run(490, 100), run(530, 100) }
    page:open(pages.saved(lprof.compare({ base = base, new = new }), { view = "functions" }))
    pages.contains(page:text(".notices"), "95% interval of time: -51.2% to -26.8%, so the change is beyond the noise")
    local rows = pages.columns(page, "Functions", 1, 2, 5)
    assert.same({ "-400 ms -40.0% faster", "+10.0 ms noise noisy" }, { rows[1], rows[2] })
    page:click('[aria-label=Functions] b:text-is("noisy")')
    assert.same({ "+10.0 ms (noise)", "+10.0 ms (noise)" }, page:texts(".details .facts dd"))
    pages.contains(page:text(".details"), "Noise is not marked among callers")
    page:press("1")
    assert.same({ { "noisy" }, "GrewShrankNoise" }, { page:texts(".box.noise"), page:text(".legend") })
    page:hover(".box.noise")
    pages.contains(page:text("[role=tooltip]"), "Total+10.0 ms (noise)")
    page:click(pages.button("Inverted"))
    assert.same({ "noisy", "main" }, page:texts(".box.noise"))
  end)

  it("marks the lines that are noise, and says that a filter has no marks", function()
    local script = shell.script([[
      require("lprof").label("route", "home")
      for _ = 1, tonumber(arg[1]) do local _ = {} end
      for _ = 1, tonumber(arg[2]) do local _ = {} end
    ]])
    local function counted(noisy, grown)
      local path = shell.path(".lprof")
      shell.output({ shell.LPROF, "run", "-q", "-m", "alloc", "-o", path, script, noisy, grown })
      return (assert(lprof.load(path)))
    end
    local base, new = { counted("480", "500"), counted("520", "500") }, { counted("490", "900"), counted("530", "900") }
    page:open(pages.saved(lprof.compare({ base = base, new = new }), { view = "lines", metric = "count" }))
    local rows = pages.columns(page, "Lines", 1, 2)
    assert.matches("^%+400 %+%d+%.%d%%$", rows[1])
    assert.same({ "+10 noise", { "+10", "noise", "2" } }, { rows[2], page:texts(".line.noise > :not(code)") })
    page:visit(page:address() .. "#label=route:home")
    pages.contains(page:text(".notices"), "Noise is not marked under a filter")
    assert.equal(0, page:count(".line.noise"))
  end)

  it("gives a share its sign, unless it rounds to nothing", function()
    page:open(pages.saved(run(56300, 43699):diff(run(50000, 43700)), { view = "functions" }))
    local rows = pages.columns(page, "Functions", 2, 5)
    assert.same({ "+6.7% noisy", "0.0% faster" }, { rows[1], rows[2] })
  end)

  it("marks a removed line as removed, and puts no saving beside the line that took its place", function()
    local script, base, new, path = shell.path(".lua"), shell.path(".lprof"), shell.path(".lprof"), shell.path(".html")
    local source = "local function work()\n%s  for _ = 1, 900 do local kept = {} end\nend\nwork()\n"
    for output, line in pairs({ [base] = "  for _ = 1, 900 do local gone = {} end\n", [new] = "" }) do
      shell.output({ shell.LPROF, "run", "-q", "-m", "alloc", "-o", output, shell.write(script, source:format(line)) })
    end
    shell.write(script, source:format(""))
    shell.output({ shell.LPROF, "diff", base, new, "--metric", "count", "--lines", "-o", path })
    page:open(path)
    assert.equal(("-900 %s:2 (removed)"):format(script), pages.columns(page, "Removed lines", 1, 4)[1])
    pages.contains(page:text(".listing"), "local kept")
    assert.equal("", table.concat(page:texts(".listing .cost")))
  end)

  it("says what it is filtered by", function()
    page:open(pages.saved(run(500, 100):filter({ focus = "outer" })))
    pages.contains(page:text(".notices"), "Filtered by focus outer")
  end)

  it("opens at the function whose callers were asked for, and sorted by total", function()
    page:open(pages.saved(run(500, 100), { view = "callers", name = "faster", sort = "total" }))
    assert.equal("faster", page:text(".details h2"))
    assert.same({ "outer" }, pages.columns(page, "Callers", 3))
    assert.equal("main", page:rows("Functions")[1][5])
    page:open(pages.saved(run(500, 100), { view = "callers", name = "nosuch" }))
    assert.equal("Nothing in this page is named 'nosuch'.", page:text(".warning"))
  end)

  it("calls files by their names, once, when it is by file", function()
    page:open(pages.saved(pages.allocations("for _ = 1, 900 do local _ = {} end"), { view = "functions", by = "file" }))
    assert.same({ "Files", "File" }, { page:text("[aria-selected=true]"), page:text("[aria-label=Files] th.text") })
    assert.same({ "", "" }, { page:text("[aria-label=Files] .place"), page:text(".details .subject span") })
  end)
end)
