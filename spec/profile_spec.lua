local lprof = require "lprof"
local profiles = require "spec.support.profiles"

-- Random calls among a few functions, so that stacks recur and repeat in many ways.
local function random_profile(seed)
  math.randomseed(seed)
  local chunk = "local f = {} %s return f"
  local one =
    "function f.%s(n) for _ = 1, 3000 do end if n > 0 then f[string.char(math.random(97, 100))](n - 1) end end\n"
  local parts = {}
  for name in ("abcd"):gmatch(".") do
    parts[#parts + 1] = one:format(name)
  end
  local functions = load(chunk:format(table.concat(parts)), "=random")()
  return (lprof.run({ timeline = true, interval = 0.0002 }, profiles.repeat_for, 0.2, functions.a, 6))
end

local function key(entry)
  return ("%s %s:%d"):format(entry.name, entry.source, entry.line)
end

local function by_function(profile)
  local rows = {}
  for _, row in ipairs(profile:functions({ metric = "samples" })) do
    rows[key(row)] = { self = row.self, total = row.total }
  end
  return rows
end

local function add(sums, name, amount)
  sums[name] = (sums[name] or 0) + amount
end

describe("a profile", function()
  local profile, other = random_profile(1), random_profile(2)
  local SAMPLES = { metric = "samples" }

  it("has the function table that its samples add up to", function()
    local expected = {}
    for _, sample in ipairs(profile:timeline()) do
      local seen = {}
      for level, entry in ipairs(sample.stack) do
        local row = expected[key(entry)] or { self = 0, total = 0 }
        row.self = row.self + (level == 1 and 1 or 0)
        row.total = row.total + (seen[row] and 0 or 1)
        expected[key(entry)], seen[row] = row, true
      end
    end
    assert.same(expected, by_function(profile))
  end)

  it("has the line table that its samples add up to", function()
    local expected, actual = {}, {}
    for _, sample in ipairs(profile:timeline()) do
      for _, entry in ipairs(sample.stack) do
        if entry.kind == "lua" then
          add(expected, entry.name .. ":" .. sample.line, 1)
          break
        end
      end
    end
    for _, row in ipairs(profile:lines(SAMPLES)) do
      add(actual, row.name .. ":" .. row.line, row.self)
    end
    assert.same(expected, actual)
  end)

  for _, inverted in ipairs({ false, true }) do
    it("has the " .. (inverted and "bottom-up" or "top-down") .. " tree that its samples add up to", function()
      local expected, actual = {}, {}
      for _, sample in ipairs(profile:timeline()) do
        local path = ""
        for level = 1, #sample.stack do
          path = path .. ";" .. key(sample.stack[inverted and level or #sample.stack + 1 - level])
          add(expected, path, 1)
        end
      end
      local function visit(node, path)
        for index, child in ipairs(node.children) do
          assert.is_true(index == 1 or node.children[index - 1].total >= child.total)
          add(actual, path .. ";" .. key(child), child.total)
          visit(child, path .. ";" .. key(child))
        end
      end
      local root = profile:tree({ metric = "samples", inverted = inverted })
      visit(root, "")
      assert.same(expected, actual)
      assert.equal(profile:info().samples, root.total)
    end)
  end

  it("sorts rows largest first, and limits them", function()
    local rows = profile:functions()
    for index = 2, #rows do
      assert.is_true(rows[index - 1].self >= rows[index].self)
    end
    assert.same({ rows[1], rows[2] }, profile:functions({ limit = 2 }))
    assert.equal(1, #profile:lines({ limit = 1 }))
    assert.same({}, profile:tree({ limit = 0 }).children)
  end)

  it("merges and subtracts stack by stack", function()
    local sum, difference = profiles.stacks(profile, SAMPLES), profiles.stacks(profile, SAMPLES)
    for stack, count in pairs(profiles.stacks(other, SAMPLES)) do
      add(sum, stack, count)
      add(difference, stack, -count)
      difference[stack] = difference[stack] ~= 0 and difference[stack] or nil
    end
    assert.same(sum, profiles.stacks(profile:merge(other), SAMPLES))
    assert.same(difference, profiles.stacks(profile:diff(other), SAMPLES))
    assert.same({}, profile:diff(profile):functions())
    assert.same(by_function(profile), by_function(profile:merge(other):diff(other)))
    assert.near(profile:info().duration + other:info().duration, profile:merge(other):info().duration, 1e-9)
  end)

  it("refuses misuse by name", function()
    local wall = lprof.start({ clock = "wall" }):stop()
    for message, call in pairs({
      ["different kinds (cpu and wall)"] = { profile.merge, wall },
      ["lprof.profile expected"] = { profile.diff, {} },
      ["option 'metric' must be 'time' or 'samples', not 'bytes'"] = { profile.functions, { metric = "bytes" } },
      ["option 'limit' must be an integer of at least 0"] = { profile.lines, { limit = -1 } },
      ["unknown option 'invert'"] = { profile.tree, { invert = true } },
      ["unknown format 'xml' (expected native, text,"] = { profile.render, "xml" },
    }) do
      assert.matches(message, select(2, pcall(call[1], profile, call[2])), 1, true)
    end
    assert.matches("cannot hold", select(2, pcall(profile.render, profile:diff(other), "folded")))
  end)

  it("cannot be used once closed, but may be closed in the middle of a query", function()
    local victim = profile:merge(other)
    local expected = victim:tree()
    local function close_soon()
      setmetatable({}, {
        __gc = function()
          victim:close()
        end,
      })
    end
    local returned, result = true, expected
    while returned do
      assert.same(expected, result)
      close_soon()
      returned, result = pcall(victim.tree, victim)
    end
    assert.matches("closed profile", result)
  end)
end)
