local pages = require "spec.support.pages"
local shell = require "spec.support.shell"

local WIDTHS = { 390, 800, 900, 960, 1400 }
local EXTREMES = { 390, 1400 }
local HEIGHT = 800

-- What a reader does in any tab that allows it: a selector to click, and text to type there.
local STEPS = {
  { "searched", "input[type=search]", "re" },
  { "zoomed", '.box[aria-level="3"]:not(.sliver)' },
  { "with a row chosen", '.choosable tbody tr[aria-current="false"] td' },
}

describe("a page's readability #browser", function()
  local it, page = pages.browser(it, pending, teardown)
  local directory

  setup(function()
    directory = shell.directory()
    shell.output({ shell.LUA, "spec/support/showcase.lua", directory })
  end)

  local function open(name)
    page:open(("%s/%s.html"):format(directory, name))
  end

  -- Much quicker than the pointer. Says whether there was anything to click.
  local function click(selector)
    local source = "(found => (found?.focus(), found?.click(), !!found))(document.querySelector(%q))"
    return page:evaluate(source:format(selector))
  end

  -- Adds the first few faults of the view that is showing. It ends at the widest.
  local function audit(faults, view, widths)
    local function add(circumstance, found)
      for index = 1, math.min(#found, 3) do
        faults[#faults + 1] = ("%s, %s: %s"):format(view, circumstance, found[index])
      end
    end
    for _, width in ipairs(widths) do
      page:resize(width, HEIGHT)
      add(width .. " pixels", page:audit("layoutFaults"))
    end
    add("colours", page:audit("colourFaults"))
  end

  for _, name in ipairs({ "time", "allocations", "diff", "snapshot", "leaks" }) do
    it(("holds in every tab of %s, from 390 pixels up and in both themes"):format(name), function()
      local faults = {}
      open(name)
      for index, title in ipairs(page:texts("[role=tab]")) do
        page:visit(("file://%s/%s.html#"):format(directory, name))
        assert(click(("[role=tab]:nth-child(%d)"):format(index)))
        audit(faults, title, WIDTHS)
        for _, step in ipairs(STEPS) do
          local state, selector, text = table.unpack(step)
          if click(selector) then
            page:type(text or "")
            audit(faults, ("%s, %s"):format(title, state), EXTREMES)
          end
        end
      end
      assert(#faults == 0, table.concat(faults, "\n"))
    end)
  end

  it("holds in a tooltip and in the list of keys", function()
    local faults = {}
    open("snapshot")
    page:resize(390, HEIGHT)
    page:hover('.box[aria-level="2"]')
    assert.equal(1, page:count("[role=tooltip]:visible"))
    assert.same({}, page:audit("layoutFaults"))
    assert.same({}, page:audit("colourFaults"))
    page:press("?")
    audit(faults, "Keys", EXTREMES)
    assert.same({}, faults)
  end)

  describe("is checked by an audit that notices", function()
    for _, case in ipairs({
      { "a faint colour", "contrast", "h1 { color: #888 }" },
      { "a faint colour in the dark theme", "contrast", "[data-theme=dark] h1 { color: #555 }" },
      { "opacity", "contrast", "header { opacity: 0.5 }" },
      { "one end of a gradient", "contrast", "h1 { background: linear-gradient(transparent, var(--muted)) }" },
      { "a mixed colour", "contrast", "h1 { background: color-mix(in srgb, var(--text) 70%, transparent) }" },
      { "a faint colour under the pointer", "contrast", "tr:hover { color: #999 }" },
      { "a faint placeholder", "contrast", "input::placeholder { color: #999 }" },
      { "a hidden focus", "focus", "tr:focus-visible { outline: none }" },
      { "a clipped number", "number", ".meter span { width: 12px; overflow: hidden }" },
      { "a name cut short", "name", ".function b { max-width: 20px !important }" },
      { "a name in crumbs", "name", ".subject h2 { width: 30px }" },
      { "a tiny pane", "pane", ".details { height: 2px }" },
      { "a page that scrolls sideways", "overflow", "header { width: 120vw }" },
    }) do
      local fault, kind, rule = table.unpack(case)
      it(fault, function()
        page:visit(("file://%s/allocations.html#tab=functions"):format(directory))
        page:evaluate(("document.styleSheets[0].insertRule(%q, document.styleSheets[0].cssRules.length)"):format(rule))
        finally(function()
          page:evaluate("document.styleSheets[0].deleteRule(document.styleSheets[0].cssRules.length - 1)")
        end)
        local check = (kind == "contrast" or kind == "focus") and "colourFaults" or "layoutFaults"
        pages.contains("\n" .. table.concat(page:audit(check), "\n"), ("\n%s: "):format(kind))
      end)
    end
  end)
end)
