local dkjson = require "dkjson"
local lalloc = require "lalloc"
local lprof = require "lprof"
local profiles = require "spec.support.profiles"
local readers = require "spec.support.readers"
local sections = require "spec.support.sections"
local shell = require "spec.support.shell"
local targets = require "spec.support.targets"
local version = require "spec.support.version"

local TABLE_BYTES = version.TABLE_BYTES
local PEAK_SECTION, CALLERS_SECTION = 4, 6
local FIXTURE, OLD_FIXTURE = "spec/fixtures/v2-peak.lprof", "spec/fixtures/v2-alloc.lprof"
local AT_PEAK = { metric = "peak_bytes" }

local function slots(count)
  local list = {}
  for index = 1, count do
    list[index] = false
  end
  return list
end

-- Nothing but `import` and `churn` allocates, and only `drop` frees.
local rows = slots(20000)

local function import(count)
  for index = 1, count do
    rows[index] = {}
  end
end

local function churn(count)
  for index = 1, count do
    rows[index] = {}
  end
end

local function drop()
  for index = 1, #rows do
    rows[index] = false
  end
  collectgarbage()
end

local function import_and_churn(imported, churned)
  import(imported)
  drop()
  for _ = 1, churned > 0 and 3 or 0 do
    churn(churned)
    drop()
  end
end

local function record(...)
  return (assert(lalloc.run(import_and_churn, ...)))
end

local function peak_of(profile, name)
  return (profiles.row(profile, name, "peak_bytes") or { self = 0 }).self
end

local function load_file(file)
  return lprof.load(shell.write(shell.path(".lprof"), file))
end

local function highest(sizes, key)
  local found = sizes[1]
  for _, size in ipairs(sizes) do
    found = size[key] > found[key] and size or found
  end
  return found
end

