local heaps = require "spec.support.heaps"
local lalloc = require "lalloc"
local lprof = require "lprof"
local native = require "native"
local noise = require "spec.support.noise"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local burn = profiles.burn

local function make_tables(count)
  for _ = 1, count do
    local _ = {}
  end
end

local function by_index(profile)
  local rows = {}
  for _, row in ipairs(profile:frames()) do
    rows[row.index] = row
  end
  return rows
end

describe("lprof.frame", function()
  it("gives each frame's duration, allocated bytes and collector time, to every recording", function()
    local cpu, spent, computed = version.scoped(lprof.start()), { 0, 0, 0, 0 }, { 0, 0, 0, 0 }
    local alloc = lalloc.start()
    collectgarbage()
    lprof.frame()
    for index = 2, 4 do
      local start, cpu_start = native.wall_time(), native.cpu_time()
      make_tables(1000 * index)
      profiles.repeat_for(0.08, index == 3 and collectgarbage or native.spin, index ~= 3 and 0.01 or nil)
      spent[index], computed[index] = native.wall_time() - start, native.cpu_time() - cpu_start
      lprof.frame()
    end
    local allocated, timed = by_index(alloc:stop()), by_index(cpu:stop())
    for index = 2, 4 do
      assert.near(spent[index], timed[index].duration, 0.02)
      assert.near(computed[index], timed[index].totals.time, 0.04)
      assert.near(1000 * version.TABLE_BYTES * index, timed[index].allocated, 20000)
      assert.same(
        { timed[index].allocated, timed[index].gc_time },
        { allocated[index].totals.bytes, allocated[index].gc_time }
      )
    end
    noise.at_least(0.02, timed[3].gc_time)
    noise.at_most(0.02, timed[4].gc_time)
  end)

  it("says in a report of allocations alone that the collector was not timed", function()
    local function collect_in_a_frame()
      profiles.repeat_for(0.08, collectgarbage)
      lprof.frame()
    end
    local function has_caveat(profile)
      return profile:render("text", { view = "frames" }):find("unless time is profiled too") ~= nil
    end
    assert.is_true(has_caveat(lalloc.run(collect_in_a_frame)))
    local timed, allocated = lprof.run(lalloc.run, collect_in_a_frame)
    assert.same({ false, false }, { has_caveat(timed), has_caveat(allocated) })
  end)

  it("makes no garbage", function()
    local frame = lprof.frame
    local profile = lalloc.run(function()
      for _ = 1, 1000 do
        frame()
      end
    end)
    assert.same({ 1000, 0 }, { profile:info().frames, profile:frames()[1].allocated })
  end)

  it("has percentiles in the report", function()
    local profile = lalloc.run(function()
      lprof.frame()
      for index = 1, 999 do
        make_tables(index)
        lprof.frame()
      end
    end)
    local row = "1,000 frames\n.*Allocated"
    for _, tables in ipairs({ 499, 899, 989, 998, 999 }) do
      row = row .. (" +%.1f kB"):format(tables * version.TABLE_BYTES / 1000)
    end
    assert.matches(row .. "\n", profile:render("text"))
  end)
end)

