-- What the rows of `leaks` say, and how `balance` accounts for them.

local shell = require "spec.support.shell"

-- `between` runs its functions with a snapshot after each, and gives the verdict with Lua's own count of the growth.
local PRELUDE = [[
  local lheap = require "lheap"
  local function text(id) return ("x"):rep(100) .. id end
  local function class(name) local meta = { __name = name } return function(t) return setmetatable(t, meta) end end
  local function fill(list, count, make) for id = #list + 1, #list + count do list[id] = (make or text)(id) end return list end
  local function between(...)
    local series = {}
    for index, step in ipairs({ ... }) do step() series[index] = lheap.snapshot() end
    local last = table.remove(series)
    local earlier = #series > 1 and series or series[1]
    local first, info = series[1]:info(), last:info()
    return { rows = last:leaks(earlier), balance = last:balance(earlier), text = last:render("text", { base = earlier }),
      counted = info.gc_bytes + info.external_bytes - first.gc_bytes - first.external_bytes }
  end
]]

local SLIGHT = 10000

-- Every verdict has to balance.
local function judge(source)
  local verdict = shell.evaluate(PRELUDE .. source)
  local books, leaked = verdict.balance, 0
  for _, row in ipairs(verdict.rows) do
    leaked = leaked + row.bytes + row.external
  end
  assert.same({ verdict.counted, leaked }, { books.growth, books.leaked })
  assert.equal(books.growth, books.leaked + books.moved - books.freed)
  return verdict.rows, verdict
end

local function assert_only_row(source, path, class, count)
  local rows, verdict = judge(source)
  assert.same({ path, class, count }, { path and rows[1].path, rows[1].class, count and rows[1].count })
  assert(rows[1].bytes + rows[1].external > 0.9 * verdict.balance.leaked, verdict.text)
  return rows[1], verdict
end

describe("the books", function()
  it("count memory outside Lua", function()
    local row = assert_only_row(
      [[local new = class "Texture"
      return between(function() T = {} end,
        function() fill(T, 4, function() local t = new {} lheap.external(t, 1000000) return t end) end)]],
      "T[*]",
      "Texture",
      4
    )
    assert.equal(4000000, row.external)
  end)

  it("count Lua's table of strings", function()
    local rows = judge "return between(function() T = {} end, function() fill(T, 20000, tostring) end)"
    assert.same({ "T[*]", "string table" }, { rows[1].path, rows[2].class })
  end)

  it("count objects whose finalizers put them off for ever", function()
    assert_only_row(
      [[local Handle = { __name = "Handle" }
      function Handle.__gc(self) setmetatable(self, Handle) end
      return between(function() end, function() for id = 1, 500 do setmetatable({ text(id) }, Handle) end end)]],
      "awaiting finalization",
      "Handle",
      500
    )
  end)

  it("keep apart the garbage of a snapshot that did not collect", function()
    local books = shell.evaluate(PRELUDE .. [[
      local before = lheap.snapshot()
      collectgarbage("stop")
      fill({}, 5000)
      local after = lheap.snapshot({ collect = false })
      local books = after:balance(before)
      books.counted = after:info().gc_bytes - before:info().gc_bytes
      return books]])
    assert.equal(books.counted, books.growth + books.garbage)
    assert.is_true(books.garbage > 500000 and books.leaked < books.garbage / 10)
  end)
end)

