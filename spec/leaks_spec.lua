local heaps = require "spec.support.heaps"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local PRELUDE = "local heaps, lheap = require 'spec.support.heaps', require 'lheap' "

describe("a class", function()
  -- Each source makes Animal and its subclass Dog, laid out as that library does it.
  for library, source in pairs({
    ["__name"] = [[
      local first, second = { __name = "Animal" }, { __name = "Dog" }
      return function(dog) return setmetatable({}, dog and second or first) end]],
    ["lheap.name"] = [[
      local first, second = { __name = "Wrong" }, {}
      lheap.name(first, "Animal")
      lheap.name(second, "Dog")
      return function(dog) return setmetatable({}, dog and second or first) end]],
    Penlight = [[
      local class = require "pl.class"
      local kinds = { class() }
      kinds[2] = class(kinds[1])
      kinds[1]._name, kinds[2]._name = "Animal", "Dog"
      return function(dog) return kinds[dog and 2 or 1]() end]],
    middleclass = [[
      local function class(name, super)
        local methods = {}
        methods.__index = methods
        return { name = name, super = super, static = {}, __instanceDict = methods }
      end
      local kinds = { class("Animal") }
      kinds[2] = class("Dog", kinds[1])
      return function(dog)
        local kind = kinds[dog and 2 or 1]
        return setmetatable({ class = kind }, kind.__instanceDict)
      end]],
    classic = [[
      local function extend(super)
        local kind = { super = super }
        kind.__index = kind
        return setmetatable(kind, super)
      end
      local Animal = extend(extend())
      local Dog = extend(Animal)
      return function(dog) return setmetatable({}, dog and Dog or Animal) end]],
    ["30log"] = [[
      local kinds = { { name = "Animal" } }
      kinds[2] = setmetatable({ name = "Dog", super = kinds[1] }, kinds[1])
      kinds[1].__index, kinds[2].__index = kinds[1], kinds[2]
      return function(dog) return setmetatable({ class = kinds[dog and 2 or 1] }, kinds[dog and 2 or 1]) end]],
    ["plain metatables"] = [[
      Animal = {}
      package.loaded.zoo = { Dog = setmetatable({}, { __index = Animal }) }
      local mt = { { __index = Animal }, { __index = package.loaded.zoo.Dog } }
      return function(dog) return setmetatable({}, mt[dog and 2 or 1]) end]],
  }) do
    it("is named for " .. library, function()
      assert.same(
        { 3, 5 },
        shell.evaluate(PRELUDE .. "local function library() " .. source .. [[ end
        local new, all = library(), {}
        for index = 1, 8 do all[index] = new(index > 3) end
        local rows = lheap.snapshot({ strings = 0 }):classes()
        return { heaps.row(rows, "Animal").count, heaps.row(rows, "Dog").count }
      ]])
      )
    end)
  end

  it("is a plain table's keys, and counts what it retains once", function()
    local rows = shell.evaluate(PRELUDE .. [[
      for _ = 1, 10 do LIST = { x = LIST or false, y = { 1, 2 } } end
      return lheap.snapshot():classes()
    ]])
    local own, list = 10 * version.bytes_in("{ x = 1, y = 2 }"), 10 * version.bytes_in("{ 1, 2 }")
    local expected = { name = "{x,y}", count = 10, bytes = own, retained = own + list }
    for key, value in pairs(expected) do
      assert.equal(value, heaps.row(rows, "{x,y}")[key])
    end
  end)
end)

