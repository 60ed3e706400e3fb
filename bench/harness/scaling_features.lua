-- The subjects of the scaling suite that are timed in two steps. Each records at some size, and returns a function
-- that makes the reports. The sizes stay within the features' limits, past which the work would stop growing.

local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"
local probes = require "probes"

---@type table<string, fun(size: integer): fun()>
local features = {}

---@param profile lprof.Profile
---@param formats lprof.Format[]
local function render(profile, formats)
  for _, format in ipairs(formats) do
    assert(profile:render(format))
  end
end

local IN_A_STATE = [[
  local lprof = require "lprof"
  local recording = assert(lprof.start({ interval = 0.0001, timeline = true }))
  function work()
    local zone = lprof.zone("work")
    for _ = 1, 30000 do end
    zone:close()
  end
  function save() assert(assert(io.open(%q, "wb")):write(assert(recording:stop()):render("native"))):close() end
]]

-- All are open at once. Their profiles are summed as `lprof exec` does it.
function features.states(size)
  local path, states, parts = os.tmpname(), {}, {}
  for index = 1, size do
    states[index] = probes.new_state(IN_A_STATE:format(path))
  end
  for turn = 0, 3 * size - 1 do
    probes.call_in_state(states[turn % size + 1], "work")
  end
  for index, state in ipairs(states) do
    os.remove(path)
    probes.call_in_state(state, "save")
    parts[index] = { result = assert(lprof.load(path)), process = "bench" }
  end
  os.remove(path)
  return function()
    local sum = assert(require("lprof.cli.parts").combine(parts, "states", {}, false))
    assert(sum:zones()[1].count == 3 * size)
    render(sum, { "text", "native", "trace", "html" })
  end
end

-- The size counts combinations of values.
function features.labels(size)
  local values = math.ceil(math.sqrt(size))
  local profile = lalloc.run(function()
    for index = 0, size - 1 do
      lprof.label("route", index % values)
      lprof.label("user", index // values)
      local _ = {}
    end
  end)
  return function()
    assert(not profile:info().warnings[1])
    assert(#profile:labels({ key = "route" }) >= values)
    render(assert(profile:filter({ label = { user = 1 } })), { "text" })
    render(profile, { "text", "native", "pprof", "html" })
  end
end

-- The size counts passes. Names and nestings grow with it.
function features.zones(size)
  local names = {}
  for index = 0, size // 200 - 1 do
    names[index] = "zone " .. index
  end
  local profile = lalloc.run({ timeline = true }, function()
    for pass = 0, size // 2 - 1 do
      local outer = lprof.zone(names[pass // 3 % (#names + 1)])
      lprof.zone(names[(pass // 3 + pass % 3 + 1) % (#names + 1)], table.pack)
      outer:close()
    end
  end)
  return function()
    assert(#profile:zones() == #names + 1 and not profile:info().warnings[1])
    render(assert(profile:filter({ zone = names[0] })), { "text" })
    render(profile, { "text", "native", "trace", "html" })
  end
end

-- Each waits with a label and inside a zone, until the recording has stopped.
function features.coroutines(size)
  ---@param route integer
  local function serve(route)
    lprof.label("route", route)
    lprof.zone("request")
    while true do
      coroutine.yield()
    end
  end
  local waiting = {}
  local profile = lprof.run({ clock = "wall", suspended = true, timeline = true }, function()
    for turn = 0, 3 * size - 1 do
      waiting[turn % size] = waiting[turn % size] or coroutine.wrap(serve)
      waiting[turn % size](turn % 10)
    end
  end)
  return function()
    assert(profile:zones()[1].count == size)
    render(profile, { "text", "native", "trace", "html" })
  end
end

-- The heap grows by as much in all, however long the series is.
function features.snapshots(size)
  local kept, series = { steady = {}, leaked = {} }, {}
  for index = 1, 3000 do
    kept.steady[index] = { name = "object " .. index }
  end
  for index = 1, size do
    for item = #kept.leaked + 1, 2000 * index // size do
      kept.leaked[item] = { item }
    end
    series[index] = assert(lheap.snapshot())
  end
  return function()
    local last = table.remove(series)
    assert(last:leaks(series)[1].path:find("leaked"))
    assert(last:render("text", { base = series }) and last:render("html", { base = series }))
  end
end

return features
