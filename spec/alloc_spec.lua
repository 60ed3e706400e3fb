local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"
local native = require "native"
local heaps = require "spec.support.heaps"
local profiles = require "spec.support.profiles"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local FAULTY = { shell.HOSTS .. "/faulty" }
local WORK = "local lalloc, work = require 'lalloc', require 'spec.support.allocating' "

local function make_tables(count, into)
  for index = 1, count do
    into[index % #into + 1] = {}
  end
end

local function types_of(work, ...)
  local counts = {}
  for _, row in ipairs(lalloc.run(work, ...):types({ metric = "count" })) do
    counts[row.name] = row.self
  end
  return counts
end

describe("exact totals", function()
  it("equal the host allocator's own, to the byte", function()
    local result = shell.evaluate(WORK .. [[
      local counts, result, version = host.counts, {}, require "spec.support.version"
      for _, mode in ipairs(version.COLLECTOR_MODES) do
        version.set_collector(mode)
        local recording = lalloc.start()
        local bytes, blocks = counts()
        work()
        local bytes_after, blocks_after = counts()
        local info = recording:stop():info()
        result[mode] = { { bytes_after - bytes, blocks_after - blocks, 0 }, { info.totals.bytes, info.totals.count, info.dropped } }
      end
      return result
    ]], FAULTY)
    for _, mode in ipairs(version.COLLECTOR_MODES) do
      assert.same(result[mode][1], result[mode][2])
      assert.is_true(result[mode][1][2] > 10000)
    end
  end)

  it("are 0 for a function that allocates nothing", function()
    assert.same(
      { bytes = 0, count = 0, live_bytes = 0, live_count = 0, peak_bytes = 0 },
      shell.evaluate([[
      local function inner(x) return math.abs(x) + 1 end
      collectgarbage()
      return require("lalloc").run(function() for i = 1, 100 do inner(inner(i)) end end):info().totals
    ]])
    )
  end)

  it("count as live what has not been freed, and ignore older blocks", function()
    local kept, older = { 1, 2, 3, 4, 5, 6, 7 }, { {}, {}, ("old"):rep(99) }
    local profile = lalloc.run(function()
      make_tables(1000, kept)
      older[1], older[2], older[3] = false, false, false
      collectgarbage()
    end)
    for metric, expected in pairs({
      bytes = 1000 * version.TABLE_BYTES,
      count = 1000,
      live_bytes = 7 * version.TABLE_BYTES,
      live_count = 7,
    }) do
      assert.equal(expected, profiles.row(profile, "make_tables", metric).self)
    end
  end)

  it("leave out the profiler's own work, while all three modules run", function()
    local cpu = version.scoped(require("spec.support.books").start_unaudited({ interval = 0.0001 }))
    local kept = { 1 }
    local profile = lalloc.run(function()
      lheap.snapshot():classes()
      cpu:peek():tree()
      lalloc.start():stop():functions()
      make_tables(200000, kept)
    end)
    assert.same({ 200000, 200000 }, { profile:info().totals.count, profiles.row(profile, "make_tables", "count").self })
    assert.truthy(profiles.row(cpu:stop(), "make_tables"))
  end)

  it("start from empty after rotate", function()
    local kept = { 1 }
    local recording = version.scoped(lalloc.start())
    make_tables(10, kept)
    local first = recording:rotate()
    make_tables(3, kept)
    local second = recording:stop()
    assert.same({ 10, 3 }, { first:info().totals.count, second:info().totals.count })
  end)
end)

describe("an allocation's type", function()
  it("tells new tables from their slots and their growth", function()
    local array, hash = {}, {}
    local counts = types_of(function()
      for index = 1, 1024 do
        array[index], hash[-index] = true, true
      end
      for index = 1, 10 do
        local _, _, _ = { index, x = 1 }, { math.abs(index) }, table.pack(1, 2, 3, 4)
      end
    end)
    counts.stack = nil -- a collection may have trimmed the spare call frames
    assert.same({ table = 30, ["table slots"] = 50, ["array growth"] = 11, ["hash growth"] = 11 }, counts)
  end)

  it("is Lua's own for other objects", function()
    local counts = types_of(function()
      for index = 1, 10 do
        coroutine.create(function()
          return index
        end)
        native.userdata(index, nil)
      end
    end)
    assert.same({ thread = 10, stack = 10, ["function"] = 10, upvalue = 10, userdata = 10 }, counts)
    types_of(string.rep, "x", 50000) -- the first buffer makes their metatable
    assert.same({ string = 1, userdata = 1, buffer = 1 }, types_of(string.rep, "x", 50000))
    assert.is_true(types_of(load, "local a = 1 return function() return a + 1.5 end").proto > 10)
  end)
end)

describe("an allocation's line", function()
  -- Each line of the corpus ends with what it allocates, as found by Lua's own count.
  local CHECK = [[
    local lalloc = require "lalloc"
    local work = assert(loadfile("spec/support/corpus.lua"))()
    collectgarbage("stop")
    work()
    local expected, line, before = {}, 0, 0
    for index = 0, 200 do expected[index] = 0 end
    local function hook(_, next_line)
      expected[line] = expected[line] + select(2, host.counts()) - before
      line, before = next_line, select(2, host.counts())
    end
    debug.sethook(hook, "l") work() debug.sethook()
    for index = 0, 200 do expected[index] = 0 end
    line = 0
    debug.sethook(hook, "l") work() debug.sethook()
    %s
    local rounds, all, missing = %d, 0, 0
    local found = {}
    for _, row in ipairs(lalloc.run({ sample_bytes = %d }, function() for _ = 1, rounds do work() end end):lines({ metric = "count" })) do
      found[row.line] = (found[row.line] or 0) + (row.source:find("corpus") and row.self or 0)
    end
    for index = 1, 200 do
      all = all + expected[index] * rounds
      missing = missing + math.max(0, expected[index] * rounds - (found[index] or 0))
    end
    return { all = all, right = 1 - missing / all }
  ]]

  it("is right for at least 99% of a varied corpus", function()
    local result = shell.evaluate(CHECK:format("", 1, 0), FAULTY)
    assert.is_true(result.all > 5000)
    assert.is_true(result.right >= 0.99, result.right)
  end)

  it("is as right when sampled, under a wrapper of the host's", function()
    local result = shell.evaluate(CHECK:format("lalloc.start() host.wrap(true)", 1, 1), FAULTY)
    assert.is_true(result.right >= 0.99, result.right)
  end)
end)

describe("an allocation's stack", function()
  local function stacks(...)
    return profiles.stacks(lalloc.run(...), { metric = "count" })
  end

  local function ending(found, suffix)
    for stack, count in pairs(found) do
      if stack:sub(-#suffix) == suffix then
        return count, stack
      end
    end
  end

  it("shows the chain of resumers, also through C that hides them", function()
    local kept = { 1 }
    local function body()
      while true do
        make_tables(5, kept)
        coroutine.yield()
      end
    end
    local threads = { { coroutine.create(body) }, { coroutine.create(body) } }
    local function by_c()
      for turn = 1, 10 do
        native.resume_first(threads[turn % 2 + 1])
      end
    end
    local function by_lua()
      coroutine.resume(threads[1][1])
    end
    local found = stacks(function()
      coroutine.wrap(by_c)()
      by_lua()
    end)
    assert.equal(50, (ending(found, "(coroutine.wrap);by_c;native.resume_first;body;make_tables")))
    assert.equal(5, (ending(found, "by_lua;coroutine.resume;body;make_tables")))
  end)

  it("is read while a resumer's stack moves", function()
    local profile = lalloc.run(function()
      for count = 1, 300 do
        coroutine.wrap(function()
          coroutine.wrap(coroutine.resume)(coroutine.running(), table.unpack({}, 1, count))
          local parent = coroutine.running()
          coroutine.wrap(function()
            coroutine.resume(parent, table.unpack({}, 1, 4 * count))
          end)()
        end)()
      end
    end)
    assert.equal(0, profile:info().dropped)
  end)

  it("keeps its innermost and outermost frames", function()
    local function descend(levels)
      local _ = levels > 0 and descend(levels - 1) or levels == 0 and make_tables(3, { 1 })
    end
    local function import()
      descend(150)
    end
    local function export()
      for _ = 1, 2 do
        descend(150)
      end
    end
    local profile = lalloc.run({ depth = 64 }, function()
      import()
      export()
    end)
    local tables = {}
    for stack, count in pairs(profiles.stacks(profile, { metric = "count" })) do
      local caller = stack:match("(%a+port);.*;%(truncated%);" .. ("descend;"):rep(63) .. "make_tables$")
      tables[caller or "other"] = count
    end
    assert.same({ 3, 6 }, { tables.import, tables.export })
  end)

  it("never takes the name of a collected function at the same address", function()
    local profile = lalloc.run(function()
      for index = 1, 50 do
        load("local _ = {}", "=chunk " .. index)()
        collectgarbage()
      end
    end)
    local chunks = 0
    for _, row in ipairs(profile:lines({ metric = "count" })) do
      chunks = chunks + (row.source:find("^chunk") and row.self == 1 and 1 or 0)
    end
    assert.equal(50, chunks)
  end)
end)

describe("sampling", function()
  it("estimates every metric within 5%, for small and large blocks alike", function()
    local kept = {}
    local function small()
      for index = 1, 600000 do
        kept[index] = index % 2 == 0 and {} or not {}
      end
    end
    local function large()
      for index = 1, 20000 do
        kept[index * 2 - 1] = native.userdata(2000, nil)
      end
    end
    small()
    local sampled = version.scoped(lalloc.start({ sample_bytes = 1500 }))
    local exact = lalloc.run(function()
      small()
      large()
      collectgarbage()
    end)
    local estimate = sampled:stop()
    for _, metric in ipairs({ "bytes", "count", "live_bytes", "live_count" }) do
      for _, name in ipairs({ "small", "large" }) do
        assert.near(1, profiles.row(estimate, name, metric).total / profiles.row(exact, name, metric).total, 0.05)
      end
    end
    assert.is_true(estimate:info().samples < exact:info().samples / 10)
  end)
end)

describe("the host's allocator", function()
  it("keeps its ud, and comes back whatever the order of stopping", function()
    assert.same(
      { { false, true }, { true, true }, 3 },
      shell.evaluate(
        [[
      local lalloc, lheap = require "lalloc", require "lheap"
      local first, second = lalloc.start(), lalloc.start({ sample_bytes = 64 })
      lheap.track()
      local third = lalloc.start()
      local during = { host.allocator() }
      second:stop() first:stop() lheap.track(false)
      local count = third:rotate() and {} and {} and {} and third:stop():info().totals.count
      return { during, { host.allocator() }, count }
    ]],
        FAULTY
      )
    )
  end)

  for order, source in pairs({
    above = "local recording = lalloc.start() host.wrap(true) work() recording:stop() work() host.wrap(false)",
    below = "host.wrap(true) local recording = lalloc.start() work() recording:stop() work() host.wrap(false)",
    ["above, until the state closes"] = "lalloc.start() host.wrap(true) work() work()",
  }) do
    it("may have a wrapper " .. order, function()
      assert.same({ true }, shell.evaluate(WORK .. source .. " return { work() == work() }", FAULTY))
    end)
  end

  it("may refuse a table's part above lalloc, which then charges the next one to its own line", function()
    local result = shell.evaluate(
      [[
      local make, grow = load("return { a = 1 }", "=make"), load("(...).key = 1", "=grow")
      local function deep(depth) return (depth == 0 and make() or deep(depth - 1)) end
      local victims, charged, refusals = {}, 0, 0
      for depth = 0, 50 do victims[depth] = {} end
      collectgarbage("stop")
      deep(1)
      local before = collectgarbage("count")
      grow(victims[0])
      local part = math.tointeger((collectgarbage("count") - before) * 1024)
      local recording = require("lalloc").start()
      host.wrap(true)
      for depth = 1, 50 do
        pcall(deep, depth)
        host.refuse(part)
        refusals = refusals + (pcall(deep, depth) and 0 or 1)
        host.refuse(0)
        grow(victims[depth])
      end
      for _, row in ipairs(recording:stop():lines({ metric = "count" })) do
        charged = charged + (row.source == "grow" and row.line == 1 and row.self or 0)
      end
      return { refusals = refusals, charged = charged }
    ]],
      FAULTY
    )
    assert.same({ refusals = 50, charged = 50 }, result)
  end)

  it("may come and go above any number of recordings", function()
    assert.same(
      { true, true },
      shell.evaluate(
        [[
      for _ = 1, 1100 do
        local recording = assert(require("lalloc").start())
        host.wrap(true) recording:stop() host.wrap(false)
      end
      require("lalloc").start():stop()
      return { host.allocator() }
    ]],
        FAULTY
      )
    )
  end)

  it("goes to a second state that is made with the first one's", function()
    assert.same(
      { true, 0 },
      shell.evaluate(
        [[
      require("lheap").track()
      local profile, has_hosts_own = require("lalloc").run(host.run_second_state)
      return { has_hosts_own, profile:info().totals.bytes }
    ]],
        FAULTY
      )
    )
  end)

  it("keeps its limit", function()
    assert.same(
      { false, version.IS_53 and "not enough memory for buffer allocation" or "not enough memory" },
      shell.evaluate(
        [[
      require("lalloc").start()
      host.limit(3e6)
      return { pcall(string.rep, "x", 4e6) }
    ]],
        FAULTY
      )
    )
  end)

  for _, sample_bytes in ipairs({ 0, 256 }) do
    it("may fail every Nth time, and so may ours, with sample_bytes " .. sample_bytes, function()
      local result = shell.evaluate(WORK .. ([[
        local expected, changed, dropped, failures = work(), 0, 0, 0
        for _, whose in ipairs({ "lua", "own" }) do
          for _, period in ipairs(whose == "lua" and { 97, 1009 } or { 1, 2, 3, 7 }) do
            local recording = lalloc.start({ sample_bytes = %d })
            host.fail(whose, period, period)
            local done, outcome = pcall(work)
            failures = failures + host.fail(whose)
            -- Lua collects and tries again, but not for a buffer or while a stack moves.
            local refused = whose == "lua" and not done and outcome:find("memory")
            changed = changed + ((outcome == expected or refused) and 0 or 1)
            local profile = recording:stop()
            dropped = dropped + profile:info().dropped
            assert(profile:render("native"))
          end
        end
        return { changed = changed, dropped = dropped, failures = failures }
      ]]):format(sample_bytes), FAULTY)
      assert.equal(0, result.changed)
      assert.is_true(result.dropped > 0 and result.failures > 10)
    end)
  end

  it("serves a turbulent program unchanged, which closes while recording", function()
    local prelude =
      "require('lalloc').start({ depth = 8 }) require('lalloc').start({ sample_bytes = 5000, depth = 8 }) require('lprof').start()"
    local script = "spec/support/turbulence.lua"
    assert.equal(shell.output({ shell.LUA, script }), shell.output({ shell.LUA, "-e", prelude, script }))
  end)
end)

describe("a snapshot taken while recording", function()
  local before, after = shell.path(".lprof"), shell.path(".lprof")
  shell.lua(
    [[
    local chat = load([=[local Message = { __name = "Message" }
      BUS = { listeners = {} }
      return function(id)
        local payload = setmetatable({ id = id }, Message)
        table.insert(BUS.listeners, function() return payload end)
      end]=], "@chat.lua")
    local listen, lheap = chat(), require "lheap"
    for id = 1, 5 do listen(id) end
    lheap.dump((...))
    require("lalloc").start()
    for id = 1, 1000 do listen(id) end
    assert(lheap.dump(select(2, ...), { fork = true }):wait())
  ]],
    before,
    after
  )

  it("knows where new objects were made, and not old ones", function()
    local with_site = 0
    for _, row in ipairs(lheap.load(after):objects({ class = "Message" })) do
      with_site = with_site + (row.site and 1 or 0)
      assert.same(row.site and { name = "listen", source = "chat.lua", line = 4 }, row.site)
    end
    assert.equal(1000, with_site)
  end)

  it("names the line in the leak report", function()
    local line = "1,000 Message, held by BUS.listeners[*] -> upvalue payload, allocated at chat.lua:4\n"
    assert.matches(line, shell.output({ shell.LPROF, "leaks", before, after }), 1, true)
  end)

  local with_devtools = readers.have_devtools and it or pending
  with_devtools("gives DevTools its allocation traces", function()
    local snapshot, export = lheap.load(after), shell.path(".heaptimeline")
    assert(snapshot:save(export))
    local rows = snapshot:objects({ class = "Message" })
    local id = (rows[1].site and rows[1] or rows[#rows].site and rows[#rows] or rows[500]).id
    local theirs = readers.devtools("heap-summary", export, "--id", id)
    assert.equal("listen chat.lua:4", theirs.nodes[tostring(id)].allocatedAt[1])
    assert.equal(1000, heaps.row(theirs.allocations, 4, "line").liveCount)
  end)
end)

describe("an allocation profile", function()
  local kept = { 1, 2, 3 }
  local profile = lalloc.run({ title = "alloc" }, function()
    make_tables(1000, kept)
    collectgarbage()
  end)

  it("gives pprof the four usual sample types", function()
    local path = shell.path(".pb.gz")
    assert(profile:save(path))
    local size = version.TABLE_BYTES
    for index, expected in pairs({
      alloc_objects = 1000,
      alloc_space = 1000 * size,
      inuse_objects = 3,
      inuse_space = 3 * size,
    }) do
      local unit = index:find("space") and "-unit=B" or "-unit=minimum"
      assert.equal(expected, readers.pprof_top(path, "-sample_index=" .. index, unit).make_tables[1])
    end
  end)

  it("is a .heapprofile with the line", function()
    local path = shell.path(".heapprofile")
    assert(profile:save(path))
    local document, sizes = readers.strict_json(path), {}
    local pending = { document.head }
    for _, node in ipairs(pending) do
      sizes[node.id] = node.selfSize
      if node.callFrame.functionName == "make_tables" then
        assert.same(
          { 1000 * version.TABLE_BYTES, profile:lines()[1].line - 1 },
          { node.selfSize, node.callFrame.lineNumber }
        )
      end
      table.move(node.children, 1, #node.children, #pending + 1, pending)
    end
    assert.is_true(#document.samples > 0)
    for _, sample in ipairs(document.samples) do
      assert.equal(sizes[sample.nodeId], sample.size)
    end
  end)

  it("is saved whole, folded, and told from the other kinds", function()
    local path = shell.path(".lprof")
    assert(profile:save(path))
    assert.equal(profile:render("json"), lprof.load(path):render("json"))
    assert.matches(";make_tables %b() 3\n", profile:render("folded", { metric = "live_count" }))
    assert.error_matches(function()
      profile:render("cpuprofile")
    end, "cannot hold this data")
    assert.error_matches(function()
      profile:merge(lprof.run(type, 1))
    end, "different kinds")
  end)

  it("of the first version still opens whole", function()
    local json = lprof.load("spec/fixtures/v1-alloc.lprof"):render("json")
    assert.equal(shell.read("spec/fixtures/v1-alloc.json"), (json:gsub(',"warnings":%[%]', "")))
  end)

  it("comes from lprof run --mode alloc", function()
    local script =
      shell.script("local function litter()\n  for _ = 1, 10000 do local _ = {} end\nend\nlitter() print(...)")
    local result = shell.run({ shell.LPROF, "run", "--mode", "alloc", script, "x" })
    assert.same({ 0, "x\n" }, { result.status, result.out })
    assert.matches(version.TABLE_BYTES .. "0 kB +9%d.%d%% +litter +%S+:2\n", result.err)
    assert.matches(
      "estimated from",
      shell.run({ shell.LPROF, "run", "-m", "alloc", "--sample-bytes", "1k", script }).err
    )
  end)
end)