describe("the clustered report", function()
  local function clusters_under(prefix, source)
    return shell.evaluate(PRELUDE .. source .. ([[
      local rows = {}
      for _, row in ipairs(lheap.snapshot():clusters()) do
        rows[#rows + 1] = row.name:find(" at %s") and row or nil
      end
      return rows]]):format(prefix))
  end

  for name, source in pairs({
    records = "X = {} for i = 1, 200000 do X[i] = { id = i, at = { x = i, y = i } } end",
    ["records by name, with back-pointers"] = "X = {} for i = 1, 9999 do X['r' .. i] = { all = X, at = { i } } end",
    ["a linked list"] = "for _ = 1, 9999 do X = { next = X or false } end",
    ["a doubly linked list"] = "X = {} for _ = 1, 9999 do X = { next = X, before = false } X.next.before = X end",
    ["a search tree"] = [[
      X = { key = 0.5 }
      for _ = 1, 9999 do
        local node, key = X, math.random()
        while node[key < node.key and "left" or "right"] do node = node[key < node.key and "left" or "right"] end
        node[key < node.key and "left" or "right"] = { key = key }
      end]],
    ["a scene tree"] = [[
      local function node(parent, depth)
        local made = { parent = parent, children = {}, at = { x = 0 } }
        for i = 1, depth > 0 and 3 or 0 do made.children[i] = node(made, depth - 1) end
        return made
      end
      X = node(false, 8)]],
  }) do
    it("has a few rows for " .. name, function()
      local rows, count = clusters_under("X", source), 0
      for _, row in ipairs(rows) do
        count = count + row.count
      end
      assert.is_true(#rows <= 30, #rows .. " rows")
      assert.is_true(count >= 9999)
    end)
  end

  it("keeps apart tables that are held differently", function()
    local rows = clusters_under(
      "X",
      [[
      X = { users = {}, rooms = {}, banned = {} }
      for i = 1, 100 do X.users[i], X.rooms[i] = { id = i }, { id = i } end
      for i = 1, 10 do X.banned[i] = X.users[i] end
    ]]
    )
    local by_count = {}
    for _, row in ipairs(rows) do
      by_count[row.count] = row
    end
    assert.equal("{id} at X.rooms[*]", by_count[100].name)
    assert.same({ { name = "array at X.users", field = "[*]", references = 90 } }, by_count[90].retainers)
    assert.equal(2, #by_count[10].retainers)
  end)
end)

describe("a planted leak", function()
  -- Each step also replaces a working set that is larger than the leak, so addresses are reused.
  local PROGRAM = PRELUDE
    .. [[
    local native = require "native"
    local Message = { __name = "Message" }
    local serial = 0
    local function message()
      serial = serial + 1
      return setmetatable({ id = serial, text = ("x"):rep(100) .. serial }, Message)
    end
    %s
    WORK = {}
    local function step(count)
      for index = 1, 3000 do WORK[index] = message() end
      for _ = 1, count do leak() end
    end
    step(%d)
    assert(lheap.dump((...)))
    step(1000)
    assert(lheap.dump((select(2, ...))))
  ]]

  local function find(source, already)
    local before, after = shell.path(".lprof"), shell.path(".lprof")
    shell.lua(PROGRAM:format(source, already), before, after)
    local lheap = require "lheap"
    return lheap.load(after):leaks(lheap.load(before)), before, after
  end

  for path, source in pairs({
    ["BUS.listeners[*] -> upvalue payload"] = [[
      BUS = { listeners = {} }
      local function leak()
        local payload = message()
        table.insert(BUS.listeners, function() return payload end)
      end]],
    ["TASKS[*] -> task -> local request"] = [[
      TASKS = {}
      local function task() local request = message() coroutine.yield() end
      local function leak()
        TASKS[#TASKS + 1] = coroutine.create(task)
        coroutine.resume(TASKS[#TASKS])
      end]],
    ["KEYS[*] -> EXTRA[key]"] = [[
      KEYS, EXTRA = {}, setmetatable({}, { __mode = "k" })
      for index = 1, 2000 do KEYS[index] = {} end
      local used = 0
      local function leak() used = used + 1 EXTRA[KEYS[used] ] = message() end]],
    ["registry[*]"] = "local function leak() native.ref(message()) end",
    ["package.loaded.store.get -> upvalue cache[*]"] = [[
      do
        local cache = {}
        package.loaded.store = { get = function(key) cache[key] = message() end }
      end
      local function leak() package.loaded.store.get("key" .. serial) end]],
  }) do
    for _, already in ipairs({ 0, 50 }) do
      it(("ranks first when held by %s, with %d there before"):format(path, already), function()
        local rows = find(source, already)
        assert.same({ path, "Message", 1000 }, { rows[1].path, rows[1].class, rows[1].count })
        assert.is_true(rows[1].bytes > 1000 * 200)
        assert.is_true(not rows[2] or rows[2].bytes < rows[1].bytes / 3)
      end)
    end
  end

  it("is noticed in a table that only grew", function()
    local rows = find("LOG = { 0 } local function leak() LOG[#LOG + 1] = serial end", 0)
    assert.same(
      { "LOG", 0, 1023 * (version.bytes_in("{ 0, 0 }") - version.bytes_in("{ 0 }")) },
      { rows[1].path, rows[1].count, rows[1].bytes }
    )
  end)

  it("is not made up from objects that only gained a shorter path", function()
    local rows = find(
      [[
      APP = { levels = { {} }, log = {} }
      for index = 1, 5000 do APP.levels[1][index] = { index } end
      local function leak() APP.current = APP.levels[1] table.insert(APP.log, { serial }) end]],
      0
    )
    assert.same({ "APP.log[*]", 1000 }, { rows[1].path, rows[1].count })
    assert.is_true(not rows[2] or rows[2].bytes < 4000)
  end)

  for name, case in pairs({
    ["strings in a set"] = { "SET = {} local function leak() message() SET['user' .. serial] = true end", "string" },
    coroutines = { "T = {} local function leak() T[#T + 1] = coroutine.wrap(function() end) end", "thread" },
    ["lists that fill while empty ones are added"] = {
      "L = {} for i = 1, 50 do L[i] = { {}, {} } for j = 1, 20 do L[i][j] = { j = j } end end "
        .. "local n = 0 local function leak() n = n + 1 table.insert(L[n % 50 + 1], { j = n }) L[51 + n // 20] = {} end",
      "{j}",
    },
  }) do
    it("is counted and named rightly for " .. name, function()
      local first = find(case[1], 0)[1]
      assert.same({ case[2], 1000 }, { first.class, first.count })
    end)
  end

  it("is not made up from churn", function()
    local rows = find("local function leak() message() end", 0)
    assert.is_true(not rows[1] or rows[1].bytes < 4000)
  end)

  it("is one line of `lprof leaks`, and a row of diff", function()
    local _, before, after = find("ALL = {} local function leak() ALL[#ALL + 1] = message() end", 0)
    assert.matches(
      "\n  %+2%d%d kB, 1,000 Message, held by ALL%[%*%]\n",
      shell.output({ shell.LPROF, "leaks", before, after })
    )
    local lheap = require "lheap"
    local row = heaps.row(lheap.load(after):diff(lheap.load(before)), "Message")
    assert.same({ 1000, 1000 * version.bytes_in("{ x = 1, y = 2 }") }, { row.count, row.bytes })
  end)
end)
