-- Snapshots and allocations on the target, to the byte.

local shell = require "spec.support.shell"
local target = require "spec.targets.support.target"

local function describe_memory(env)
  it("a snapshot has as many bytes as Lua counts, and as an allocator does", function()
    local result = target.evaluate(
      [[
      local counted, grown, before = 0, 0, 0
      local function progress()
        counted, grown = collectgarbage("count") * 1024, portable.counts()
      end
      local snapshot = portable.counting(function()
        before = collectgarbage("count") * 1024 - portable.counts()
        HEAP = work.make_heap()
        collectgarbage()
        collectgarbage("stop")
        -- This leaves call frames and stack to spare, so that calling `progress` allocates nothing.
        pcall(pcall, pcall, pcall, progress, table.unpack({}, 1, 200))
        return assert(lheap.snapshot({ collect = false, progress = progress }))
      end)
      return { info = snapshot:info(), counted = counted, allocated = before + grown,
        classes = work.column(snapshot:classes(), "count"), types = work.column(snapshot:types(), "bytes") }
    ]],
      env
    )
    assert.equal(result.counted, result.info.bytes)
    assert.equal(result.allocated, result.info.bytes)
    assert.equal(500, result.classes.Item)
    assert.is_true(result.types.string > 300000 + 500 * 250)
    assert.same({}, result.info.warnings)
  end)

  it("each line has the blocks and bytes that an allocator counts for it", function()
    local result = target.evaluate(
      [[
      local makers = {
        function() return {} end,
        function() return { 1, 2, 3 } end,
        function() return { x = 1, y = 2 } end,
        function(index) return function() return index end end,
        function() return ("x"):rep(100) end,
        function() local list = {} for index = 1, 100 do list[index] = index end end,
      }
      local function repeated(make) for index = 1, 1000 do make(index) end end
      collectgarbage("stop")
      local blocks, bytes = {}, {}
      for index, make in ipairs(makers) do
        repeated(make)
        portable.counting(function()
          local _, blocks_before, bytes_before = portable.counts()
          repeated(make)
          local _, blocks_after, bytes_after = portable.counts()
          blocks[tostring(index + 1)], bytes[tostring(index + 1)] = blocks_after - blocks_before, bytes_after - bytes_before
        end)
      end
      local recording = assert(lalloc.start())
      for _, make in ipairs(makers) do repeated(make) end
      local profile = recording:stop()
      return { blocks = blocks, bytes = bytes,
        count_by_line = work.column(profile:lines({ metric = "count" }), "self", "line"),
        bytes_by_line = work.column(profile:lines(), "self", "line") }
    ]],
      env
    )
    assert.same({ 1000, 2000, 2000 }, { result.blocks["2"], result.blocks["3"], result.blocks["4"] })
    for line, blocks in pairs(result.blocks) do
      assert.same(
        { blocks, result.bytes[line] },
        { result.count_by_line[line], result.bytes_by_line[line] },
        "line " .. line
      )
    end
  end)

  it("a table constructor has its own line, not that of the statement before", function()
    local counts = target.evaluate(
      [[
      local function make(index)
        local number = math.abs(index)
        local empty = {}
        number = number + 1
        local pair = { empty, number }
        return pair
      end
      make(0)
      collectgarbage("stop")
      local recording = assert(lalloc.start())
      for index = 1, 1000 do make(index) end
      return work.column(recording:stop():lines({ metric = "count" }), "self", "line")
    ]],
      env
    )
    assert.same({ 0, 1000, 0, 2000 }, { counts["2"] or 0, counts["3"], counts["4"] or 0, counts["5"] })
  end)
end

-- An emulator takes about as long to deliver a signal as the shortest interval lasts.
local INTERVAL = target.IS_EMULATED and 0.002 or 0.0001

local function describe_torture(seeds, env)
  for _, seed in ipairs(seeds) do
    it("a random program computes the same with recordings and snapshots anywhere in it, for seed " .. seed, function()
      local script = "spec/targets/support/torture.lua"
      local plain = shell.output({ "lua" .. target.VERSION, "spec/support/torture.lua", seed })
      local meddled = target.run({ target.LUA, script, seed, tostring(target.has.native), INTERVAL, env = env })
      assert.equal(plain, target.succeeded(meddled).out)
    end)
  end
end

describe("on the target,", function()
  describe_memory()
  local seeds = {}
  for seed = 1, math.tointeger(tonumber(os.getenv("TORTURE_SEEDS"))) or target.IS_EMULATED and 1 or 3 do
    seeds[seed] = seed
  end
  describe_torture(seeds)
end)

if target.IS_EMULATED then
  describe("with pages of 64 KiB,", function()
    local env = target.LARGE_PAGES
    it("the program sees that size", function()
      assert.equal(65536, target.evaluate("return portable.page_size()", env))
    end)
    describe_memory(env)
    describe_torture({ 1 }, env)
  end)
end
