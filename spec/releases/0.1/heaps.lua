-- lheap and lprof.busted, as release 0.1 documents them.

local checks = require "checks"
local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"

local between, contains, find, has = checks.between, checks.contains, checks.find, checks.has
local raises, same, scene, TABLE = checks.raises, checks.same, checks.scene, checks.TABLE_BYTES

local Enemy, Team = {}, {}
lheap.name(Enemy, "Enemy")
lheap.name(Team, "Team")

local spawn = load(
  [[local list, first, last, Enemy = ...
    for index = first, last do list[index] = setmetatable({}, Enemy) end]],
  "@spawn.lua"
)

_G.WORLD = { team = setmetatable(checks.room(64), Team) }
spawn(_G.WORLD.team, 1, 10, Enemy)
local TEAM = lheap.snapshot():objects({ class = "Team" })[1].bytes

scene("totals", function()
  local snapshot = lheap.snapshot({ title = "world" })
  local info, objects, bytes = snapshot:info(), 0, 0
  has({ title = "world", external_bytes = 0, gc_bytes = info.bytes }, info)
  assert(info.edges > info.objects)
  for _, row in ipairs(snapshot:types()) do
    objects, bytes = objects + row.count, bytes + row.bytes
  end
  same({ info.objects, info.bytes }, { objects, bytes })
  for name in ("table string function cfunction upvalue userdata thread proto state"):gmatch("%a+") do
    assert(find(snapshot:types(), name), name)
  end
  local tables = find(snapshot:types(), "table")
  same(tables.bytes, tables.parts.header + tables.parts["array part"] + tables.parts["hash part"])
  between(1, tables.parts["hash part"], tables.unused["hash part"])
  for _, query in ipairs({ "types", "classes", "clusters", "objects", "owners" }) do
    same(1, #snapshot[query](snapshot, { limit = 1 }))
  end
  checks.exports(snapshot, "native", "text", "html", "json", "heapsnapshot")
end)

scene("classes and clusters", function()
  local snapshot = lheap.snapshot()
  has({ count = 10, bytes = 10 * TABLE, external = 0 }, find(snapshot:classes(), "Enemy"))
  has({ count = 1, bytes = TEAM, retained = TEAM + 10 * TABLE }, find(snapshot:classes(), "Team"))
  same(1, find(snapshot:classes(), "class Enemy").count)
  local cluster = find(snapshot:clusters(), "Enemy")
  has({ count = 10, bytes = 10 * TABLE, retained = 10 * TABLE, external = 0 }, cluster)
  has({ name = "Team", field = "[*]", references = 10 }, cluster.retainers[1])
  _G.NAMED = { setmetatable({}, { __name = "Texture" }), { x = 1, y = 2 } }
  assert(find(lheap.snapshot():classes(), "Texture") and find(lheap.snapshot():classes(), "{x,y}"))
  _G.NAMED = nil
end)

scene("objects", function()
  local snapshot = lheap.snapshot()
  local row = snapshot:objects({ class = "Team" })[1]
  has({ type = "table", class = "Team", name = "Team", retained = TEAM + 10 * TABLE, external = 0 }, row)
  local team, enemy = snapshot:object(row.id), snapshot:object(snapshot:objects({ class = "Enemy" })[1].id)
  has(row, team)
  same({ row.id, TABLE, TEAM - TABLE }, { enemy.dominator, team.parts.header, team.parts["array part"] })
  same({ "table", 11 }, { type(team.unused), #team.edges })
  assert(team.reachable > team.retained)
  has({ type = "index", class = "Enemy", weak = false }, find(team.edges, enemy.id, "id"))
  has({ type = "field", name = "team", id = team.dominator, class = "{team}", weak = false }, team.retainers[1])
  same(2, #snapshot:object(row.id, { limit = 2 }).edges)
end)

scene("paths", function()
  local snapshot = lheap.snapshot()
  local id = snapshot:objects({ class = "Team" })[1].id
  local path = snapshot:paths(id)[1]
  has({ text = "WORLD.team", length = #path.steps }, path)
  has({ type = "field", name = "team", id = id, class = "Team", repeats = 1 }, path.steps[#path.steps])
  same("WORLD.team[3]", lheap.why(_G.WORLD.team[3])[1].text)

  local value = {}
  _G.HOLDERS = { ["two words"] = value, value, value, value, value, value }
  for index = 1, 5 do
    _G.HOLDERS[index] = { value }
  end
  same({ 5, 6 }, { #lheap.why(value), #lheap.why(value, { limit = 9 }) })
  assert(find(lheap.why(value), 'HOLDERS["two words"]', "text"))
  _G.HOLDERS = load("local kept = ... return function() return kept end")(value)
  same("HOLDERS -> upvalue kept", lheap.why(value)[1].text)
  _G.HOLDERS = coroutine.create(load("local function serve(request) coroutine.yield() end serve(...)"))
  coroutine.resume(_G.HOLDERS, value)
  path = lheap.why(value)[1]
  contains("-> local request", path.text)
  has({ type = "local", name = "request" }, path.steps[#path.steps])
  contains("serve", path.steps[#path.steps].frame)
  _G.HOLDERS = value
  for _ = 1, 1000 do
    _G.HOLDERS = { next = _G.HOLDERS }
  end
  same("HOLDERS.next (x1,000)", lheap.why(value)[1].text)
  _G.HOLDERS = nil
end)

scene("leaks", function()
  local before, recording = lheap.snapshot(), lalloc.start()
  spawn(_G.WORLD.team, 11, 60, Enemy)
  local after = lheap.snapshot()
  recording:stop()
  local leak = find(after:leaks(before), "WORLD.team[*]", "path")
  has({ class = "Enemy", count = 50, bytes = 50 * TABLE, external = 0 }, leak)
  has({ name = "(main chunk)", source = "spawn.lua", line = 2 }, leak.site)
  has({ count = 50, bytes = 50 * TABLE }, find(after:diff(before), "Enemy"))
  same({ 1, 1 }, { #after:leaks(before, { limit = 1 }), #after:diff(before, { limit = 1 }) })
  local with_site = 0
  for _, row in ipairs(after:objects({ class = "Enemy" })) do
    with_site = with_site + (row.site and row.site.line == 2 and 1 or 0)
  end
  same(50, with_site)
  contains("WORLD.team[*]", after:render("text", { base = before }))
  assert(after:save("leaks.json", nil, { base = before }))
  contains('"path":"WORLD.team[*]"', checks.read("leaks.json"))
end)

scene("text", function()
  local snapshot = lheap.snapshot()
  local shown = { summary = "objects", types = "proto", classes = "Enemy", clusters = "Enemy", owners = "(shared)" }
  for view, part in pairs(shown) do
    contains(part, snapshot:render("text", { view = view, limit = 1000, width = 200 }))
  end
  contains("WORLD.team", snapshot:render("text", { view = "paths", class = "Team" }))
  contains("\27[", snapshot:render("text", { color = true }))
end)

scene("external memory", function()
  lheap.external(_G.WORLD.team[1], 5000)
  local snapshot = lheap.snapshot()
  same({ 5000, 5000 }, { snapshot:info().external_bytes, find(snapshot:classes(), "Team").external })
  has({ bytes = TABLE, external = 5000 }, snapshot:objects({ class = "Enemy" })[1])
  lheap.external(_G.WORLD.team[1], 0)
  same(0, lheap.snapshot():info().external_bytes)
end)

scene("owners", function()
  _G.SANDBOX = { {}, {} }
  lprof.owner("mod", { env = _G.SANDBOX })
  local snapshot = lheap.snapshot()
  local row, part = find(snapshot:owners(), "mod"), snapshot:filter({ owner = "mod" })
  has({ count = 3, external = 0 }, row)
  has({ count = 3, bytes = row.bytes }, find(part:types(), "table"))
  local env = find(part:objects(), "table", "type")
  same(row.bytes, snapshot:object(env.id).retained)
  lprof.owner("plugin", { source = "plugins/" })
  _G.SANDBOX = load("return function() end", "@plugins/idle.lua")()
  part = lheap.snapshot():filter({ owner = "plugin" })
  contains("(outside)", part:paths(find(part:objects(), "function", "type").id)[1].text)
end)

scene("stable ids", function()
  same(true, lheap.track())
  local id = lheap.snapshot():objects({ class = "Team" })[1].id
  _G.SANDBOX = nil
  spawn({}, 1, 100, Enemy)
  same(id, lheap.snapshot():objects({ class = "Team" })[1].id)
  same(true, lheap.track(false))
end)

scene("collect and strings", function()
  collectgarbage()
  collectgarbage("stop")
  setmetatable({}, Team)
  same(2, #lheap.snapshot({ collect = false }):objects({ class = "Team" }))
  same(1, #lheap.snapshot({ collect = true }):objects({ class = "Team" }))
  collectgarbage("restart")
  _G.TEXT = ("s"):rep(100000)
  for kept, options in pairs({ [64] = {}, [10] = { strings = 10 }, [80] = { strings = 80 } }) do
    same(("s"):rep(kept), lheap.snapshot(options):objects({ class = "string" })[1].name)
  end
  _G.TEXT = nil
end)

scene("progress", function()
  local last
  local snapshot = lheap.snapshot({
    progress = function(done, total)
      last = done <= total and total
    end,
  })
  between(snapshot:info().objects - 10, snapshot:info().objects + 10, last)
  local cancelled, _, errno = lheap.snapshot({
    progress = function()
      return false
    end,
  })
  local ECANCELED = 125
  same({ nil, ECANCELED }, { cancelled, errno })
end)

scene("dump and load", function()
  same(true, lheap.dump("plain.lprof", { title = "plain" }))
  local child = lheap.dump("forked.lprof", { title = "forked", fork = true })
  same({ "boolean", true, true }, { type(child:done()), child:wait(), child:done() })
  checks.close(lheap.dump("closed.lprof", { title = "closed", fork = true }))
  for _, title in ipairs({ "plain", "forked", "closed" }) do
    local loaded = assert(lheap.load(title .. ".lprof"))
    same({ title, 1 }, { loaded:info().title, find(loaded:classes(), "Team").count })
    checks.close(loaded)
    raises("closed", loaded.info, loaded)
  end
  same({ [2] = "no/x: No such file or directory", [3] = 2 }, { lheap.load("no/x") })
  same({ [2] = "no/x: No such file or directory", [3] = 2 }, { lheap.dump("no/x") })
  raises("strings", lheap.snapshot, { strings = -1 })
end)

scene("assertions", function()
  local luassert = require "luassert"
  require "lprof.busted"
  local function fails(action)
    local returned, problem = pcall(action)
    return assert(not returned and tostring(problem))
  end
  local work = load(checks.WORK, "@work.lua")()
  luassert.allocates_at_most(3 * TABLE, work.churn, 3)
  local complaint = fails(function()
    luassert.allocates_at_most(3 * TABLE, work.churn, 4)
  end)
  contains("work.lua:6", complaint)

  _G.CACHE = {}
  local function remember()
    _G.CACHE[#_G.CACHE % 50 + 1] = {}
  end
  complaint = fails(function()
    luassert.does_not.leak(remember, { warm_up = 2 })
  end)
  contains("CACHE[*]", complaint)
  luassert.does_not.leak(remember, { warm_up = 50 })
  luassert.does_not.leak(remember)
end)

checks.finish()
