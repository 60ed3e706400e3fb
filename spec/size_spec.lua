-- Why a heap is so big: the process's size, the labels of clusters, and classes kept in two tables.

local driver = require "spec.browser.driver"
local heaps = require "spec.support.heaps"
local lheap = require "lheap"
local sections = require "spec.support.sections"
local shell = require "spec.support.shell"

local PRELUDE = "local heaps, lheap = require 'spec.support.heaps', require 'lheap' "
local FIXTURE, CIRCUMSTANCES = "spec/fixtures/v2-heap-size.lprof", 5
local with_browser = (os.getenv("CI") == "true" or driver.is_usable()) and it or pending

local function with_circumstances(...)
  local file = sections.replace(shell.read(FIXTURE), CIRCUMSTANCES, sections.uints(...))
  return lheap.load(shell.write(shell.path(".lprof"), file))
end

describe("a snapshot's summary", function()
  it("has Lua's count before the collection and the resident size, forked and filtered too", function()
    local result = shell.evaluate(PRELUDE .. [[
      collectgarbage("stop")
      for _ = 1, 200 do local _ = table.pack(table.unpack({}, 1, 6000)) end
      local path = os.tmpname()
      local resident = io.open("/proc/self/status"):read("a"):match("VmRSS:%s*(%d+)") * 1024
      local count = collectgarbage("count") * 1024
      assert(lheap.dump(path, { fork = true }):wait())
      local snapshot = lheap.snapshot()
      local infos = { snapshot:info(), lheap.load(path):info(), snapshot:filter({ owner = "(shared)" }):info() }
      os.remove(path)
      return { resident = resident, count = count, infos = infos }
    ]])
    assert.is_true(result.count > 1e7)
    for _, info in ipairs(result.infos) do
      assert.near(result.count, info.bytes_before, 2000)
      assert.near(result.resident, info.rss, 2e6)
      assert.is_true(info.gc_bytes < 1e6)
      assert.is_false(info.at_exit)
    end
  end)

  it("counts the same before and after if nothing is collected", function()
    local snapshot = lheap.snapshot({ collect = false })
    assert.equal(snapshot:info().gc_bytes, snapshot:info().bytes_before)
    snapshot:close()
  end)

  it("starts from those sizes in text", function()
    local text = with_circumstances(200000000, 500000000, 7, 1, 0):render("text")
    assert.matches("^[^\n]*\nThe process had 500 MB resident; 300 MB of it is code, native memory or free space", text)
    assert.matches("\nLua held 200 MB before the snapshot's collection, which freed 200 MB.\n", text)
  end)

  it("is saved, and is absent from older files", function()
    local snapshot = assert(lheap.load(FIXTURE))
    local info = snapshot:info()
    assert.near(2e6, info.bytes_before, 2e5)
    assert.is_true(info.rss > info.bytes_before)
    assert.same({ false, true }, { info.at_exit, with_circumstances(1, 1, 1, 1, 1):info().at_exit })
    assert.same(info, lheap.load(shell.write(shell.path(".lprof"), snapshot:render("native"))):info())
    local old = assert(lheap.load("spec/fixtures/v2-heap.lprof"))
    for _, each in ipairs({ old, lheap.load(shell.write(shell.path(".lprof"), old:render("native"))) }) do
      assert.same({}, { each:info().bytes_before, each:info().rss, each:info().at_exit })
      assert.falsy(each:render("text"):find("resident"))
    end
  end)

  it("is refused from a file if it is impossible", function()
    for _, values in ipairs({ { 1 << 47, 1, 1, 0, 0 }, { 1, -1, 1, 0, 0 }, { 1, 1, 1, 0, 2 }, { 1, 1 } }) do
      assert.matches("damaged", (select(2, with_circumstances(table.unpack(values)))))
    end
  end)
end)

