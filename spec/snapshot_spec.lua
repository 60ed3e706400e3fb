local heaps = require "spec.support.heaps"
local lheap = require "lheap"
local native = require "native"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local follow, row = heaps.follow, heaps.row

local function describe_edges(object)
  local described = {}
  for _, edge in ipairs(object.edges) do
    local name = edge.name ~= "" and " " .. edge.name or ""
    described[(edge.frame and edge.frame .. ": " or "") .. edge.type .. name .. (edge.weak and " (weak)" or "")] =
      edge.class
  end
  return described
end

after_each(function()
  _G.SUBJECT = nil
end)

describe("a snapshot's sizes", function()
  for _, mode in ipairs(version.COLLECTOR_MODES) do
    it("add up to Lua's count in " .. mode .. " mode, at any point of a cycle", function()
      local result = shell.evaluate(([[
        local lheap, native = require "lheap", require "native"
        local version = require "spec.support.version"
        version.take_small_steps()
        version.set_collector(%q)
        local kept, wrong, with_garbage = {}, 0, 0
        local makers = {
          function(n) return { n, [n .. ""] = n, table.unpack({}, 1, n %% 9) } end,
          function(n) return ("x"):rep(n %% 99) .. n end,
          function(n) return load("local a = ... return function() return a, " .. n .. " end")(kept) end,
          function(n) local t = coroutine.wrap(coroutine.yield) t(n, {}) return t end,
          function(n) return native.userdata(n, { __gc = type }, table.unpack({ {}, {} }, 1, n %% 3)) end,
          function(n) return setmetatable({ [{}] = {}, [kept] = { n } }, { __mode = n %% 2 == 0 and "k" or "v" }) end,
          function() return pcall(load, "x = = 1") end,
        }
        for round = 1, 400 do
          for n = round, round + 20 do kept[n %% 150] = makers[n %% #makers + 1](n) end
          collectgarbage("step", 0)
          local snapshot = lheap.snapshot({ collect = round %% 100 == 0 })
          local count = collectgarbage("count") * 1024
          local sum = 0
          for _, type_row in ipairs(snapshot:types()) do
            for _, bytes in pairs(type_row.parts) do sum = sum + bytes end
          end
          wrong = wrong + (sum == count and snapshot:info().bytes == count and snapshot:info().gc_bytes == count and 0 or 1)
          with_garbage = with_garbage + (snapshot:objects({ limit = 1 })[1].retained < count and 1 or 0)
          snapshot:close()
        end
        return { wrong, with_garbage }
      ]]):format(mode))
      assert.equal(0, result[1])
      assert.is_true(result[2] > 100)
    end)
  end

  it("are right for each type of object", function()
    local upvalue = 0
    for name, make in pairs({
      table = function()
        return { 1, 2, 3, x = 1, y = 2, z = 3 }
      end,
      string = function()
        return ("long"):rep(99)
      end,
      ["function"] = function()
        return function()
          return upvalue
        end
      end,
      cfunction = function()
        return native.c_closure(1, 2, 3)
      end,
      userdata = function()
        return native.userdata(1000, nil, 1, 2)
      end,
      thread = function()
        return coroutine.create(print)
      end,
    }) do
      _G.SUBJECT = true
      local before = heaps.settled_bytes()
      _G.SUBJECT = make()
      local grown = heaps.settled_bytes() - before
      local object = follow(lheap.snapshot(), "SUBJECT")
      assert.same({ name, grown }, { object.type, object.bytes })
    end
  end)

  it("show an emptied table's storage as unused", function()
    _G.SUBJECT = {}
    for _, value in ipairs({ true, false }) do
      for index = 1, 1 << 15 do
        _G.SUBJECT[index], _G.SUBJECT[-index] = value or nil, value or nil
      end
    end
    local snapshot = lheap.snapshot()
    local object = follow(snapshot, "SUBJECT")
    local slot = version.bytes_in("{ 1, 2 }") - version.bytes_in("{ 1 }")
    local node = version.bytes_in("{ a = 1, b = 2 }") - version.bytes_in("{ a = 1 }")
    local array, hash = slot << 15, node << 15
    -- Lua 5.5 keeps a few bytes beside each part.
    assert.same({
      header = version.TABLE_BYTES,
      ["array part"] = array + (version.IS_55 and 4 or 0),
      ["hash part"] = hash + (version.IS_55 and 8 or 0),
    }, object.parts)
    assert.same({ ["array part"] = array, ["hash part"] = hash }, object.unused)
    assert.matches(("Mostly empty\n[^\n]*%.2f MB  SUBJECT\n"):format((array + hash) / 1e6), snapshot:render("text"))
    for name, parts in pairs({
      proto = { "bytecode", "constants", "debug info" },
      thread = { "stack", "call frames" },
      state = { "string table" },
    }) do
      for _, part in ipairs(parts) do
        assert.is_true(row(snapshot:types(), name).parts[part] > 0)
      end
    end
  end)
end)

describe("a snapshot's references", function()
  it("name a table's keys of every type, whatever its metatable says", function()
    local function trap()
      error("a metamethod ran")
    end
    local metatable = { __metatable = "locked", __index = trap, __pairs = trap, __len = trap, __tostring = trap }
    _G.SUBJECT = setmetatable({
      { a = 1 },
      field = { b = 1 },
      [true] = { c = 1 },
      [1.5] = { d = 1 },
      [-7] = { e = 1 },
      [{ f = 1 }] = { g = 1 },
      ["\0\xff"] = { h = 1 },
    }, metatable)
    local edges = describe_edges(follow(lheap.snapshot(), "SUBJECT"))
    assert.truthy(edges.key and edges.metatable)
    edges.key, edges.metatable = nil, nil
    assert.same({
      ["index 1"] = "{a}",
      ["field field"] = "{b}",
      ["entry true"] = "{c}",
      ["entry 1.5"] = "{d}",
      ["index -7"] = "{e}",
      ["entry {f}"] = "{g}",
      ["field \0\xff"] = "{h}",
    }, edges)
  end)

  it("name upvalues, user values and constants", function()
    local payload = { a = 1 }
    _G.SUBJECT = {
      function()
        return payload, "a constant"
      end,
      native.userdata(1, nil, { b = 1 }, 5, { c = 1 }),
      native.c_closure(1, { d = 1 }),
    }
    local snapshot = lheap.snapshot()
    assert.equal("{a}", follow(snapshot, "SUBJECT", "1", "payload", "").class)
    assert.equal("a constant", follow(snapshot, "SUBJECT", "1", "", "1").name)
    assert.same(
      version.IS_53 and { ["user value 1"] = "{c}" } or { ["user value 1"] = "{b}", ["user value 3"] = "{c}" },
      describe_edges(follow(snapshot, "SUBJECT", "2"))
    )
    assert.same({ ["upvalue 2"] = "{d}" }, describe_edges(follow(snapshot, "SUBJECT", "3")))
  end)

  it("name a suspended coroutine's locals, varargs and temporaries", function()
    local source = [[local function inner(...) local near = { a = 1 } return { b = 1 }, coroutine.yield() end
      local function outer(far) inner({ c = 1 }) end
      return outer]]
    local chunk = load(source, "=source")
    _G.SUBJECT = coroutine.create(chunk())
    coroutine.resume(_G.SUBJECT, { d = 1 })
    local edges = describe_edges(follow(lheap.snapshot(), "SUBJECT"))
    assert.equal("{a}", edges["inner: local near"])
    assert.equal("{b}", edges["inner: temporary"])
    assert.equal("{c}", edges["inner: vararg"])
    assert.equal("{d}", edges["outer: local far"])
  end)

  it("include the registry's slots, the basic types' metatables and objects awaiting finalization", function()
    local result = shell.evaluate([[
      local lheap, native = require "lheap", require "native"
      local slot = native.ref({ in_slot = 1 })
      debug.setmetatable(0, { for_numbers = 1 })
      local snapshot
      collectgarbage("stop")
      setmetatable({ second = {} }, { __gc = type })
      setmetatable({}, { __gc = function() snapshot = lheap.snapshot() end })
      collectgarbage()
      local texts = { slot = slot, exact = snapshot:info().bytes == snapshot:info().gc_bytes }
      for index, class in ipairs({ "{in_slot}", "{for_numbers}", "{second}" }) do
        texts["path" .. index] = snapshot:paths(snapshot:objects({ class = class })[1].id)[1].text
      end
      return texts
    ]])
    assert.same({
      slot = result.slot,
      exact = true,
      path1 = ("registry[%d]"):format(result.slot),
      path2 = "number metatable",
      path3 = "awaiting finalization",
    }, result)
  end)

  it("are weak where the collector says so", function()
    local held = {}
    _G.SUBJECT = {}
    for _, mode in ipairs({ "k", "v", "kv" }) do
      _G.SUBJECT[mode] = setmetatable({ held, "text", [held] = true }, { __mode = mode })
    end
    local snapshot = lheap.snapshot()
    for mode, expected in pairs({ k = { false, true }, v = { true, false }, kv = { true, true } }) do
      local edges = follow(snapshot, "SUBJECT", mode).edges
      assert.same(expected, { row(edges, "1").weak, row(edges, "key", "type").weak })
      assert.is_false(row(edges, "2").weak)
    end
  end)
end)

describe("taking a snapshot", function()
  it("adds only its handle to the Lua heap", function()
    assert.is_true(shell.evaluate([[
      local lheap, options = require "lheap", { collect = false }
      collectgarbage("stop")
      lheap.snapshot(options)
      local before = collectgarbage("count")
      lheap.snapshot(options)
      local after = collectgarbage("count")
      return { (after - before) * 1024 }
    ]])[1] <= 80)
  end)

  it("gives one that never changes, beside any number of others", function()
    _G.SUBJECT = { "one" }
    local first = lheap.snapshot({ title = "first" })
    local before = first:render("json")
    _G.SUBJECT = { "two" }
    local second = lheap.snapshot()
    assert.equal(before, first:render("json"))
    assert.same({ "first", "" }, { first:info().title, second:info().title })
    assert.same({ "one", "two" }, { follow(first, "SUBJECT", "1").name, follow(second, "SUBJECT", "1").name })
  end)

  it("keeps as much of each string as it is told to", function()
    _G.SUBJECT = { password = "hunter" .. ("2"):rep(100) }
    assert.equal(64, #follow(lheap.snapshot(), "SUBJECT", "password").name)
    assert.equal("hun", follow(lheap.snapshot({ strings = 3 }), "SUBJECT", "password").name)
    assert.falsy(lheap.snapshot({ strings = 0 }):render("native"):find("hunter"))
  end)

  it("reports progress, whatever the callback does to the heap", function()
    local reports = {}
    _G.SUBJECT = {}
    for index = 1, 50000 do
      _G.SUBJECT[index] = {}
    end
    local info = lheap
      .snapshot({
        progress = function(done, total)
          reports[#reports + 1] = done / total
          if #reports == 3 then
            _G.SUBJECT = nil
            collectgarbage()
          end
        end,
      })
      :info()
    assert.equal(info.gc_bytes, info.bytes)
    assert.is_true(reports[1] < reports[2] and reports[2] < 1)
    assert.equal(1, reports[#reports])
  end)

  it("is cancelled by false from the callback, and passes on its error", function()
    assert.same({ nil, "cancelled", 125 }, { lheap.snapshot({ progress = load("return false") }) })
    assert.same({ false, "stop" }, { pcall(lheap.snapshot, { progress = load("error('stop', 0)") }) })
  end)

  it("names the option that is misused", function()
    for options, message in pairs({
      [{ colect = true }] = "unknown option 'colect'",
      [{ strings = -1 }] = "option 'strings' must be an integer from 0 to",
      [{ progress = true }] = "option 'progress' must be a function",
    }) do
      assert.error_matches(function()
        lheap.snapshot(options)
      end, message, 1, true)
    end
  end)

  it("fails cleanly wherever memory runs out", function()
    local result = shell.evaluate(
      [[
      local lheap = require "lheap"
      require("spec.support.heaps").random(1, 50)
      local base, path, tried = lheap.snapshot(), os.tmpname(), 0
      assert(lheap.track())
      local function everything()
        local snapshot = assert(lheap.snapshot({ strings = 8, progress = type }))
        assert(snapshot:render("text", { base = base }))
        for _, format in ipairs({ "text", "json", "heapsnapshot" }) do assert(snapshot:render(format)) end
        local id = assert(snapshot:objects({ limit = 9 }))[9].id
        assert(snapshot:object(id) and snapshot:paths(id) and snapshot:save(path), "Cannot allocate memory")
        assert(lheap.load(path)):close()
        snapshot:close()
      end
      repeat
        tried = tried + 1
        host.fail("own", tried)
        local done, problem = pcall(everything)
        local failed = host.fail("own") > 0
        assert(done or failed and problem:find("Cannot allocate memory"), problem)
      until not failed
      os.remove(path)
      local info = lheap.snapshot():info()
      return { tried = tried, exact = info.bytes == info.gc_bytes }
    ]],
      { shell.HOSTS .. "/faulty" }
    )
    assert.is_true(result.tried > 100 and result.exact)
  end)
end)

describe("an object's id", function()
  local function ids()
    local found = {}
    for index, edge in ipairs(follow(lheap.snapshot(), "SUBJECT").edges) do
      found[index] = edge.id
    end
    return found
  end

  it("stays the same under lheap.track, but is not inherited with an address", function()
    assert(lheap.track())
    finally(function()
      lheap.track(false)
    end)
    _G.SUBJECT = { {}, coroutine.create(print), {}, coroutine.create(print) }
    local before = ids()
    _G.SUBJECT[3], _G.SUBJECT[4] = false, false
    collectgarbage()
    _G.SUBJECT[3], _G.SUBJECT[4] = {}, coroutine.create(print)
    local after = ids()
    assert.same({ before[1], before[2] }, { after[1], after[2] })
    assert.is_true(math.min(after[3], after[4]) > math.max(table.unpack(before)))
  end)

  it("that a snapshot lacks gives nil and a message", function()
    assert.same({ nil, "the snapshot has no object with id 2" }, { lheap.snapshot():object(2) })
  end)
end)