describe("a move", function()
  local RENAME = "return between(function() A = { old = fill({}, 2000) } end, function() A.new, A.old = A.old end)"

  it("is known by stable ids", function()
    local _, verdict = judge("lheap.track() " .. RENAME)
    assert.is_true(verdict.balance.leaked < SLIGHT and verdict.balance.moved > 250000)
  end)

  it("is known by the old path, which still reaches the objects", function()
    local _, verdict =
      judge [[return between(function() A = { b = { all = fill({}, 2000, function(id) return { text(id) } end) } } end,
      function() NEAR = A.b.all end)]]
    assert.is_true(verdict.balance.leaked < SLIGHT and verdict.balance.moved > 250000)
  end)

  it("is a row with a note when there is no evidence", function()
    local row, verdict = assert_only_row(RENAME, "A.new[*]", "string", 2000)
    assert.equal("A.old[*]", row.vanished.path)
    assert.matches("vanished from A.old[*], so this may be a move", verdict.text, 1, true)
  end)

  it("is not made of a leak beside a drop, even with ids", function()
    assert_only_row(
      "lheap.track() return between(function() A, B = fill({}, 3000), {} end, function() A = nil fill(B, 2000) end)",
      "B[*]",
      "string",
      2000
    )
  end)

  it("does not excuse a list that a queue keeps feeding", function()
    assert_only_row(
      [[lheap.track()
      return between(function() QUEUE, DONE = fill({}, 2000), {} end,
        function() table.move(QUEUE, 1, 2000, 1, DONE) QUEUE = fill({}, 2000) end)]],
      "DONE[*]",
      "string",
      2000
    )
  end)

  it("is not needed for a coroutine that starts", function()
    local _, verdict = judge [[return between(
      function() local kept = fill({}, 2000) TASKS = { coroutine.create(function() coroutine.yield() return kept end) } end,
      function() coroutine.resume(TASKS[1]) end)]]
    assert(verdict.balance.leaked < SLIGHT, verdict.text)
  end)

  it("is not believed of ids from two runs", function()
    local paths = {}
    for index, name in ipairs({ "A", "B" }) do
      paths[index] = shell.path(".lprof")
      shell.lua(
        PRELUDE
          .. ("lheap.track() %s = fill({}, 2000, function(id) return %q .. text(id) end) "):format(name, name)
          .. "assert(lheap.dump((...)))",
        paths[index]
      )
    end
    local lheap = require "lheap"
    local row = lheap.load(paths[2]):leaks(lheap.load(paths[1]))[1]
    assert.same({ "B[*]", 2000 }, { row.path, row.count })
  end)
end)

