-- lprof and lalloc, as release 0.1 documents them.

local checks = require "checks"
local lalloc = require "lalloc"
local lprof = require "lprof"

local between, contains, find, has = checks.between, checks.contains, checks.find, checks.has
local raises, same, scene, TABLE = checks.raises, checks.same, checks.scene, checks.TABLE_BYTES

local work = load(checks.WORK, "@work.lua")()
package.loaded.work = work

-- 300 tables that die on line 6, and 100 that live on from line 3.
local function record(options)
  local kept = checks.room(100)
  local recording = assert(lalloc.start(options))
  work.churn(300)
  work.fill(kept, 100)
  collectgarbage()
  return assert(recording:stop()), kept
end

local function tables_of(profile, name)
  local row = find(profile:functions({ metric = "count" }), name)
  return row and row.self or 0
end

scene("time", function()
  local profile = lprof.run({ title = "burning", interval = 0.002, timeline = true }, work.burn, 0.08)
  local info, row = profile:info(), profile:functions()[1]
  has({ kind = "cpu", clock = "cpu", title = "burning", interval = 0.002, dropped = 0, frames = 0 }, info)
  same({}, { info.diff, info.slow_frames, info.sample_bytes })
  assert(({ perf = true, tick = true, monotonic = true })[info.timer], info.timer)
  between(0.04, info.duration * 1.5, info.totals.time)
  between(0.99, 1.01, info.rate * info.totals.time / info.samples)
  same(info.samples, info.totals.samples)
  has({ name = "work.burn", source = "work.lua", line = 8, kind = "lua" }, row)
  between(info.totals.time / 2, row.total, row.self)
  between(info.samples / 2, info.samples, profile:functions({ metric = "samples" })[1].self)
  has({ name = "work.burn", source = "work.lua", line = 10 }, profile:lines({ metric = "time" })[1])

  local at, time = 0, 0
  for _, sample in ipairs(profile:timeline()) do
    between(at, info.duration, sample.at)
    at = sample.at
    time = time + (sample.line == 10 and sample.stack[1].name == "work.burn" and sample.time or 0)
  end
  between(row.self / 2, row.total + 1e-6, time)
  same({ info.samples, 1 }, { #profile:timeline(), #profile:timeline({ limit = 1 }) })
  checks.exports(profile, "native", "text", "html", "json", "pprof", "folded", "cpuprofile")
end)

scene("defaults", function()
  local profile = lprof.run(work.burn, 0.02)
  has({ title = "", clock = "cpu", interval = 0.001 }, profile:info())
  same({}, profile:timeline())
  has({ title = "", kind = "alloc", sample_bytes = 0 }, lalloc.start():stop():info())
end)

scene("the wall clock", function()
  local profile = lprof.run({ clock = "wall" }, os.execute, "sleep 0.1")
  has({ kind = "wall", clock = "wall" }, profile:info())
  has({ name = "os.execute", kind = "c" }, profile:functions()[1])
  between(0.05, profile:info().duration * 1.5, profile:functions()[1].self)
end)

scene("native frames", function()
  assert(find(lprof.run({ native = true }, work.parse, 0.08):functions(), "native", "kind"))
end)

scene("run", function()
  for _, module in ipairs({ lprof, lalloc }) do
    same({ "b", "c" }, { select(2, module.run(select, 2, "a", "b", "c")) })
    raises("passes through", module.run, {}, error, "passes through")
    local resume = coroutine.wrap(module.run)
    same("out", resume({ title = "yielding" }, coroutine.yield, "out"))
    local profile, result = resume("in")
    same({ "yielding", "in" }, { profile:info().title, result })
  end
end)

scene("allocations", function()
  local profile = record({ title = "tables" })
  has({ kind = "alloc", title = "tables", sample_bytes = 0, dropped = 0 }, profile:info())
  same({}, { profile:info().interval, profile:info().clock, profile:info().timer })
  local expected = {
    bytes = { 300 * TABLE, 100 * TABLE },
    count = { 300, 100 },
    live_bytes = { 0, 100 * TABLE },
    live_count = { 0, 100 },
  }
  for metric, amounts in pairs(expected) do
    local rows = profile:functions({ metric = metric })
    same(amounts, { (find(rows, "work.churn") or { self = 0 }).self, find(rows, "work.fill").self })
    between(amounts[1] + amounts[2], 1.1 * (amounts[1] + amounts[2]), profile:info().totals[metric])
    same(amounts[1] + amounts[2], find(profile:types({ metric = metric }), "table").self)
  end
  local churn =
    { name = "work.churn", source = "work.lua", line = 5, kind = "lua", self = 300 * TABLE, total = 300 * TABLE }
  has(churn, profile:functions()[1])
  has({ name = "work.churn", source = "work.lua", line = 6, self = 300 * TABLE }, profile:lines()[1])
  for _, query in ipairs({ "functions", "lines", "types", "owners" }) do
    same({ profile[query](profile)[1] }, profile[query](profile, { limit = 1 }))
  end
  checks.exports(profile, "native", "text", "html", "json", "pprof", "folded", "heapprofile")
end)

scene("types of blocks", function()
  local source = [[
    local upvalue, list = { 1, 2 }, {}
    for index = 1, 3000 do list[index], list["key" .. index] = true, true end
    return coroutine.create(function() return upvalue end), io.tmpfile(), ("x"):rep(100000)
  ]]
  local rows = lalloc
    .run(function()
      return load(source)()
    end)
    :types()
  local names =
    "table,string,function,upvalue,userdata,thread,table slots,array growth,hash growth,stack,proto,string table,buffer"
  for name in names:gmatch("[^,]+") do
    assert(find(rows, name), name)
  end
end)

scene("sampled allocations", function()
  local profile = lalloc.run({ sample_bytes = 1024 }, work.churn, 50000)
  has({ sample_bytes = 1024 }, profile:info())
  between(1000, 10000, profile:info().samples)
  between(40000, 60000, tables_of(profile, "work.churn"))
end)

scene("trees", function()
  local profile = lalloc.run(work.descend, 2)
  local node, names = profile:tree({ metric = "count", limit = 1 }), {}
  same(profile:info().totals.count, node.total)
  while node.children[1] do
    same(1, #node.children)
    node = node.children[1]
    names[#names + 1] = node.name
  end
  same({ "work.descend", "work.descend", "work.descend", "work.churn" }, { table.unpack(names, #names - 3) })
  has({ source = "work.lua", line = 5, kind = "lua", self = 10, total = 10 }, node)
  local hottest = profile:tree({ inverted = true }).children[1]
  same({ "work.churn", "work.descend" }, { hottest.name, hottest.children[1].name })
  local recursive = find(profile:functions(), "work.descend")
  same(10 * TABLE, recursive.total - recursive.self)
end)

scene("depth", function()
  local node, names =
    find(lalloc.run({ depth = 2 }, work.descend, 50):tree({ inverted = true }).children, "work.churn"), {}
  for index = 1, 3 do
    names[index], node = node.name, node.children[1]
  end
  same({ "work.churn", "work.descend", "(truncated)" }, names)
  assert(not find(lalloc.run(work.descend, 100):functions(), "(truncated)"))
end)

scene("names", function()
  local source = [[
    local Player = {}
    package.loaded.player = Player
    function Player:update() local _ = {} end
    local function step() local _ = {} end
    step()
    Player:update()
    coroutine.wrap(function() local _ = {} end)()
    local _ = string.rep("x", 100)
    return step
  ]]
  local rows = lalloc.run(load(source, "@player.lua")):functions()
  for _, name in ipairs({ "(main chunk)", "(coroutine.wrap)", "(anonymous)", "step", "Player:update", "string.rep" }) do
    assert(find(rows, name), name)
  end
  local stripped = load(string.dump(work.churn, true))
  has({ source = "?", self = 10 * TABLE }, lalloc.run(stripped, 10):functions()[1])
  local collecting = lprof.run(function()
    local deadline = os.clock() + 0.06
    repeat
      collectgarbage()
    until os.clock() >= deadline
  end)
  assert(find(collecting:functions(), "(garbage collector)"))
end)

scene("peek, rotate and stop, of recordings that overlap", function()
  local whole, parts = lalloc.start(), lalloc.start()
  work.churn(10)
  same({ 10, 10 }, { tables_of(parts:peek(), "work.churn"), tables_of(parts:rotate(), "work.churn") })
  work.churn(5)
  same({ 5, 15 }, { tables_of(parts:stop(), "work.churn"), tables_of(whole:stop(), "work.churn") })
  work.churn(5)
  same(5, tables_of(parts:stop(), "work.churn"))
end)

scene("output", function()
  record({ output = "one.lprof" })
  record({ output = { "two.lprof", "two.json" } })
  same(
    { 300, 300 },
    { tables_of(lprof.load("one.lprof"), "work.churn"), tables_of(lprof.load("two.lprof"), "work.churn") }
  )
  checks.is_format("json", checks.read("two.json"))
  checks.close(lprof.start({ title = "closed", output = "closed.lprof" }))
  has({ kind = "cpu", title = "closed" }, lprof.load("closed.lprof"):info())
end)

scene("frames", function()
  local recording = lalloc.start()
  for _, count in ipairs({ 10, 200, 30 }) do
    work.churn(count)
    lprof.frame()
  end
  local profile = recording:stop()
  local frame = find(profile:frames(), 3, "index")
  has({ allocated = 30 * TABLE, gc_time = 0, kept = true, totals = { bytes = 30 * TABLE, count = 30 } }, frame)
  between(0, profile:info().duration, frame.duration)
  same({ 3, 3, 1 }, { profile:info().frames, #profile:frames(), #profile:frames({ limit = 1 }) })
  same(200, tables_of(profile:filter({ frame = 2 }), "work.churn"))
  same({}, profile:filter({ frame = 2 }):frames())
end)

scene("slow frames", function()
  local strict, lenient = lalloc.start({ slow_frames = 0.001 }), lalloc.start({ slow_frames = 3600 })
  local timed = lprof.start({ slow_frames = 0.001 })
  work.churn(10)
  work.burn(0.05)
  lprof.frame()
  strict, lenient, timed = strict:stop(), lenient:stop(), timed:stop()
  same({ 10, 0 }, { tables_of(strict, "work.churn"), tables_of(lenient, "work.churn") })
  same({ true, false, 3600 }, { strict:frames()[1].kept, lenient:frames()[1].kept, lenient:info().slow_frames })
  local part, message = lenient:filter({ frame = 1 })
  same({ "nil", "string" }, { type(part), type(message) })
  same("work.burn", timed:filter({ frame = 1 }):functions()[1].name)
  assert(timed:frames()[1].totals.time > 0 and timed:frames()[1].totals.samples > 0)
end)

scene("owners", function()
  local env = {}
  assert(lprof.owner("weather", { source = "mods/weather", env = env }))
  local rain = load("local churn = ... churn(40)", "@mods/weather/rain.lua", "t", env)
  local profile = lalloc.run(function()
    work.fill({}, 1)
    rain(work.churn)
  end)
  local row, part = find(profile:owners({ metric = "count" }), "weather"), profile:filter({ owner = "weather" })
  between(40, 45, row.self)
  same({ row.self, 40, 0 }, { part:info().totals.count, tables_of(part, "work.churn"), tables_of(part, "work.fill") })
  assert(find(profile:owners(), "(shared)").self > 0)
end)

scene("merge and diff", function()
  local small, large = lalloc.run(work.churn, 10), lalloc.run(work.churn, 25)
  same({ 35, -15 }, { tables_of(small:merge(large), "work.churn"), tables_of(small:diff(large), "work.churn") })
  same(true, large:diff(small):info().diff)
  local moved = load("\n\n" .. checks.WORK, "@work.lua")()
  package.loaded.work = moved
  local edited = lalloc.run(moved.churn, 25)
  package.loaded.work = work
  has({ name = "work.churn", line = 7, self = 25 * TABLE }, edited:diff(small):functions()[1])
  has({ name = "work.churn", line = 7, self = 15 * TABLE }, edited:diff(small, { edited = true }):functions()[1])
end)

scene("text", function()
  local profile = record()
  local shown = {
    summary = "work.churn",
    functions = "work.lua:5",
    lines = "work.lua:6",
    tree = "work.churn",
    inverted = "work.churn",
    types = "table",
    frames = "frame",
    owners = "(shared)",
  }
  for view, part in pairs(shown) do
    contains(part, profile:render("text", { view = view }))
  end
  local first = profile:render("text", { view = "functions", metric = "live_count", limit = 1 })
  assert(first:find("work.fill") and not first:find("work.lua:5"), first)
  contains("\27[", profile:render("text", { color = true }))
  assert(not profile:render("text"):find("\27"))
  local long = lalloc.run(load("local _ = {}", "@" .. ("folder/"):rep(30) .. "file.lua"))
  assert(#long:render("text", { width = 60 }) < #long:render("text", { width = 400 }))
  assert(profile:save("counts", "folded", { metric = "count" }))
  contains("work.churn (work.lua:5) 300\n", checks.read("counts"))
end)

scene("misuse and failure", function()
  raises("interval", lprof.start, { interval = 0.00001 })
  raises("interval", lprof.start, { interval = 61 })
  raises("clock", lprof.start, { clock = "sundial" })
  raises("sample_bytes", lalloc.start, { sample_bytes = -1 })
  local profile = record()
  raises("metric", profile.functions, profile, { metric = "time" })
  for _, failure in ipairs({ { lprof.load("no/x") }, { profile:save("no/x") }, { lalloc.start({ output = "no/x" }) } }) do
    same({ [2] = "no/x: No such file or directory", [3] = 2 }, failure)
  end
  checks.close(profile)
  raises("closed", profile.info, profile)
end)

checks.finish()