describe("a cluster's label", function()
  local INFO = "local function info() return { op = 1, prec = 2 } end "
    .. "local Node = { __name = 'Node' } local function node() return setmetatable({ info = info() }, Node) end "

  for name, case in pairs({
    ["the holder of most, however far"] = {
      "NEAR, A = { node() }, { b = { c = {} } } for i = 1, 99 do A.b.c[i] = node() end",
      "A.b.c[*].info",
    },
    ["the largest of several holders"] = {
      [[NEAR, B, A = {}, {}, { far = {} }
        for i = 1, 30 do NEAR[i], B[i] = node(), node() end
        for i = 1, 40 do A.far[i] = node() end]],
      "A.far[*].info",
    },
    ["the holder of the heaviest"] = {
      [[NEAR, A = {}, { far = { node() } }
        for i = 1, 99 do NEAR[i] = node() end
        A.far[1].info.op = ("x"):rep(100000)]],
      "A.far[*].info",
    },
    ["the children of a root of their own class"] = {
      "ROOT = node() ROOT.kids = {} for i = 1, 99 do ROOT.kids[i] = node() end",
      "ROOT.kids[*].info",
    },
    ["the top of a tree, in which no path has many"] = {
      [[local function grow(depth)
          local made = node()
          if depth > 0 then made.left, made.right = grow(depth - 1), grow(depth - 1) end
          return made
        end
        NEAR, A = {}, { b = { tree = grow(8) } }
        for i = 1, 20 do NEAR[i] = node() end]],
      "A.b.tree.info",
    },
  }) do
    it("is " .. name, function()
      local labels = shell.evaluate(PRELUDE .. INFO .. case[1] .. [[

        local labels = {}
        for _, row in ipairs(lheap.snapshot():clusters()) do labels[#labels + 1] = row.name:match("^{op,prec} at (.*)") end
        return labels
      ]])
      assert.same({ case[2] }, labels)
    end)
  end
end)

describe("a class that is kept in two tables", function()
  -- Each source has a function `class`, which returns a class and the metatable of its instances.
  local function counts(source, holding)
    return shell.evaluate(PRELUDE .. source .. [[

      ALL = {}
      local function define()
        local Animal, animal_mt = class("Animal")
        local Dog, dog_mt = class("Dog", Animal)
        for index = 1, 8 do ALL[index] = setmetatable({}, index > 3 and dog_mt or animal_mt) end
        ]] .. holding .. [[

      end
      define()
      local found = {}
      for _, strings in ipairs({ 0, 64 }) do
        local rows = lheap.snapshot({ strings = strings }):classes()
        found[#found + 1] = (heaps.row(rows, "Animal") or {}).count or 0
        found[#found + 1] = (heaps.row(rows, "Dog") or {}).count or 0
      end
      return found
    ]])
  end
  local BY_UPVALUE = "function KEEP() return Animal, Dog end"

  for library, case in pairs({
    ["TypeScriptToLua, held only by its instances"] = {
      [[local function class(name, parent)
          local made = { name = name, prototype = setmetatable({}, parent and parent.prototype) }
          made.prototype.__index, made.prototype.constructor = made.prototype, made
          return setmetatable(made, { __index = parent }), made.prototype
        end]],
      "",
    },
    ["MoonScript"] = {
      [[local function class(name, parent)
          local base = setmetatable({}, parent and parent.__base)
          base.__index, base.__class = base, setmetatable({ __base = base, __name = name, __parent = parent }, { __index = base })
          return base.__class, base
        end]],
      "",
    },
    ["a prototype behind each metatable"] = {
      [[local function class(name)
          local made = { name = name, prototype = {} }
          return made, { __index = made.prototype }
        end]],
      "KEEP = { Animal, Dog }",
    },
    ["a nameless class in an upvalue"] = {
      "local function class() local made = { prototype = {} } return made, made.prototype end",
      BY_UPVALUE,
    },
    ["a module's mt"] = { "local function class() local made = { mt = {} } return made, made.mt end", BY_UPVALUE },
    ["classes that hold their parent as __base or prototype"] = {
      [[local function class(_, parent)
          local made = setmetatable({ __base = parent, prototype = parent }, parent)
          made.__index = made
          return made, made
        end]],
      BY_UPVALUE,
    },
  }) do
    it("is named for " .. library, function()
      assert.same({ 3, 5, 3, 5 }, counts(case[1], case[2]))
    end)
  end

  it("gives its name to its methods once their chunk is gone", function()
    local names = shell.evaluate([=[
      ALL = load([[
        local all = {}
        local function class(name, close)
          local made = { name = name, prototype = {} }
          made.prototype.__index, made.prototype.constructor = made.prototype, made
          all[#all + 1] = setmetatable({}, made.prototype)
          return made.prototype
        end
        local first, second = class("Session"), class("Grid")
        function first:close() return { self } end
        function second:fill() return { self, self } end
        return all]], "=gone")()
      collectgarbage()
      local profile = require("lalloc").run(function() ALL[1]:close() ALL[2]:fill() end)
      local names = {}
      for _, row in ipairs(profile:functions()) do names[#names + 1] = row.source == "gone" and row.name or nil end
      table.sort(names)
      return names
    ]=])
    assert.same({ "Grid:fill", "Session:close" }, names)
  end)
end)

describe("a snapshot's page #browser", function()
  with_browser("starts from the resident size, and shows where most of a cluster is held and made", function()
    local directory = shell.directory()
    shell.lua(
      [[
      local lheap, recording, Node = require "lheap", require("lalloc").start(), { __name = "Node" }
      NEAR, A = { setmetatable({}, Node) }, { far = {} }
      for i = 1, 999 do A.far[i] = setmetatable({}, Node) end
      local before = lheap.snapshot()
      lheap.external(A, 200000000)
      assert(before:save(... .. "/one.html", nil, { view = "clusters" }))
      assert(lheap.snapshot():save(... .. "/leaks.html", nil, { base = before }))]],
      directory
    )
    assert(with_circumstances(200000000, 500000000, 7, 1, 0):save(directory .. "/sizes.html"))
    local page = driver.start()
    finally(function()
      page:close()
    end)
    page:open(directory .. "/sizes.html")
    assert.matches("^Resident500 MBLua before collecting200 MBSize", page:text("header dl"))
    page:open(directory .. "/leaks.html")
    assert.matches("^Growth%+200 MB", page:text("header dl"))
    page:open(directory .. "/one.html")
    page:click('td:text-is("Node")')
    assert.matches("%.lua:3.*A%.far%[%*%]", page:text(".details"))
  end)
end)

describe("a long name in a saved file", function()
  it("is abbreviated as a new snapshot does it", function()
    local instance = setmetatable({}, { __name = ("長い名前"):rep(100) .. "甲" })
    local snapshot = lheap.snapshot()
    local found = {}
    for _, row in ipairs(lheap.load(FIXTURE):classes()) do
      found[#found + 1] = row.name:find("^長") and heaps.row(snapshot:classes(), row.name) or nil
    end
    snapshot:close()
    assert.equal(1, #found)
    assert.truthy(instance)
  end)
end)
