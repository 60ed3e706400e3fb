-- What the specs of HTML pages share.

local driver = require "spec.browser.driver"
local lprof = require "lprof"
local shell = require "spec.support.shell"
local staged = require "spec.support.staged"

local pages = {}

local have_browser = os.getenv("CI") == "true" or driver.is_usable()

---For the top of a `describe`, which passes busted's own functions. The browser starts when it is first used.
---@param it function
---@param pending function
---@param teardown function
---@return function it Marks a spec as pending where there is no browser.
---@return table page
function pages.browser(it, pending, teardown)
  local started
  teardown(function()
    if started then
      started:close()
    end
  end)
  local page = setmetatable({}, {
    __index = function(_, command)
      started = started or driver.start()
      return started[command]
    end,
  })
  return have_browser and it or pending, page
end

---@param result lprof.Profile|lheap.Snapshot
---@param options? table
---@return string path
function pages.saved(result, options)
  local path = shell.path(".html")
  assert(result:save(path, nil, options))
  return path
end

---@param samples table[] As for `staged.profile`.
---@param options? table
---@return string path
function pages.staged(samples, options)
  return pages.saved(staged.profile(samples), options)
end

---Records every allocation of a chunk, in a new interpreter so that busted's frames stay out of the profile.
---@param source string
---@return lprof.Profile
function pages.allocations(source)
  local path = shell.path(".lprof")
  shell.output({ shell.LPROF, "run", "-q", "-m", "alloc", "-o", path, shell.script(source) })
  return (assert(lprof.load(path)))
end

---Some columns of a table, each row as one string.
---@param page table
---@param label string
---@param ... integer
---@return string[]
function pages.columns(page, label, ...)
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

---@param number integer
---@return string # With commas between the thousands.
function pages.grouped(number)
  return (tostring(number):reverse():gsub("%d%d%d", "%0,"):reverse():gsub("^(%-?),", "%1"))
end

---@param name string
---@return string selector
function pages.box(name)
  return ('.box:text-is("%s")'):format(name)
end

---@param name string
---@return string selector
function pages.button(name)
  return ('button:text-is("%s")'):format(name)
end

---@param name string
---@return string selector
function pages.cell(name)
  return ('td:text-is("%s")'):format(name)
end

---@param rows string[][]
---@param column integer
---@param text string
---@return string[]
function pages.find_row(rows, column, text)
  for _, row in ipairs(rows) do
    if row[column] == text then
      return row
    end
  end
  error(("no row has %s"):format(text), 2)
end

---@param text string
---@param part string
function pages.contains(text, part)
  assert(text:find(part, 1, true), ("%q lacks %q"):format(text, part))
end

return pages