describe("a row", function()
  it("is made for each kind in a list, whatever the others lose", function()
    local rows = judge [[
      local enemy, toast = class "Enemy", class "Toast"
      return between(function() W = fill({}, 9000, function(id) return enemy { text(id) } end) end, function()
        W = {}
        fill(W, 400, function(id) return toast { text(id):rep(20) } end)
        fill(W, 300, function(id) return { body = text(id):rep(10) } end)
        fill(W, 200, function(id) return text(id):rep(5) end)
        fill(W, 100, function(id) return function() return id end end)
      end)]]
    for index, expected in ipairs({ { "Toast", 400 }, { "{body}", 300 }, { "string", 200 }, { "function", 100 } }) do
      assert.same({ "W[*]", table.unpack(expected) }, { rows[index].path, rows[index].class, rows[index].count })
    end
    assert.is_number(rows[4].defined.line)
  end)

  for name, case in pairs({
    ["the class that grew, among many that did not"] = {
      [[local old, new = class "Old", class "New"
      return between(function() Q = fill({}, 3000, function() return { item = old {} } end) end,
        function() fill(Q, 500, function(id) return { item = new { text(id):rep(5) } } end) end)]],
      "Q[*].item",
      "New",
      500,
    },
    ["the shape that has most of the bytes, among like ones"] = {
      [[return between(function() L = {} end, function()
        fill(L, 3000, function(id) return { id = id, at = 0, hp = 1 } end)
        fill(L, 500, function(id) return { id = id, at = 0, body = text(id):rep(50) } end)
      end)]],
      "L[*]",
      "{at,body,id}",
      500,
    },
    ["compiled chunks, each of a kind of its own"] = {
      [[return between(function() F = {} end,
        function() fill(F, 500, function(id) return load("return '" .. text(id) .. "'", "=chunk" .. id) end) end)]],
      "F[*]",
      "function",
      500,
    },
    ["a list that also gained a shorter path"] = {
      [[local function make(id) return { id = id } end
      return between(function() A = { b = { list = fill({}, 20000, make) } } end, function() NEAR = fill(A.b.list, 2000, make) end)]],
      "NEAR[*]",
      "{id}",
      2000,
    },
    ["old objects that grew, beside a few new ones"] = {
      [[local function make(size) return function(id) return { log = text(id):rep(size) } end end
      return between(function() U = fill({}, 100, make(1)) end, function() U = fill({}, 102, make(50)) end)]],
      "U[*].log",
      "string",
      0,
    },
    ["records that gained a field"] = {
      [[return between(function() R = fill({}, 3000, function(id) return { id = id, body = text(id) } end) end,
        function() for _, record in ipairs(R) do record.seen = true end end)]],
      "R[*]",
      "{body,id,seen}",
      0,
    },
    ["a table of words that became a dictionary"] = {
      [[local function add(last) return function()
        D = D or {}
        for id = 1, last do D[("%03d"):format(id):gsub(".", function(d) return string.char(97 + d) end)] = text(id):rep(9) end
      end end
      return between(add(30), add(300))]],
      "D[*]",
      "string",
      270,
    },
    ["the keys and the values of one table"] = {
      [[return between(function() M = {} end, function() for id = 1, 900 do M[{ id }] = { body = text(id) } end end)]],
      "M[*]",
      "{body}",
      900,
    },
    ["a chain of wrappers, with its length"] = {
      [[local function wrap() for _ = 1, 1000 do local inner = F F = function() return inner() end end end
      return between(wrap, wrap)]],
      "F -> upvalue inner (x1,999)",
      "function",
      1000,
    },
    ["a queue that is linked both ways"] = {
      [[local function link(before) return { before = before, after = false } end
      local function push() for _ = 1, 1000 do Q.last.after = link(Q.last) Q.last = Q.last.after end end
      Q = { last = link(false) }
      Q.first = Q.last
      return between(push, push)]],
      false,
      "{after,before}",
      1000,
    },
    ["new members of a deep tree"] = {
      [[local function node(depth)
        return { children = fill({}, depth > 0 and 2 or 0, function() return node(depth - 1) end), name = text(depth) }
      end
      return between(function() S = node(7) end, function() fill(S.children, 2000, function() return node(0) end) end)]],
      "S.children[*]",
      "{children,name}",
      2000,
    },
    ["a search tree"] = {
      [[math.randomseed(1)
      return between(function() T = { key = 0.5 } end, function()
        for _ = 1, 2000 do
          local node, key = T, math.random()
          while node[key < node.key and "left" or "right"] do node = node[key < node.key and "left" or "right"] end
          node[key < node.key and "left" or "right"] = { key = key }
        end
      end)]],
      "T[*]...",
      "table",
      2000,
    },
    ["a tree with other words at each level"] = {
      [[local LEVELS = { { "GET", "PUT", "POST" }, { "home", "cart", "shop", "help" }, { "ok", "moved", "gone", "slow", "lost" } }
      local function count()
        M = M or {}
        for id = 1, 1200 do
          local node = M
          for _, words in ipairs(LEVELS) do
            local word = words[id % #words + 1]
            node[word] = node[word] or {}
            node = node[word]
          end
          node[#node + 1] = text(id)
        end
      end
      return between(count, count)]],
      "M[*]...",
      "string",
      1200,
    },
  }) do
    it("is one for " .. name, function()
      assert_only_row(table.unpack(case))
    end)
  end

  it("is not made of a cache that replaces its compiled chunks", function()
    local _, verdict = judge [[
      local function compile(first) return function()
        F = fill({}, 500, function(id) return load("return '" .. text(id) .. "'", "=chunk" .. first + id) end)
      end end
      return between(compile(1000), compile(2000))]]
    for _, row in ipairs(verdict.rows) do
      assert(row.bytes < SLIGHT or row.class == "string table", verdict.text)
    end
  end)

  it("is not shared by like lists in like fields", function()
    local rows = judge [[return between(function() APP = { a = {}, b = {}, c = {}, d = {} } end,
      function() fill(APP.a, 400) fill(APP.b, 300) fill(APP.c, 200) fill(APP.d, 100) end)]]
    for index, field in ipairs({ "a", "b", "c", "d" }) do
      assert.same({ "APP." .. field .. "[*]", 500 - 100 * index }, { rows[index].path, rows[index].count })
    end
  end)
end)

describe("what to fix", function()
  local PLUGIN =
    [[local plugin = load("\nlocal seen = {}\nreturn function(item) seen[#seen + 1] = item end", "@mod_audit.lua")]]

  it("includes the name of a C library's table in the registry", function()
    assert_only_row(
      [[local key = table.concat({ "mylib", "cache" }, ".")
      return between(function() debug.getregistry()[key] = {} end, function() fill(debug.getregistry()[key], 999) end)]],
      'registry["mylib.cache"][*]',
      "string"
    )
  end)

  it("includes the closure that holds the leak", function()
    local row, verdict = assert_only_row(
      PLUGIN .. " return between(function() ON = plugin() end, function() for id = 1, 999 do ON(text(id)) end end)",
      "ON -> upvalue seen[*]",
      "string",
      999
    )
    assert.same({ source = "mod_audit.lua", line = 3 }, row.holder)
    assert.matches("held by ON -> upvalue seen[*] in mod_audit.lua:3\n", verdict.text, 1, true)
  end)

  it("names the plugin that leaks, among others that are built alike", function()
    local row = assert_only_row(
      [[local function plugin(name)
        return { handle = load("local items = {} return function() return items end", "@" .. name)() }
      end
      return between(function() ALL = { plugin "a.lua", plugin "b.lua" } fill(ALL[2].handle(), 3000) end,
        function() fill(ALL[1].handle(), 2000) ALL[2] = plugin "b.lua" end)]],
      "ALL[*].handle -> upvalue items[*]",
      "string",
      2000
    )
    assert.equal("a.lua", row.holder.source)
  end)

  it("includes a closure that shares the variable", function()
    local rows = judge [[return between(function() A, B = {}, { c = {} } end, function()
      for id = 1, 900 do
        local session = { text(id):rep(9) }
        A[id], B.c[id] = function() return session end, function() return session end
      end
    end)]]
    assert.same({ "A[*] -> upvalue session", { "B.c[*] -> upvalue session" } }, { rows[1].path, rows[1].also })
  end)

  it("includes the line that called into an installed package of several files", function()
    local rows = judge [[
      MAKE = load("return function() return {} end", "@/x/share/lua/5.4/kit/make.lua")()
      NEW = load("return function() return (MAKE()) end", "@/x/share/lua/5.4/kit/init.lua")()
      local recording = require("lalloc").start()
      return between(function() L = {} end, load("for id = 1, 900 do\nL[id] = NEW() end", "@game.lua")), recording]]
    assert.same({ "game.lua", 2 }, { rows[1].caller.source, rows[1].caller.line })
  end)

  it("leaves out a framework's steps", function()
    local row = assert_only_row(
      PLUGIN
        .. [[
      local framework = load("local all = { hooks = { before = { ... } } } return function(item) all.hooks.before[1](item) end", "@bus.lua")
      return between(function() EMIT = framework(plugin()) end, function() for id = 1, 999 do EMIT(text(id)) end end)]],
      "... -> <mod_audit.lua:3> -> upvalue seen[*]",
      "string"
    )
    assert.equal("EMIT -> upvalue all.hooks.before[*] -> upvalue seen[*]", row.full_path)
  end)

  it("does not take the unlike steps of a very deep path for repeats", function()
    local row = assert_only_row(
      [[local last
      return between(function()
        DEEP = {} last = DEEP
        for depth = 1, 90 do
          local key = "f" .. string.char(97 + depth // 26, 97 + depth % 26)
          last[key] = {} last = last[key]
        end
        local holder = last last = setmetatable({ holder }, { __mode = "v" })
      end, function() fill(last[1], 1000) end)]],
      nil,
      "string"
    )
    assert.is_nil(row.path:find("(x", 1, true), row.path)
    assert.matches("^DEEP%.fab%.fac.* steps%) .*%.fdk%.fdl", row.path)
  end)

  it("prefers a global's path to a local's", function()
    assert_only_row(
      [[local list = {}
      A = { b = { c = { d = { e = { f = list } } } } }
      return (between(function() end, function() fill(A.b.c.d.e.f, 999) end))]],
      "A.b.c.d.e.f[*]",
      "string"
    )
  end)

  it("includes every other holder of the new objects, but not a weak one or one of the old", function()
    local rows = judge [[
      local function make(id) return { body = text(id) } end
      return between(function()
        ALL = fill({}, 900, make)
        X = { index = {}, old = table.move(ALL, 1, 900, 1, {}), weak = setmetatable({}, { __mode = "v" }), y = { alias = ALL } }
      end, function()
        fill(ALL, 900, make)
        for id = 901, 1800 do X.index[-id], X.weak[id], ALL[id].list = ALL[id], ALL[id], ALL end
      end)]]
    assert.same({ "ALL[*]", { "X.index[*]", "X.y.alias" } }, { rows[1].path, rows[1].also })
  end)

  it("includes a holder of one object that leads to the rest", function()
    local rows = judge [[return between(function() MAP, LRU = {}, { order = {} } end, function()
      for id = 1, 900 do MAP[id] = { older = LRU.order.newest } LRU.order.newest = MAP[id] end
    end)]]
    assert.same({ "MAP[*]", { "LRU.order.newest" } }, { rows[1].path, rows[1].also })
  end)

  it("includes each line that leaked, with its caller, and not the lines of the old objects", function()
    local rows, verdict = judge [[
      NEW = load("return function(id)\nlocal made = { id = id }\nreturn made end", "@library.lua")()
      local program = load("for id = 1, 600 do\nL[#L + 1] = NEW(id)\nL[#L + 1] = NEW(id)\nL[#L + 1] = { id = id } end", "@game.lua")
      local recording = require("lalloc").start()
      return between(function() L = fill({}, 6000, function(id) return { id = id } end) end, program), recording]]
    local library, game = table.unpack(rows[1].sites)
    assert.same(
      { 2, "library.lua", 2, "game.lua", 4 },
      { #rows[1].sites, library.source, library.line, game.source, game.line }
    )
    assert.near(2 / 3, library.share, 0.01)
    assert.same({ 2, 3 }, { library.callers[1].line, library.callers[2].line })
    assert.same({ "library.lua", "game.lua" }, { rows[1].site.source, rows[1].caller.source })
    assert.matches("allocated at library.lua:2 (67%) and game.lua:4 (33%)\n", verdict.text, 1, true)
    assert.matches("library.lua:2 was called from game.lua:2 (33%) and game.lua:3 (33%)", verdict.text, 1, true)
  end)
end)

describe("a series", function()
  local STEP = [[
    LEAK, BUFFER, NUMBERS = {}, {}, fill({}, 600, math.abs)
    local steps = 0
    local function step()
      steps = steps + 1
      fill(LEAK, 100)
      fill(NUMBERS, 150, math.abs)
      BUFFER = fill({}, steps > 1 and 3000 or 0, function(id) return text(id) .. (id == 1 and ("+"):rep(steps) or "") end)
    end
  ]]

  it("puts first what grew in every interval, even inside a table's spare room", function()
    local rows, verdict = judge(STEP .. "return between(step, step, step, step)")
    local steady = {}
    for _, row in ipairs(rows) do
      steady[row.path] = row.steady
    end
    assert.same({ "LEAK[*]", true, true, false }, { rows[1].path, rows[1].steady, steady.NUMBERS, steady["BUFFER[*]"] })
    assert.same({ 4, 0, rows[1].bytes }, { #rows[1].trend, rows[1].trend[1], rows[1].trend[4] })
    assert.matches(
      "Grew in every interval:\n  ▁▃▆█  [^\n]*LEAK.*Grew in some intervals:\n  ▁███  [^\n]*BUFFER",
      verdict.text
    )
  end)

  it("follows a leak whose path became shorter on the way", function()
    local rows = judge [[
      local function step() fill(A.b.list, 500) end
      A = { b = { list = {} } }
      return between(step, step, function() step() NEAR = A.b.list end, step)]]
    assert.same({ "NEAR[*]", 1500, true }, { rows[1].path, rows[1].count, rows[1].steady })
  end)

  it("is taken by `lprof leaks` in the order of its numbers, without a snapshot from the program's end", function()
    local stem = shell.path("-")
    shell.lua(PRELUDE .. STEP .. 'for number = 8, 11 do step() assert(lheap.dump(... .. number .. ".lprof")) end', stem)
    shell.output({ shell.LUA, "-l", "lprof.auto", "-e", "", env = "LPROF=heap,output=" .. stem .. "12.lprof" })
    local command = { shell.LPROF, "leaks" }
    for _, number in ipairs({ 10, 11, 12, 8, 9 }) do
      command[#command + 1] = stem .. number .. ".lprof"
    end
    assert.matches("over 4 snapshots.*Grew in every interval:\n[^\n]* 300 string, held by LEAK", shell.output(command))
  end)

  it("must be a list of snapshots", function()
    local snapshot = require("lheap").snapshot()
    assert.error_matches(function()
      snapshot:leaks({})
    end, "snapshot or a list of them expected")
    assert.error_matches(function()
      snapshot:balance({ snapshot, "heap.lprof" })
    end, "item 2 of the series is a string, not a snapshot")
    snapshot:close()
  end)
end)
