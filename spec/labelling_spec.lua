-- lprof.label and lprof.with. Exact allocations show whose each label is, with no noise.

local lalloc, lprof = require "lalloc", require "lprof"
local native = require "native"
local profiles = require "spec.support.profiles"
local version = require "spec.support.version"

local sink = { false }

local function make(count)
  for _ = 1, count do
    sink[1] = {}
  end
end

local function tables_made(profile)
  for _, row in ipairs(profile:types({ metric = "count" })) do
    if row.name == "table" then
      return row.self
    end
  end
end

-- Runs in a coroutine of its own, so that no label is left behind.
local function record(work)
  return (lalloc.run(coroutine.wrap(work)))
end

-- The tables that `make` has made, by value.
local function made_by(profile, key)
  local counts = {}
  for _, row in ipairs(profile:labels({ key = key })) do
    local part = profile:filter({ label = { [key] = row.name } })
    counts[row.name] = profiles.row(part, "make") and profiles.row(part, "make", "count").self
  end
  return counts
end

describe("a label", function()
  it("holds until it is changed or cleared", function()
    local profile = record(function()
      make(1)
      lprof.label("route", "a")
      make(2)
      lprof.label("route", "a much longer value")
      make(3)
      lprof.label("route", "")
      make(4)
      lprof.label("route", nil)
      make(10)
    end)
    assert.same({ a = 2, ["a much longer value"] = 3, [""] = 4, ["(none)"] = 11 }, made_by(profile, "route"))
  end)

  it("takes numbers and booleans as tostring writes them", function()
    local values = { 42, -7, 1.5, 2.0, true, false, math.mininteger }
    local profile = record(function()
      for index, value in ipairs(values) do
        lprof.label("value", value)
        make(index)
      end
    end)
    local expected = {}
    for index, value in ipairs(values) do
      expected[tostring(value)] = index
    end
    assert.same(expected, made_by(profile, "value"))
  end)

  it("shows if it was set before the recording, and after a rotation", function()
    coroutine.wrap(function()
      lprof.label("route", "early")
      local recording = version.scoped(lalloc.start())
      make(3)
      local first = recording:rotate()
      make(4)
      local second = recording:stop()
      assert.same({ { early = 3 }, { early = 4 } }, { made_by(first, "route"), made_by(second, "route") })
    end)()
  end)

  it("is not passed on to a coroutine that gets a dead one's address", function()
    local addresses, reused = {}, 0
    local function plain()
      make(1)
    end
    local profile = record(function()
      for round = 1, 4000 do
        local labelled = round % 3 == 0
        local thread = coroutine.create(labelled and lprof.label or plain)
        reused = reused + (not labelled and addresses[tostring(thread)] or 0)
        addresses[tostring(thread)] = labelled and 1 or nil
        coroutine.resume(thread, "route", "dead")
        if round % 500 == 0 then
          collectgarbage()
        end
      end
    end)
    assert.is_true(reused > 0 or os.getenv("SANITIZE") ~= nil)
    assert.same({ ["(none)"] = 2667 }, made_by(profile, "route"))
  end)

  it("stays with each of thousands of live coroutines while others come and go", function()
    local function wait_and_make(value)
      lprof.label("kind", value)
      coroutine.yield()
      make(1)
    end
    local profile = record(function()
      local kept = {}
      for round = 1, 12000 do
        local resume = coroutine.wrap(wait_and_make)
        resume(round % 3)
        kept[#kept + 1] = round % 4 == 0 and resume or nil
      end
      for _, resume in ipairs(kept) do
        resume()
      end
    end)
    assert.same({ ["0"] = 1000, ["1"] = 1000, ["2"] = 1000 }, made_by(profile, "kind"))
  end)

  it("names the cause of misuse", function()
    for message, arguments in pairs({
      ["key must be a string, not number"] = { 1, "x" },
      ["key must be a string, not no value"] = {},
      ["must not be empty"] = { "", "x" },
      ["start with '(': '(zone)'"] = { "(zone)", "x" },
      ["'user' needs a string, a number or a boolean, not a table"] = { "user", {} },
    }) do
      assert.matches(message, select(2, pcall(lprof.label, table.unpack(arguments))), 1, true)
    end
    coroutine.wrap(function()
      for index = 1, 100 do
        lprof.label("key" .. index - 12, nil)
        lprof.label("key" .. index, "x")
      end
      assert.matches("'more': .* at most 12 labels", select(2, pcall(lprof.label, "more", "x")))
      assert.matches("at most 12 labels", select(2, pcall(lprof.with, { more = 1 }, error)))
      lprof.label("key100", "y")
    end)()
  end)

  it("that went to another copy of lprof is warned of", function()
    local shell = require "spec.support.shell"
    local copy = shell.write(shell.path(".so"), shell.read(package.searchpath("lprof", package.cpath)))
    local warnings = shell.evaluate(([[
      local other, recording = package.loadlib(%q, "luaopen_lprof")(), require("lalloc").start()
      coroutine.wrap(other.label)("route", "/a")
      return recording:stop():info().warnings
    ]]):format(copy))
    assert.matches("another copy of lprof", warnings[1])
  end)

  it("makes no garbage", function()
    coroutine.wrap(function()
      local labels = { route = "b", user = 7 }
      local function work()
        lprof.label("route", "a")
        lprof.label("user", 123456)
        lprof.with(labels, type, 1)
        lprof.label("route", nil)
      end
      assert.equal(0, version.bytes_of(work))
      version.scoped(lprof.start())
      assert.equal(0, version.bytes_of(work))
    end)()
  end)
end)

describe("lprof.with", function()
  it("passes arguments, results, yields and errors through", function()
    assert.same({ n = 3, 1, nil, 3 }, table.pack(lprof.with({ a = 1 }, table.unpack, { 1, nil, 3 }, 1, 3)))
    assert.equal(300, select("#", lprof.with({}, table.unpack, {}, 1, 300)))
    local problem = {}
    assert.equal(problem, select(2, pcall(lprof.with, { a = 1 }, error, problem)))
    local resume = coroutine.wrap(lprof.with)
    assert.equal("out", resume({ a = 1 }, coroutine.yield, "out"))
    assert.equal("in", resume("in"))
    assert.matches("function expected", select(2, pcall(lprof.with, {}, 3)))
  end)

  it("changes nothing if one of its labels is bad", function()
    local profile = record(function()
      assert.is_false(pcall(lprof.with, { route = "a", [1] = "b", user = {} }, make, 5))
      make(1)
    end)
    assert.same({}, profile:labels())
  end)
end)

describe("random programs of labels, scopes, errors and coroutines", function()
  local KEYS, VALUES = { "a", "b", "route" }, { "x", "y", ("long"):rep(9), false }

  -- The model keeps a table for each coroutine, and copies it for each scope.
  local function run_program(seed)
    math.randomseed(seed)
    local own, chain, sleepers, expected = {}, {}, {}, { a = {}, b = {}, route = {} }
    local function pick(list)
      return list[math.random(#list)] or nil
    end
    local function resume(thread)
      chain[#chain + 1] = thread
      assert(coroutine.resume(thread))
      chain[#chain] = nil
    end
    local function count_table()
      make(1)
      for key, counts in pairs(expected) do
        local value = "(none)"
        for _, thread in ipairs(chain) do
          value = own[thread][key] or value
        end
        counts[value] = (counts[value] or 0) + 1
      end
    end
    local function steps(depth)
      local thread = coroutine.running()
      for _ = 1, depth > 0 and 6 or 0 do
        local choice, key, value = math.random(6), pick(KEYS), pick(VALUES)
        if choice <= 2 then
          lprof.label(key, value)
          own[thread][key] = value
        elseif choice == 3 then
          local before = own[thread]
          own[thread] = { a = before.a, b = before.b, route = before.route }
          own[thread][key] = value or before[key]
          pcall(lprof.with, { [key] = value }, function()
            steps(depth - 1)
            assert(math.random(2) == 1)
          end)
          own[thread] = before
        elseif choice == 4 then
          local child = coroutine.create(function()
            steps(depth - 1)
          end)
          own[child], sleepers[#sleepers + 1] = {}, child
          resume(child)
        elseif choice == 5 and #chain > 1 then
          coroutine.yield()
        elseif #sleepers > 0 then
          local sleeper = pick(sleepers)
          local _ = coroutine.status(sleeper) == "suspended" and resume(sleeper)
        end
        count_table()
      end
    end
    local first = coroutine.create(function()
      for _ = 1, 5 do
        steps(4)
      end
    end)
    own[first] = {}
    return lalloc.run(resume, first), expected
  end

  it("give each allocation the labels that a model does", function()
    for seed = 1, 12 do
      local profile, expected = run_program(seed)
      for key, counts in pairs(expected) do
        assert.same(counts, made_by(profile, key), "seed " .. seed)
      end
    end
  end)
end)

describe("past the limits,", function()
  it("later values become (other), with a warning, until the next rotation", function()
    coroutine.wrap(function()
      local recording = version.scoped(lalloc.start())
      lprof.label("route", "kept")
      for id = 1, 3000 do
        lprof.label("id", id)
        make(1)
      end
      local first = recording:rotate()
      make(1)
      local second = recording:stop()
      assert.equal(3000 - 1024, tables_made(first:filter({ label = { id = "(other)" } })))
      assert.equal(1, tables_made(first:filter({ label = { id = 1024 } })))
      assert.same({ kept = 3000 }, made_by(first, "route"))
      assert.matches("over 1,024 values", first:info().warnings[1])
      assert.same({ { ["3000"] = 1 }, {} }, { made_by(second, "id"), second:info().warnings })
    end)()
  end)

  it("later keys are left out, with a warning", function()
    local profile = record(function()
      for index = 1, 100 do
        lprof.with({ ["key" .. index] = "x" }, make, 1)
      end
    end)
    assert.same({ x = 1, ["(none)"] = 99 }, made_by(profile, "key64"))
    assert.same({ ["(none)"] = 100 }, made_by(profile, "key65"))
    assert.matches("labels were left out", profile:info().warnings[1])
  end)

  it("long values are abbreviated, and stay apart", function()
    local profile = record(function()
      for count = 1, 2 do
        lprof.label("query", ("é"):rep(1000) .. count .. ("é"):rep(1000))
        make(count)
      end
    end)
    local counts = {}
    for value, count in pairs(made_by(profile, "query")) do
      assert.is_true(#value <= 512 and utf8.len(value) > 200)
      counts[count] = true
    end
    assert.same({ true, true }, counts)
  end)
end)

describe("interleaved requests", function()
  it("get their time within 3 points of their own clock's", function()
    local spent, total, requests = { small = 0, medium = 0, large = 0 }, 0, {}
    local function handler(route, cost)
      lprof.label("route", route)
      while true do
        local start = native.cpu_time()
        native.spin(cost * (0.5 + math.random()))
        spent[route] = spent[route] + native.cpu_time() - start
        coroutine.yield()
      end
    end
    for route, cost in pairs({ small = 0.005, medium = 0.015, large = 0.03 }) do
      local resume = coroutine.wrap(handler)
      requests[#requests + 1] = function()
        resume(route, cost)
      end
    end
    local profile = lprof.run({ clock = "cpu", timer = "monotonic", interval = 0.0005 }, function()
      for _ = 1, 16 do
        for _, request in ipairs(requests) do
          request()
        end
      end
    end)
    for _, time in pairs(spent) do
      total = total + time
    end
    for route, time in pairs(spent) do
      local recorded = profile:filter({ label = { route = route } }):info().totals.time
      assert.near(100 * time / total, 100 * recorded / profile:info().totals.time, 3)
    end
  end)
end)
