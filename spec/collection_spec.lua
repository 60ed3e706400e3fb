local shell = require "spec.support.shell"
local version = require "spec.support.version"

-- `wrap` hides a value in a table that only its wrapper's finalizer clears, as luaL_unref does.
local PRELUDE = [[
  local lheap = require "lheap"
  require("spec.support.version").set_collector(%q)
  local refs, last_ref = {}, 0
  local Wrapper = { __gc = function(self) refs[self.ref] = nil end }
  local function wrap(inner)
    last_ref = last_ref + 1
    refs[last_ref] = inner
    return setmetatable({ ref = last_ref }, Wrapper)
  end
  local function drop_chain(links)
    local value = ("p"):rep(100000)
    for _ = 1, links do value = wrap(value) end
  end
  local function count_of(snapshot, class)
    for _, row in ipairs(snapshot:classes({ limit = 1000 })) do
      if row.name == class then return row.count end
    end
    return 0
  end
  for _ = 1, 20 do collectgarbage() end
  collectgarbage("stop")
]]

for _, mode in ipairs(version.COLLECTOR_MODES) do
  local function evaluate(source)
    return shell.evaluate(PRELUDE:format(mode) .. source)
  end

  describe("a snapshot's collection in " .. mode .. " mode", function()
    it("follows a chain of finalizers to its end, beside finalizers that never end", function()
      local result = evaluate([[
        local Again, Heir = {}, {}
        function Again.__gc(self) setmetatable(self, Again) end
        function Heir.__gc() setmetatable({}, Heir) end
        local function drop_others() setmetatable({}, Again) setmetatable({}, Heir) end
        drop_others()
        drop_chain(300)
        local warnings = lheap.snapshot():info().warnings
        return { next(refs) == nil, #warnings }
      ]])
      assert.same({ true, 0 }, result)
    end)

    it("waits for a finalizer that gives up after a few tries", function()
      local result = evaluate([[
        local Retry = { __name = "Retry" }
        function Retry.__gc(self)
          self.tries = self.tries + 1
          if self.tries < 5 then setmetatable(self, Retry) end
        end
        local function drop() setmetatable({ tries = 0 }, Retry) end
        drop()
        return { count_of(lheap.snapshot(), "Retry") }
      ]])
      assert.same({ 0 }, result)
    end)

    it("ends whatever finalizers do, and keeps the objects that they mark again", function()
      local result = evaluate([[
        local Again, Twins = { __name = "Again" }, {}
        function Again.__gc(self) setmetatable(self, Again) end
        function Twins.__gc() setmetatable({}, Twins) setmetatable({}, Twins) end
        local function drop()
          for _ = 1, 50 do setmetatable({}, Again) end
          setmetatable({}, Twins)
        end
        drop()
        local snapshot = lheap.snapshot()
        return { count_of(snapshot, "Again"), snapshot:info().bytes - snapshot:info().gc_bytes }
      ]])
      assert.same({ 50, 0 }, result)
    end)

    it("warns of a chain that is too long for so large a heap", function()
      local result = evaluate([[
        local ballast = require("native").userdata(32 << 20, {})
        drop_chain(1000)
        local warnings = lheap.snapshot():info().warnings
        return { next(refs) ~= nil and ballast ~= nil, warnings[1] }
      ]])
      assert.is_true(result[1])
      assert.matches("Finalizers were still letting go", result[2])
    end)

    it("lets the string table shrink as far as it will", function()
      local result = evaluate([[
        local function drop() for n = 1, 100000 do local _ = "s" .. n end end
        drop()
        local snapshot = lheap.snapshot()
        local count = collectgarbage("count")
        for _ = 1, 20 do collectgarbage() end
        return { (count - collectgarbage("count")) * 1024, snapshot ~= nil }
      ]])
      assert.near(0, result[1], 1000)
    end)
  end)
end

describe("a snapshot of an ordinary heap", function()
  it("takes no cycle more than it needs", function()
    -- Lua halves a thread's spare call records in each cycle, which counts the cycles unseen.
    local result = shell.evaluate(PRELUDE:format("incremental") .. [[
      local function descend(levels) return levels > 0 and descend(levels - 1) + 1 or 0 end
      local function drop() setmetatable({}, { __gc = type }) end
      local function left_after(collect, finalizes)
        for _ = 1, 20 do collectgarbage() end
        local count = collectgarbage("count")
        descend(5000)
        if finalizes then drop() end
        local snapshot = collect()
        return collectgarbage("count") - count, snapshot
      end
      local function once() collectgarbage() end
      local function twice() collectgarbage() collectgarbage() end
      local plain, finalizing = left_after(lheap.snapshot), left_after(lheap.snapshot, true)
      return { left_after(once), plain, left_after(twice, true), finalizing }
    ]])
    assert.is_true(result[1] > 1.5 * result[3])
    assert.near(result[1], result[2], 5)
    assert.near(result[3], result[4], 5)
  end)
end)
