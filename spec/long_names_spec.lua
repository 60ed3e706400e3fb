local lalloc = require "lalloc"
local lheap = require "lheap"
local shell = require "spec.support.shell"

-- Two names with `size` bytes or more in common on each side of their difference. The first byte moves the
-- characters off the places where a cut might fall.
local function twins(size)
  local common = ("長い名前"):rep(size // 12 + 1)
  return "x" .. common .. "甲" .. common, "x" .. common .. "乙" .. common
end

local function assert_two(names, whole)
  assert.equal(2, #names)
  assert.not_equal(names[1], names[2])
  for _, name in ipairs(names) do
    assert(utf8.len(name), name)
    assert(name:find("...", 1, true) or name:find(whole[1], 1, true) or name:find(whole[2], 1, true), name)
  end
end

local function names_in(rows, pattern, key)
  local names = {}
  for _, row in ipairs(rows) do
    names[#names + 1] = row[key or "name"]:find(pattern) and row[key or "name"] or nil
  end
  table.sort(names)
  return names
end

-- In a new interpreter, whose heap is small. Returns a snapshot for each value of `strings`.
local function snapshots_of(source, first, second, ...)
  local directory, snapshots = shell.directory(), {}
  local script = [[
    local function build(first, second) %s end
    build(%q, %q)
    for _, strings in ipairs({ %s }) do assert(require("lheap").dump(... .. "/" .. strings .. ".lprof", { strings = strings })) end]]
  shell.lua(script:format(source, first, second, table.concat({ ... }, ",")), directory)
  for index, strings in ipairs({ ... }) do
    snapshots[index] = assert(lheap.load(("%s/%d.lprof"):format(directory, strings)))
  end
  return table.unpack(snapshots)
end

for _, size in ipairs({ 30, 64, 160, 1000, 5000 }) do
  local first, second = twins(size)
  if size > 4096 then
    first, second = first .. "甲", second .. "乙"
  end

  describe(("two names that are alike for %d bytes"):format(size), function()
    for kind, source in pairs({
      __name = "A, B = setmetatable({}, { __name = first }), setmetatable({}, { __name = second })",
      ["lheap.name"] = [[
        A, B = setmetatable({}, {}), setmetatable({}, {})
        require("lheap").name(getmetatable(A), first)
        require("lheap").name(getmetatable(B), second)]],
      prototype = [[
        C, D = { name = first, prototype = {} }, { name = second, prototype = {} }
        A, B = setmetatable({}, C.prototype), setmetatable({}, D.prototype)]],
      holder = "C = { [first] = {}, [second] = {} } A, B = setmetatable({}, C[first]), setmetatable({}, C[second])",
    }) do
      it("stay two classes by " .. kind .. ", whatever is kept of strings", function()
        local usual, none, more = snapshots_of(source, first, second, 64, 0, 500)
        local names = names_in(usual:classes(), "^x長")
        assert_two(names, { first, second })
        assert.same(names, names_in(none:classes(), "^x長"))
        assert.same(names, names_in(more:classes(), "^x長"))
        assert(utf8.len(usual:render("text", { width = 50, limit = 99 })))
        assert.falsy(usual:render("json"):find("\\ufffd"))
      end)
    end

    it("stay two keys of records", function()
      local source = 'function MAKE() end MAKE = load(("return { [%q] = 1 }, { [%q] = 1 }"):format(first, second), "=m") A, B = MAKE()'
      assert_two(names_in(snapshots_of(source, first, second, 64):classes(), "^{x長"), { first, second })
    end)

    it("stay two functions and two files in a snapshot", function()
      local snapshot = snapshots_of(
        [[A, B = load(("local t = {} t[%q] = function() end t[%q] = function() end return t"):format(first, second), "=m")()
          C, D = load("return function() end", "@" .. first)(), load("return function() end", "@" .. second)()
          C, D = { C }, { D }]],
        first,
        second,
        64
      )
      assert_two(names_in(snapshot:clusters(), "^t%.x長"), { first, second })
      assert_two(names_in(snapshot:clusters(), "^function <x長"), { first, second })
    end)

    it("stay two functions and two files in a profile", function()
      local source = "local t = {} t[%q] = function() return {} end t[%q] = function() return {} end return t"
      local functions = load(source:format(first, second), "=m")()
      local rows = lalloc.run(function()
        for _, name in ipairs({ first, second }) do
          functions[name]()
          load("return {}", size < 2000 and name .. ".lua" or "@" .. name)()
        end
      end):functions()
      assert_two(names_in(rows, "^t%.x長"), { first, second })
      assert_two(names_in(rows, "x長", "source"), { first, second })
    end)
  end)
end

describe("a string that is cut", function()
  it("ends with a whole character, and is marked", function()
    local snapshots = { snapshots_of("A = { first:rep(99) }", "é長🙂", "", 64, 65, 66, 67, 68, 69, 70, 71, 72) }
    for index, snapshot in ipairs(snapshots) do
      local row = snapshot:objects({ class = "string", limit = 1 })[1]
      local text = ("é長🙂"):rep(99)
      assert.equal(text:sub(1, utf8.offset(text, 0, 64 + index) - 1), row.name)
      assert.is_true(row.cut)
      for _, format in ipairs({ "html", "heapsnapshot" }) do
        assert.truthy(snapshot:render(format):find('"' .. row.name .. '..."', 1, true))
      end
    end
  end)

  it("keeps no more than it is told to if it only looks like a class's name", function()
    local snapshot = snapshots_of("A = { name = first:rep(99) .. 'secret' }", "ab", "", 64)
    assert.falsy(snapshot:render("native"):find("absecret"))
  end)

  it("ends with a whole character as the name of a chunk", function()
    for padding = 0, 2 do
      local chunk = assert(load((" "):rep(padding) .. "return { '" .. ("長"):rep(40) .. "' }"))
      local source = names_in(lalloc.run(chunk):functions(), "長", "source")[1]
      assert(utf8.len(source), source)
      assert.matches('長%.%.%."%]$', source)
    end
  end)
end)