describe("slow_frames", function()
  local function usual()
    burn(0.001)
  end

  local function culprit()
    burn(0.25)
  end

  it("keeps stacks only for the slow ones, which filter shows one at a time", function()
    local path = shell.path(".lprof")
    lprof.run({ slow_frames = 0.2, timeline = true, output = path }, function()
      for index = 1, 60 do
        (index == 41 and culprit or usual)()
        lprof.frame()
      end
      usual()
    end)
    local profile = lprof.load(path)
    local slowest = profile:frames()[1]
    assert.same({ 60, 41, true }, { #profile:frames(), slowest.index, slowest.kept })
    assert.is_nil(profiles.row(profile, "usual"))
    assert.equal(profile:info().samples, #profile:timeline())
    local one = profile:filter({ frame = 41 })
    assert.same(slowest.totals, one:info().totals)
    noise.at_least(90, profiles.share(one, "culprit"))
    assert.same({ nil, "the stacks of frame 40 were not kept" }, { profile:filter({ frame = 40 }) })
    assert.same({ nil, "the profile has no frame 61" }, { profile:filter({ frame = 61 }) })
  end)

  it("holds an early spike through any number of frames, in bounded memory", function()
    local recording = version.scoped(lprof.start({ slow_frames = 0.2 }))
    culprit()
    local sizes = {}
    for round = 1, 2 do
      for _ = 1, 200000 do
        lprof.frame()
      end
      sizes[round] = #recording:peek():render("native")
    end
    assert.near(1, sizes[2] / sizes[1], 0.2)
    local profile = recording:stop()
    -- The frame in which this spec renders a profile is a spike too, and on a slow machine the larger.
    local first, second = table.unpack(profile:frames({ limit = 2 }))
    assert.same({ 400000, 1 }, { profile:info().frames, (first.index == 200001 and second or first).index })
    assert.truthy(profiles.row(profile:filter({ frame = 1 }), "culprit"))
  end)
end)

describe("owners", function()
  -- Red calls blue, and both call the engine.
  local MODS = [[
    local lprof, lalloc, lheap = require "lprof", require "lalloc", require "lheap"
    local native = require "native"
    local function engine_work(count) for _ = 1, count do local _ = {} end native.spin(count / 1e4) end
    Shared = { __name = "Shared" }
    local common, envs = { "common" }, {}
    local function mod(name, source)
      envs[name] = { work = engine_work, common = common, new = setmetatable, Shared = Shared, native = native, lheap = lheap }
      lprof.owner(name, { source = "mods/" .. name .. "/", env = envs[name] })
      return assert(load(source, "@mods/" .. name .. "/init.lua", "t", envs[name]))()
    end
    local blue = mod("blue", [=[
      blue_store = { blue_key = "blue secret", new({}, Shared) }
      return function() local function blue_helper() work(500) end blue_helper() end]=])
    LISTENER = mod("red", [=[
      local hidden = { red_key = "red secret", texture = native.userdata(8, { __name = "Texture" }) }
      lheap.external(hidden.texture, 4000000)
      red_store = {} for i = 1, 100 do red_store[i] = new({}, Shared) end
      return function(other) work(1000) other() return hidden end]=])
    local function frame() LISTENER(blue) engine_work(1500) end
  ]]

  it("divide time and allocations, and each sees only its own", function()
    local result = shell.evaluate(MODS .. [[
      local result = {}
      for kind, module in pairs({ cpu = lprof, alloc = lalloc }) do
        -- Lua 5.3 frees a thread's spare frames at each collection, and must then make them again.
        collectgarbage("stop")
        local profile = module.run(frame)
        result[kind] = { total = profile:tree().total }
        for _, row in ipairs(profile:owners()) do
          local view = profile:filter({ owner = row.name })
          result[kind][row.name] = { row.self, view:tree().total, view:render("native"):find("red") ~= nil, view:render("native"):find("blue") ~= nil }
        end
      end
      return result
    ]])
    for name, expected in pairs({ red = 1000, blue = 500, ["(shared)"] = 1500 }) do
      assert.near(expected / 3000, result.cpu[name][1] / result.cpu.total, 0.07)
      assert.near(expected * version.TABLE_BYTES, result.alloc[name][1], 200)
      for _, kind in ipairs({ "cpu", "alloc" }) do
        assert.same({ result[kind][name][1], result[kind][name][1], name == "red", name == "blue" }, result[kind][name])
      end
    end
  end)

  it("divide a heap, and each sees only its own", function()
    local path = shell.path(".lprof")
    shell.lua(MODS .. "assert(lheap.dump(...))", path)
    local lheap = require "lheap"
    local snapshot, sums = lheap.load(path), { bytes = 0, count = 0 }
    for _, row in ipairs(snapshot:owners()) do
      assert(snapshot:filter({ owner = row.name }):save(path))
      local view = assert(lheap.load(path))
      assert.same(
        { row.bytes, row.count, row.external },
        { view:info().bytes, view:info().objects, view:info().external_bytes }
      )
      sums.bytes, sums.count = sums.bytes + row.bytes, sums.count + row.count
      assert(view:render("text") and view:render("heapsnapshot"))
      if row.name ~= "(shared)" then
        local other = row.name == "red" and "blue" or "red"
        assert.falsy(view:render("native"):find("%f[%a]" .. other))
        assert.truthy(view:render("native"):find(row.name .. " secret"))
        assert.equal(row.name == "red" and 100 or 1, heaps.row(view:classes(), "Shared").count)
      end
    end
    assert.same({ bytes = snapshot:info().bytes, count = snapshot:info().objects }, sums)
    assert.equal(4000000, heaps.row(snapshot:owners(), "red").external)
  end)

  it("keep their objects' sites in a filtered snapshot", function()
    local site = shell.evaluate('require("lalloc").start() ' .. MODS .. [[
      return lheap.snapshot():filter({ owner = "red" }):objects({ class = "Shared" })[1].site]])
    assert.same({ "mods/red/init.lua", 3 }, { site.source, site.line })
  end)

  it("keep no environment alive", function()
    local watch = setmetatable({ {} }, { __mode = "v" })
    lprof.owner("gone", { env = watch[1] or {} })
    collectgarbage()
    assert.is_nil(watch[1])
  end)
end)

describe("external memory", function()
  it("is shown apart from Lua's bytes, and ranks a leak", function()
    local result = shell.evaluate([[
      local lheap, native = require "lheap", require "native"
      local Texture = { __name = "Texture" }
      TEXTURES, NOTES = {}, {}
      local before = lheap.snapshot()
      for index = 1, 1000 do NOTES[index] = {} end
      for index = 1, 4 do
        TEXTURES[index] = native.userdata(8, Texture)
        lheap.external(TEXTURES[index], 4e6)
      end
      lheap.external(TEXTURES[1], 0)
      TEXTURES[4] = nil
      local after = lheap.snapshot()
      return { after:info(), after:objects({ class = "Texture" })[1], after:leaks(before)[1], after:render("text", { base = before }) }
    ]])
    local info, texture, leak, text = table.unpack(result)
    assert.same({ info.gc_bytes, 8000000 }, { info.bytes, info.external_bytes })
    assert.same(
      { version.bytes_in("require('native').userdata(8, nil)"), 4000000 },
      { texture.bytes, texture.external }
    )
    assert.same({ "TEXTURES[*]", 3, 8000000 }, { leak.path, leak.count, leak.external })
    assert.matches("B and %+8.00 MB outside Lua, 3 Texture", text)
    assert.matches("Class\n[^\n]*%+3  Texture, and %+8.00 MB outside Lua\n", text)
  end)
end)

describe("recording:last_frame", function()
  it("gives the row that the profile has for that frame, and its heaviest functions", function()
    local alloc, cpu = version.scoped(lalloc.start()), version.scoped(lprof.start({ native = true }))
    assert.is_nil(alloc:last_frame())
    lprof.frame()
    make_tables(5000)
    burn(0.05)
    lprof.frame()
    make_tables(70)
    local frames = { [alloc] = alloc:last_frame(), [cpu] = cpu:last_frame() }
    for recording, frame in pairs(frames) do
      local row, sum = by_index(recording:stop())[2], 0
      for _, field in ipairs({ "index", "duration", "gc_time", "allocated", "totals" }) do
        assert.same(row[field], frame[field], field)
      end
      for _, each in ipairs(frame.functions) do
        sum = sum + each.self
      end
      assert.near(1, sum / (frame.totals.time or frame.totals.bytes), 1e-9)
      assert.is_nil(recording:last_frame())
    end
    local profile = alloc:stop():filter({ frame = 2 })
    assert.same(profile:functions()[1], frames[alloc].functions[1])
  end)

  it("gives that frame's zones, longest first, as the profile keeps them", function()
    local recording = version.scoped(lprof.start())
    lprof.zone("earlier"):close()
    lprof.frame()
    for index = 1, 40 do
      for _ = 1, index do
        lprof.zone("zone " .. index, make_tables, index * 7 % 40)
      end
    end
    lprof.frame()
    local zones, kept = recording:last_frame().zones, {}
    for _, row in ipairs(recording:stop():filter({ frame = 2 }):zones()) do
      kept[row.name] = row
    end
    assert.equal(40, #zones)
    for index, row in ipairs(zones) do
      assert.equal("zone " .. row.count, row.name)
      assert.same(kept[row.name], row)
      assert.is_true(index == 1 or zones[index - 1].total >= row.total)
    end
  end)

  it("still has it after a rotate", function()
    local recording = version.scoped(lalloc.start())
    make_tables(100)
    lprof.frame()
    recording:rotate()
    assert.equal("make_tables", recording:last_frame().functions[1].name)
    lprof.frame()
    recording:peek()
    assert.equal(1, recording:stop():info().frames)
  end)

  it("fills a table again without making garbage, however the number of rows changes", function()
    local allocate = assert(load("local _ = {}", "@" .. ("long/"):rep(10) .. "path.lua"))
    local recording, frame, garbage, rows = version.scoped(lalloc.start()), {}, {}, {}
    collectgarbage("stop")
    for index = 1, 4 do
      lprof.frame()
      if index % 2 == 1 then
        allocate()
      end
      lprof.frame()
      local before = collectgarbage("count")
      frame = recording:last_frame(frame)
      garbage[index], rows[index] = collectgarbage("count") - before, #frame.functions
    end
    collectgarbage("restart")
    assert.same({ 0, 0 }, { garbage[3], garbage[4] })
    assert.is_true(rows[3] > 1 and rows[4] == 0)
    assert.error_matches(function()
      recording:last_frame(1)
    end, "table expected")
  end)
end)
