local heaps = require "spec.support.heaps"
local lheap = require "lheap"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local PRELUDE = "local heaps, lheap = require 'spec.support.heaps', require 'lheap' "
local with_devtools = readers.have_devtools and it or pending

describe("on random heaps, a retained size", function()
  it("equals what a search cannot reach without the object #long", function()
    local result = shell.evaluate(PRELUDE .. [[
      local checked, wrong = 0, {}
      for seed = 1, 12 do
        heaps.random(seed, 20 * seed, seed % 2 == 0)
        local snapshot = lheap.snapshot()
        local objects, root = heaps.graph(snapshot)
        local all = heaps.reach(objects, root)
        for id, object in pairs(objects) do
          if id ~= root and object.type ~= "string" then
            checked = checked + 1
            local retained = all - heaps.reach(objects, root, id)
            if object.retained ~= retained or object.reachable ~= heaps.reach(objects, id) then
              wrong[#wrong + 1] = seed
            end
          end
        end
      end
      return { checked = checked, wrong = wrong }
    ]])
    assert.same({}, result.wrong)
    assert.is_true(result.checked > 1000)
  end)

  it("equals what Lua frees once the object is let go", function()
    local result = shell.evaluate(PRELUDE .. [[
      local large, wrong = 0, {}
      local function retained_by(index)
        local snapshot = lheap.snapshot()
        local retained = heaps.follow(snapshot, "NODES", tostring(index)).retained
        snapshot:close()
        return retained
      end
      for seed = 1, 60 do
        local let_go = heaps.random(seed, 100)
        for index = 40, 1, -3 do
          heaps.settled_bytes()
          -- The values of a table with weak keys count for their keys.
          if NODES[index] and (getmetatable(NODES[index]) or {}).__mode ~= "k" then
            local retained = retained_by(index)
            local before = heaps.settled_bytes()
            let_go(index)
            local freed = before - heaps.settled_bytes()
            large = large + (freed > 1000 and 1 or 0)
            wrong[#wrong + 1] = freed ~= retained and { seed, index, retained, freed } or nil
          end
        end
      end
      return { large = large, wrong = wrong }
    ]])
    assert.same({}, result.wrong)
    assert.is_true(result.large > 50)
  end)

  for seed, collect in ipairs({ true, false }) do
    with_devtools("is what DevTools computes, " .. (collect and "after a collection" or "among garbage"), function()
      local native, export = shell.path(".lprof"), shell.path(".heapsnapshot")
      shell.lua(PRELUDE .. ([[
        collectgarbage("stop")
        heaps.random(%d, 600, true)
        ROOT.odd = { ["\0\xff\n\"</script>"] = { "\xc0" }, [0.5] = {}, [false] = {} }
        ROOT.own_key = setmetatable({}, { __mode = "k" })
        ROOT.own_key[ROOT.own_key] = {}
        assert(lheap.dump(..., { collect = %s }))]]):format(seed, collect), native)
      local snapshot = assert(lheap.load(native))
      assert(snapshot:save(export))
      local theirs = readers.devtools("heap-summary", export, "--all")
      assert.same({}, theirs.warnings)
      assert.equal(snapshot:info().bytes, theirs.totalSize)
      for _, object in ipairs(snapshot:objects()) do
        local node = theirs.nodes[tostring(object.id)]
        assert.same({ object.bytes, object.retained }, { node.self, node.retained })
      end
      readers.strict_json(export)
    end)
  end
end)

describe("a very large structure #long", function()
  it("is analysed: a list of five million nodes", function()
    local result = shell.evaluate(PRELUDE .. [[
      local before = lheap.snapshot()
      for _ = 1, os.getenv("SANITIZE") and 5e5 or 5e6 do LIST = { next = LIST or false } end
      local snapshot = lheap.snapshot()
      local class = heaps.row(snapshot:classes(), "{next}")
      local last = LIST
      while last.next do last = last.next end
      local leak = snapshot:leaks(before)[1]
      return { class = class, clusters = #snapshot:clusters() - #before:clusters(), leak = leak, why = lheap.why(last)[1] }
    ]])
    local count = os.getenv("SANITIZE") and 500000 or 5000000
    local bytes = count * version.bytes_in("{ next = false }")
    assert.same({ count, bytes, bytes }, { result.class.count, result.class.bytes, result.class.retained })
    assert.is_true(result.clusters <= 5)
    assert.matches("^LIST.next %(x4%d*,?999,999%)$", result.why.text:gsub("x499,", "x4,999,"))
    assert.matches("^LIST", result.leak.path)
  end)

  it("is analysed: a chain whose links share leaves", function()
    local result = shell.evaluate(PRELUDE .. [[
      local leaves = {}
      for index = 1, 200000 do leaves[index] = {} end
      for index = 1, 200000 do CHAIN = { CHAIN or false, leaves[index], leaves[200001 - index] } end
      leaves = nil
      return { heaps.follow(lheap.snapshot(), "CHAIN").retained }
    ]])
    assert.equal(200000 * (version.TABLE_BYTES + version.bytes_in("{ 1, 2, 3 }")), result[1])
  end)
end)

describe("a retaining path", function()
  local function why(source)
    return shell.evaluate(PRELUDE .. "local function make() " .. source .. " end return heaps.texts(lheap.why(make()))")
  end

  it("reads like Lua", function()
    assert.same(
      { 'A.list[2]["two words"][true] -> upvalue kept' },
      why([[
      local kept = {}
      A = { list = { 0, { ["two words"] = { [true] = function() return kept end } } } }
      return kept]])
    )
  end)

  it("comes for each retainer, shortest first, and never through a weak reference", function()
    assert.same(
      { "NEAR", "FAR.a.b" },
      why([[
      NEAR = {}
      NEAR.back = { NEAR }
      FAR, WEAK = { a = { b = NEAR } }, setmetatable({ NEAR }, { __mode = "v" })
      return NEAR]])
    )
  end)

  it("prefers names to a shorter way through a temporary", function()
    local paths = why([[
      local value = {}
      A = { b = { c = { d = value } } }
      T = coroutine.create(function(...) coroutine.yield() end)
      coroutine.resume(T, value)
      return value]])
    assert.equal("A.b.c.d", paths[1])
    assert.matches("^T %-> .* vararg$", paths[2])
  end)

  it("leaves out only the asking frame", function()
    assert.same(
      { {}, { "outer -> local value" } },
      shell.evaluate(PRELUDE .. [[
      local function inner(value) local paths = lheap.why(value) return paths end
      local function outer() local value = {} local paths = inner(value) return paths end
      return { heaps.texts(inner({})), heaps.texts(outer()) }
    ]])
    )
  end)

  it("is not sought for a value that is not an object", function()
    assert.error_matches(function()
      lheap.why(42)
    end, "got number")
  end)

  it("has steps that lead to the object", function()
    _G.SUBJECT = { inner = {} }
    finally(function()
      _G.SUBJECT = nil
    end)
    local snapshot = lheap.snapshot()
    local object = heaps.follow(snapshot, "SUBJECT", "inner")
    local steps = snapshot:paths(object.id)[1].steps
    assert.same({ type = "field", name = "inner", id = object.id, class = "table", repeats = 1 }, steps[#steps])
    assert.equal(steps[#steps - 1].id, object.dominator)
    assert.equal(object.dominator, object.retainers[1].id)
  end)
end)