describe("the peak", function()
  -- Finalizers of earlier specs' garbage must not allocate in a recording.
  before_each(function()
    collectgarbage()
  end)

  it("is what was live at the high-water mark, and not what allocated most", function()
    local profile = record(10000, 5000)
    assert.equal("churn", profile:functions()[1].name)
    assert.same({ 10000 * TABLE_BYTES, 0 }, { peak_of(profile, "import"), peak_of(profile, "churn") })
    assert.same({ name = "table", self = 10000 * TABLE_BYTES }, profile:types(AT_PEAK)[1])
    assert.equal(debug.getinfo(import).linedefined + 2, profile:lines(AT_PEAK)[1].line)
    assert.equal(profile:info().totals.peak_bytes, profile:tree(AT_PEAK).total)
    assert.equal(profile:info().totals.peak_bytes, profile:owners(AT_PEAK)[1].self)
    assert.matches("\nPeak: %d+ kB live after %S+ %a+, %S+%% of it from import at %S+:%d+\n", profile:render("text"))
  end)

  it("lies as far above the end as the host's allocator says, to the byte", function()
    local results = shell.evaluate(
      [[
      local lalloc, version, results = require "lalloc", require "spec.support.version", {}
      -- No older block may be freed after the peak. So this has a new stack, and garbage goes first.
      local function measure(recording)
        local kept = {}
        for _ = 1, 20 do collectgarbage() end
        host.peak()
        for round = 1, 3000 do
          local list = {}
          for index = 1, round % 70 do list[index] = function() return index end end
          kept[round % 200] = { list, ("x"):rep(100 + round * 7919 % 30000) }
        end
        kept = nil
        collectgarbage()
        collectgarbage("stop")
        local peak, _, _, live = host.peak(), host.counts()
        local totals = recording:stop():info().totals
        collectgarbage("restart")
        return { peak - live, totals.peak_bytes - totals.live_bytes }
      end
      for index, mode in ipairs(version.COLLECTOR_MODES) do
        version.set_collector(mode)
        local recording = lalloc.start()
        results[index] = coroutine.wrap(measure)(recording)
      end
      return results
    ]],
      { shell.HOSTS .. "/faulty" }
    )
    assert.equal(#version.COLLECTOR_MODES, #results)
    for _, result in ipairs(results) do
      assert.equal(result[1], result[2])
      assert.is_true(result[1] > 2e6)
    end
  end)

  it("is shared out as in a model that copies its counts at every new peak", function()
    local cases = shell.evaluate([[
      local lalloc, cases = require "lalloc", {}
      local makers, lists = {}, {}
      for site = 1, 4 do
        makers[site], lists[site] = load("local list, at = ... list[at] = {}", "=" .. site), {}
        for at = 1, 3000 do lists[site][at] = false end
      end
      for seed = 1, 25 do
        math.randomseed(seed)
        local live, at_peak, most = { 0, 0, 0, 0 }, { 0, 0, 0, 0 }, 0
        local recording = lalloc.start()
        for _ = 1, 30 do
          local site = math.random(4)
          local goal = math.max(0, live[site] + math.random(-60, 70))
          for at = goal + 1, live[site] do lists[site][at] = false end
          if goal < live[site] then collectgarbage() end
          for at = live[site] + 1, goal do makers[site](lists[site], at) end
          live[site] = goal
          if live[1] + live[2] + live[3] + live[4] > most then
            most = live[1] + live[2] + live[3] + live[4]
            for each = 1, 4 do at_peak[each] = live[each] end
          end
        end
        local profile, found = recording:stop(), { 0, 0, 0, 0 }
        for _, row in ipairs(profile:functions({ metric = "peak_bytes" })) do
          if tonumber(row.source) then found[tonumber(row.source)] = row.self end
        end
        for site = 1, 4 do
          for at = 1, live[site] do lists[site][at] = false end
        end
        cases[seed] = { at_peak, found }
      end
      return cases
    ]])
    assert.equal(25, #cases)
    for _, case in ipairs(cases) do
      for site, count in ipairs(case[1]) do
        assert.equal(count * TABLE_BYTES, case[2][site])
      end
    end
  end)

  it("is estimated when sampling", function()
    -- With over 4,000 samples, a tenth is more than six standard deviations.
    local profile = assert(lalloc.run({ sample_bytes = 200 }, import_and_churn, 20000, 10000))
    assert.near(1, peak_of(profile, "import") / (20000 * TABLE_BYTES), 0.1)
    assert.equal(0, peak_of(profile, "churn"))
    assert.equal(profile:info().totals.peak_bytes, highest(profile:heap_sizes(), "live_bytes").live_bytes)
  end)

  it("goes on after a peek, and starts again after a rotation", function()
    local recording = version.scoped(lalloc.start())
    import_and_churn(2000, 0)
    local first = recording:peek()
    import_and_churn(0, 1000)
    local second = recording:peek()
    import_and_churn(0, 3000)
    local third = recording:rotate()
    import_and_churn(500, 0)
    local fourth = recording:stop()
    local found = {}
    for index, profile in ipairs({ first, second, third, fourth }) do
      found[index] = { peak_of(profile, "import") // TABLE_BYTES, peak_of(profile, "churn") // TABLE_BYTES }
    end
    assert.same({ { 2000, 0 }, { 2000, 0 }, { 0, 3000 }, { 500, 0 } }, found)
    assert.same({ 0, 0 }, { fourth:heap_sizes()[1].at, fourth:heap_sizes()[1].live_bytes })
    assert.equal(fourth:info().totals.peak_bytes, highest(fourth:heap_sizes(), "live_bytes").live_bytes)
  end)

  it("is whole even if only slow frames are kept, and unknown for one frame", function()
    local function play()
      import_and_churn(1000, 0)
      lprof.frame()
    end
    local profile = assert(lalloc.run({ slow_frames = 3600 }, play))
    assert.same({ 0, 1000 * TABLE_BYTES }, { profile:info().totals.bytes, peak_of(profile, "import") })
    assert.matches('"selfSize":' .. 1000 * TABLE_BYTES, profile:render("heapprofile", AT_PEAK))
    assert.is_nil(assert(lalloc.run(play)):filter({ frame = 1 }):info().totals.peak_bytes)
  end)

  it("is the higher one in a merge, and the difference in a diff", function()
    local low, high = record(1000, 0), record(0, 3000)
    for _, sum in ipairs({ low:merge(high), high:merge(low) }) do
      assert.same({ 0, 3000 * TABLE_BYTES }, { peak_of(sum, "import"), peak_of(sum, "churn") })
      assert.same({}, sum:heap_sizes())
    end
    for _, edited in ipairs({ false, true }) do
      local diff = assert(load_file(high:diff(low, { edited = edited }):render("native")))
      assert.same({ -1000 * TABLE_BYTES, 3000 * TABLE_BYTES }, { peak_of(diff, "import"), peak_of(diff, "churn") })
      assert.matches("\nPeak: [%d.]+ kB %-> [%d.]+ kB, %+[%d.]+ kB %(%+[%d.]+%%%)\n", diff:render("text"))
    end
  end)

  it("is each state's own in a run of several, which the report says", function()
    local making = "local function make(n) local t = {} for i = 1, n do t[i] = {} end end make(%d) collectgarbage() "
    local function exec(source)
      return (
        targets.result_of("exec", "-m", "alloc", "--metric", "peak_bytes", "--", targets.SHARED, shell.script(source))
      )
    end
    local both = exec(making:format(4096) .. ("host.run(%q)"):format(making:format(8192)))
    local tables = {}
    for index, row in ipairs(both:labels({ key = "state", metric = "peak_bytes" })) do
      tables[index] = both:filter({ label = { state = row.name } }):types(AT_PEAK)[1].self // TABLE_BYTES
    end
    assert.near(8192, tables[1], 100)
    assert.near(4096, tables[2], 100)
    assert.matches("\nEach state's peak, added up: ", both:render("text"))
    assert.same({}, both:heap_sizes())
    local alone = exec(making:format(4096))
    assert.equal(alone:info().totals.peak_bytes, highest(alone:heap_sizes(), "live_bytes").live_bytes)
  end)

  it("is exported on request, and otherwise leaves pprof's types as they were", function()
    local profile, path = record(1000, 500), shell.path(".pb.gz")
    assert.matches(";import %b() " .. 1000 * TABLE_BYTES .. "\n", profile:render("folded", AT_PEAK))
    assert(profile:save(path, nil, AT_PEAK))
    assert.equal(1000 * TABLE_BYTES, readers.pprof_top(path, "-unit=byte").import[1])
    assert(profile:save(path))
    assert.matches("\nalloc_objects/count %S+ inuse_objects/count inuse_space/bytes\n", readers.pprof("-raw", path))
  end)

  it("gates a build", function()
    local function gate(base, new)
      return shell.run({ shell.LPROF, "diff", base, new, "--metric", "peak_bytes", "--fail-over", "10%" })
    end
    local paths = {}
    for index, profile in ipairs({ record(10000, 0), record(10000, 9000), record(15000, 0) }) do
      paths[index] = shell.path(".lprof")
      assert(profile:save(paths[index]))
    end
    assert.same({ 0, 1 }, { gate(paths[1], paths[2]).status, gate(paths[1], paths[3]).status })
    local unjudged = gate(OLD_FIXTURE, paths[1])
    assert.equal(2, unjudged.status)
    assert.matches("no peak_bytes", unjudged.err)
  end)

  it("is said to be missing from an older file, and from what is made of one", function()
    local old = assert(lprof.load(OLD_FIXTURE))
    for _, profile in ipairs({ old, record(10, 0):merge(old), old:merge(record(10, 0)), record(10, 0):diff(old) }) do
      assert.is_nil(profile:info().totals.peak_bytes)
      assert.same({}, profile:heap_sizes())
      assert.matches("\nPeak: not recorded\n", profile:render("text"))
      assert.is_nil(sections.of(profile:render("native"))[PEAK_SECTION])
      for _, query in ipairs({ "functions", "lines", "types", "owners", "labels", "tree" }) do
        assert.matches("no peak_bytes.*older", select(2, pcall(profile[query], profile, AT_PEAK)))
      end
      assert.matches("no peak_bytes", select(2, pcall(profile.render, profile, "html", AT_PEAK)))
    end
  end)
end)

describe("the heap's sizes", function()
  for mode, sample_bytes in pairs({ exact = 0, sampled = 1024 }) do
    it("follow Lua's count in " .. mode .. " mode, and keep their extremes when they are thinned", function()
      local run = shell.evaluate(([[
        local function count() return collectgarbage("count") * 1024 end
        local older, middling, piece, run = ("o"):rep(3e6), ("m"):rep(2e5), ("p"):rep(2e4), {}
        -- In Lua 5.5 the results of string.rep lie outside its count.
        older, middling = older .. "o", middling .. "m"
        local function churn()
          for _ = 1, 150 do
            for _ = 1, 10 do local _ = piece .. "x" end
            collectgarbage()
          end
        end
        local function spike(text) local _ = text .. text return count() end
        collectgarbage()
        local recording = require("lalloc").start({ sample_bytes = %d })
        run.first = count()
        churn()
        run.highest = spike(middling)
        collectgarbage()
        churn()
        older, middling = nil, nil
        collectgarbage()
        run.lowest = count()
        local _ = piece .. "x"
        local kept = piece .. piece .. piece .. piece .. piece .. piece .. piece .. piece .. piece .. piece
        churn()
        run.before = recording:peek():info().duration
        do local _ = kept .. kept .. kept .. kept end
        run.after = recording:peek():info().duration
        collectgarbage()
        churn()
        run.last = count()
        local profile = recording:stop()
        run.sizes, run.info = profile:heap_sizes(), profile:info()
        return run
      ]]):format(sample_bytes))
      local sizes, lowest = run.sizes, math.huge
      assert.is_true(#sizes <= 2048)
      assert.same({ 0, run.info.duration }, { sizes[1].at, sizes[#sizes].at })
      for index = 2, #sizes do
        assert(sizes[index].at >= sizes[index - 1].at)
        lowest = math.min(lowest, sizes[index].bytes)
      end
      assert.near(run.first, sizes[1].bytes, 5000)
      assert.near(run.last, sizes[#sizes].bytes, 5000)
      assert.near(run.highest, highest(sizes, "bytes").bytes, 5000)
      assert.near(run.lowest, lowest, 30000)
      local peak = highest(sizes, "live_bytes")
      assert.equal(run.info.totals.peak_bytes, peak.live_bytes)
      assert.near(1e6, peak.live_bytes, 60000)
      assert.is_true(run.before < peak.at and peak.at < run.after)
    end)
  end

  it("include a buffer that Lua does not count", function()
    local run = shell.evaluate([[
      collectgarbage()
      local before = collectgarbage("count") * 1024
      return { before = before, sizes = require("lalloc").run(string.rep, "x", 1e6):heap_sizes() }
    ]])
    local peak = highest(run.sizes, "live_bytes")
    assert.near(version.IS_55 and 1e6 or 2e6, peak.live_bytes, 5000)
    assert.near(run.before + peak.live_bytes, peak.bytes, 50000)
  end)

  it("are in JSON and in the native file, and a profile of time has none", function()
    local profile = record(3000, 1000)
    local loaded = assert(load_file(profile:render("native")))
    assert.equal(profile:render("json", AT_PEAK), loaded:render("json", AT_PEAK))
    assert.equal(profile:render("native"), loaded:render("native"))
    assert.same(profile:heap_sizes(), dkjson.decode(profile:render("json")).heap_sizes)
    assert.same({}, assert(lprof.load("spec/fixtures/v2-cpu.lprof")):heap_sizes())
  end)
end)

describe("a file with a peak", function()
  local file = shell.read(FIXTURE)
  local found = sections.of(file)

  -- On Lua 5.4, two lines had a library make 30 and 10 tables of 56 bytes, which were then freed.
  it("keeps opening", function()
    local profile = assert(lprof.load(FIXTURE))
    assert.same(
      { 40 * 56, 0 },
      { peak_of(profile, "library"), (profiles.row(profile, "library", "live_bytes") or { self = 0 }).self }
    )
    assert.equal(19, #profile:heap_sizes())
    assert.equal(file, profile:render("native"))
    local by_line = {}
    for _, part in ipairs(sections.list(found[CALLERS_SECTION], 6)) do
      by_line[part[2]] = part[4] // 2
    end
    assert.same({ 30, 10 }, { by_line[2], by_line[3] })
  end)

  it("has the same other amounts for a reader that skips the new sections", function()
    local profile, plain = assert(lprof.load(FIXTURE)), assert(load_file(sections.replace(file)))
    assert.equal(plain:render("pprof"), profile:render("pprof"))
    assert.equal(plain:render("heapprofile"), profile:render("heapprofile"))
  end)

  it("is refused if its peak is out of place, or does not fit its cells or its duration", function()
    local peak, callers, uints = found[PEAK_SECTION], found[CALLERS_SECTION], sections.uints
    local cells = #sections.cells(found[1])
    local none = uints(0, cells) .. ("\0"):rep(cells)
    assert(load_file(sections.replace(file, PEAK_SECTION, none .. uints(1, 0, 0, 0))))
    for _, damaged in ipairs({
      sections.replace(file, PEAK_SECTION, peak),
      sections.replace(file, PEAK_SECTION, none .. "\0", CALLERS_SECTION, callers),
      sections.replace(file, CALLERS_SECTION, callers, PEAK_SECTION, peak, PEAK_SECTION, peak),
      sections.replace(file, PEAK_SECTION, uints(0, cells) .. ("\1"):rep(cells) .. "\0"),
      sections.replace(file, PEAK_SECTION, none .. uints(1, 1 << 40, 0, 0)),
      sections.replace(file, PEAK_SECTION, none .. uints(1, 0, 1 << 62, 0)),
      sections.replace(file, PEAK_SECTION, none .. uints(2049) .. ("\0"):rep(3 * 2049)),
      sections.replace(shell.read("spec/fixtures/v2-cpu.lprof"), PEAK_SECTION, peak),
    }) do
      assert.matches("damaged", (select(2, load_file(damaged))))
    end
  end)

  it("is refused or can be shown, whichever byte of its new sections is changed", function()
    local path, refused = shell.path(".lprof"), 0
    for _, tag in ipairs({ PEAK_SECTION, CALLERS_SECTION }) do
      for at = 1, #found[tag] do
        local changed = { [PEAK_SECTION] = found[PEAK_SECTION], [CALLERS_SECTION] = found[CALLERS_SECTION] }
        changed[tag] = found[tag]:sub(1, at - 1)
          .. string.char(found[tag]:byte(at) ~ 1 << at % 8)
          .. found[tag]:sub(at + 1)
        local profile = lprof.load(
          shell.write(
            path,
            sections.replace(file, CALLERS_SECTION, changed[CALLERS_SECTION], PEAK_SECTION, changed[PEAK_SECTION])
          )
        )
        for _, format in ipairs(profile and { "text", "json", "pprof", "heapprofile", "native" } or {}) do
          assert(profile:render(format, AT_PEAK))
        end
        refused = refused + (profile and 0 or 1)
      end
    end
    assert.is_true(refused > 20)
  end)
end)
