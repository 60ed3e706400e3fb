-- Trees, callers and the filters of stacks, against the same worked out from plain lists of names.

local Random = require "spec.support.planted.random"
local dkjson = require "dkjson"
local handmade = require "spec.support.handmade"
local lalloc = require "lalloc"
local lprof = require "lprof"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"

local function load_stacks(samples)
  return handmade.load({ clock = "cpu", samples = samples })
end

-- Few names, so that most stacks are recursive. Each sample counts as `count`.
local function random_stacks(seed)
  local random, samples = Random.new(seed), {}
  for index = 1, random:between(1, 40) do
    local names = {}
    for depth = 1, random:between(1, 9) do
      names[depth] = string.char(("a"):byte() + random:between(0, 4))
    end
    local count = random:between(1, 50)
    samples[index] = { table.concat(names, ";"), 1000 * count, count = count, names = names }
  end
  return samples, load_stacks(samples)
end

local function place_of(names, name, from, to, step)
  for index = from, to, step do
    if names[index] == name then
      return index
    end
  end
end

local function sum_by(samples, key_of)
  local sums = {}
  for _, sample in ipairs(samples) do
    local key = key_of(sample.names)
    if key then
      sums[key] = (sums[key] or 0) + sample.count
    end
  end
  return sums
end

local function totals(rows)
  local found = {}
  for _, row in ipairs(rows) do
    found[row.name] = row.total
  end
  return found
end

local SAMPLES = { metric = "samples" }

local function table_rows(text)
  local rows = {}
  for line in text:gmatch("\n( +[%d.]+ [^\n]*%%[^\n]*)") do
    rows[#rows + 1] = line
  end
  return rows
end

describe("callers and callees", function()
  it("are those of a function's outermost and innermost call", function()
    for seed = 1, 60 do
      local samples, profile = random_stacks(seed)
      for name in ("abcde"):gmatch(".") do
        local callers = sum_by(samples, function(names)
          return names[(place_of(names, name, 1, #names, 1) or 0) - 1]
        end)
        local callees = sum_by(samples, function(names)
          return names[(place_of(names, name, #names, 1, -1) or #names) + 1]
        end)
        assert.same(callers, totals(profile:callers(name, SAMPLES)), seed)
        assert.same(callees, totals(profile:callees(name, SAMPLES)), seed)
      end
    end
  end)

  it("take a name, its last part, or a place", function()
    local profile = load_stacks({ { "main;Player:update", 3000 }, { "main;other;json.update", 1000 } })
    assert.same({ main = 0.003 }, totals(profile:callers("Player:update")))
    assert.same({ main = 0.003, other = 0.001 }, totals(profile:callers("update")))
    assert.same({}, profile:callers("date"))
    assert.same({ main = 0.004 }, totals(profile:callers("app.lua:7")))
    assert.same({}, profile:callers("pp.lua:7"))
    assert.same({ main = 0.004 }, totals(profile:callers("app.lua:8")))
  end)

  it("lead past a wrapper in the text, and suggest names for one that is unknown", function()
    local profile = load_stacks({
      { "main;check;wrapper;walk;visit;walk;leaf", 9000 },
      { "main;print;wrapper;walk", 1000 },
      { "main;unrelated", 5000 },
    })
    local text = profile:render("text", { view = "callers", name = "walk" })
    assert.matches("10.0 ms +66.7%%  wrapper [^\n]*\n +9.00 ms +60.0%%    check ", text)
    assert.matches("Calls[^\n]*\n +9.00 ms +60.0%%  leaf ", text)
    assert.not_matches("unrelated", text)
    assert.not_matches("visit", text)
    text = profile:render("text", { view = "callers", name = "wrap" })
    assert.matches("Nothing here is named 'wrap'.* wrapper ", text)
  end)
end)

describe("a folded tree", function()
  it("goes back to a function when it is called again", function()
    for seed = 1, 60 do
      local samples, profile = random_stacks(seed)
      local expected = sum_by(samples, function(names)
        local path = {}
        for _, name in ipairs(names) do
          path = { table.unpack(path, 1, (place_of(path, name, 1, #path, 1) or #path + 1) - 1) }
          path[#path + 1] = name
        end
        return table.concat(path, ";")
      end)
      assert.same(expected, profiles.stacks(profile, { metric = "samples", fold = true }), seed)
    end
  end)

  it("has each function's real callers under it when it is inverted", function()
    local profile = load_stacks({ { "main;parse;even;odd;even;odd;even", 7000 }, { "main;lint;odd;even", 1000 } })
    local even = profile:tree({ inverted = true, fold = true }).children[1]
    assert.same({ "even", true }, { even.name, even.recursive })
    assert.same({ parse = 0.007, odd = 0.001 }, totals(even.children))
    assert.same({ odd = 0.008 }, totals(profile:tree({ inverted = true }).children[1].children))
  end)
end)

describe("the text of a tree", function()
  local function chain(prefix, length)
    local names = {}
    for index = 1, length do
      names[index] = prefix .. index
    end
    return table.concat(names, ";")
  end

  it("skips along chains to where the cost is", function()
    local profile = load_stacks({
      { "main;" .. chain("outer", 80) .. ";fork;" .. chain("left", 70) .. ";hot", 60000 },
      { "main;" .. chain("outer", 80) .. ";fork;warm", 40000 },
    })
    local rows = table_rows(profile:render("text", { view = "tree" }))
    assert.equal(3, #rows)
    assert.matches("100.0%%.*  main > %(80 more%) > fork ", rows[1])
    assert.matches("60.0%%.*    left1 > %(69 more%) > hot ", rows[2])
    assert.matches("40.0%%.*    warm ", rows[3])
    rows = table_rows(profile:render("text", { view = "inverted" }))
    assert.same({ "hot", "left70", "warm", "fork" }, {
      rows[1]:match("%% +(%w+)"),
      rows[2]:match("%% +(%w+) < %(150 more%) < main "),
      rows[3]:match("%% +(%w+)"),
      (rows[4]:match("%% +(%w+)")),
    })
  end)

  it("reaches a hot function that is spread over many small branches", function()
    local samples = {}
    for index = 1, 200 do
      samples[#samples + 1] = { ("main;step%d"):format(index), 5000 }
      samples[#samples + 1] = { ("main;step%d;helper;spread"):format(index), 1000 }
    end
    for _, limit in ipairs({ 1, 2, 7, 50 }) do
      local text = load_stacks(samples):render("text", { view = "tree", limit = limit })
      assert.matches(" spread ", text)
      assert.is_true(#table_rows(text) <= limit and #table_rows(text) >= limit - 1, text)
    end
  end)

  it("keeps names and nesting in a narrow terminal", function()
    local samples, stack = {}, "main"
    for depth = 1, 12 do
      stack = ("%s;%s;a_function_at_depth_%d"):format(stack, chain("passing" .. depth .. "_", 6), depth)
      samples[depth] = { stack, 1000 }
    end
    for _, width in ipairs({ 60, 80, 100 }) do
      local rows = table_rows(load_stacks(samples):render("text", { view = "tree", width = width }))
      for depth = 1, 12 do
        assert.matches(("%%%%%s... > a_function_at_depth_%d"):format((" "):rep(depth + 1), depth), rows[depth])
        assert.is_true(#rows[depth] <= width)
      end
    end
  end)

  it("never has more rows than its limit, nor a row under none", function()
    for seed = 1, 40 do
      local _, profile = random_stacks(seed)
      for _, view in ipairs({ "tree", "inverted" }) do
        local rows = table_rows(profile:render("text", { view = view, limit = seed % 12 + 1 }))
        assert.is_true(#rows >= 1 and #rows <= seed % 12 + 1, seed)
        local above = 0
        for _, row in ipairs(rows) do
          local depth = #row:match(".*%%( +)") // 2
          assert.is_true(depth <= above + 1, seed)
          above = depth
        end
      end
    end
  end)
end)

describe("focus and ignore", function()
  it("keep the stacks with, or without, a function", function()
    for seed = 1, 30 do
      local samples, profile = random_stacks(seed)
      local expected = sum_by(samples, function(names)
        local stack = table.concat(names, ";")
        return stack:find("b") and stack:find("c") and not stack:find("d") and stack
      end)
      assert.same(expected, profiles.stacks(profile:filter({ focus = { "b", "c" }, ignore = "d" }), SAMPLES), seed)
    end
  end)

  it("look for plain text in names and files, while name takes one function", function()
    local profile = load_stacks({ { "parse", 1000 }, { "parse_all", 2000 }, { "string.rep", 4000 } })
    for filter, seconds in pairs({
      [{ focus = "parse" }] = 0.003,
      [{ name = "parse" }] = 0.001,
      [{ focus = "[C]" }] = 0.004,
      [{ ignore = "app.lua" }] = 0.004,
      [{ focus = "p.rse" }] = 0,
    }) do
      assert.near(seconds, profile:filter(filter):info().totals.time, 1e-9)
    end
    assert.error_matches(function()
      profile:filter({ focus = "" })
    end, "must not be empty")
    assert.error_matches(function()
      profile:filter({ ignore = { 1 } })
    end, "a string or a list of them")
  end)

  it("see the whole stack beside a filter by owner", function()
    local found = shell.evaluate([[
      local lalloc, lprof = require "lalloc", require "lprof"
      lprof.owner("a", { source = "a/" })
      lprof.owner("b", { source = "b/" })
      local make = load("for _ = 1, ... do local _ = {} end", "@a/make")
      local through = load("local make = ... make(700) return 1", "@b/through")
      local profile = lalloc.run(function() make(30) through(make) end)
      return { profile:filter({ owner = "a", ignore = "b/through" }):info().totals.count }]])
    assert.near(30, found[1], 3)
  end)

  it("keep the order of events", function()
    local part = handmade.load(handmade.SERVER):filter({ focus = "collector" })
    assert.same({ 0.003, 0.004 }, { part:timeline()[1].at, part:timeline()[2].at })
    assert.same({ 2, 2 }, { #part:timeline(), #part:frames() })
    local path = shell.path(".lprof")
    assert(part:save(path))
    assert.same(part:timeline(), lprof.load(path):timeline())
  end)
end)

describe("the command", function()
  local library = shell.script([[
    local library = {}
    function library.fill(count) for _ = 1, count do local _ = {} end end
    function library.build(count) library.fill(count) return count end
    return library]])
  local script = shell.script(([[
    local library = dofile(%q)
    local function small() library.build(1000) return 1 end
    local function large() library.build(5000) for _ = 1, 2000 do local _ = {} end end
    small() require("lprof").frame() large() require("lprof").frame()]]):format(library))
  local saved = shell.path(".lprof")
  shell.output({ shell.LPROF, "run", "-q", "-m", "alloc", "-o", saved, script })

  local function report(...)
    return shell.output({ shell.LPROF, "report", saved, "--metric", "count", ... })
  end

  it("adds amounts up by file, and sorts by total", function()
    local files = dkjson.decode(report("--by", "file", "-f", "json", "--focus", "large")).functions
    assert.same({ library, 5000, 5000 }, { files[1].name, files[1].self, files[1].total })
    assert.same({ script, 2000, 7000 }, { files[2].name, files[2].self, files[2].total })
    local text = report("--by", "file", "--sort", "total", "--focus", "large")
    assert.matches("File\n +2,000 +28.6%% +7,000 +100.0%%  [^\n]*" .. script:match("%d+.lua") .. "\n", text)
    local rows =
      lprof.load(saved):filter({ name = "large" }):functions({ metric = "count", by = "file", sort = "total" })
    assert.same({ script, library }, { rows[1].name, rows[2].name })
  end)

  it("narrows every view and export", function()
    for _, words in ipairs({ { "--focus", "small" }, { "--ignore", "large" }, { "--function", "small" } }) do
      for _, view in ipairs({ "--tree", "--inverted", "--lines", "--types", "--owners" }) do
        assert.not_matches("[567],0%d%d", report(view, table.unpack(words)))
      end
      for _, format in ipairs({ "json", "folded", "heapprofile", "html", "native" }) do
        local text = report("-f", format, table.unpack(words))
        assert.truthy(text:find("small", 1, true))
        assert.falsy(text:find(format == "html" and '"large"' or "large", 1, true), format)
      end
    end
    assert.not_matches("No frames", report("--frames", "--focus", "fill"))
    assert.equal(1000, lprof.load(saved):filter({ focus = "fill", frame = 1 }):info().totals.count)
    assert.equal(5000, lprof.load(saved):filter({ focus = "fill" }):filter({ frame = 2 }):info().totals.count)
  end)

  it("gives callers as text, as JSON and as stacks", function()
    assert.matches("Called by[^\n]*\n +5,000 [^\n]* large ", report("--callers", "build"))
    local callers = dkjson.decode(report("--callers", "library.build", "-f", "json")).callers
    assert.same({ large = 5000, small = 1000 }, totals(callers))
    assert.equal(1, select(2, report("--callers", "small", "-f", "folded"):gsub("\n", "")))
  end)

  it("gives the files that call a function, and says what a report is filtered by", function()
    local text = report("--callers", "fill", "--by", "file", "--ignore", "small")
    assert.matches("\nFiltered by ignore small.\n", text)
    assert.matches("Called by[^\n]*\n +5,000 [^\n]*" .. library:match("%d+.lua") .. "\n", text)
    assert.equal(2, shell.run({ shell.LPROF, "report", saved, "--function", "small", "--function", "large" }).status)
  end)

  it("shapes the summary of a run, and saves all of it", function()
    local path = shell.path(".lprof")
    local words = { "--metric", "count", "--ignore", "large", "--callers", "build", "-o", path, script }
    local summary = shell.run({ shell.LPROF, "run", "-m", "alloc", table.unpack(words) }).err
    assert.matches("Called by[^\n]*\n +1,000 [^\n]* small ", summary)
    assert.not_matches(" large ", summary)
    assert.truthy(profiles.row(lprof.load(path), "large"))
  end)

  it("says when a filter leaves nothing, and refuses what is for profiles alone", function()
    assert.matches(
      "no sample passes %-%-focus typo",
      shell.run({ shell.LPROF, "report", saved, "--focus", "typo" }).err
    )
    for _, words in ipairs({ { "--focus", "a" }, { "--callers", "a" }, { "--by", "file" }, { "--function", "a" } }) do
      local result = shell.run({ shell.LPROF, "report", "spec/fixtures/v2-heap.lprof", table.unpack(words) })
      assert.same({ 2, "lprof: " .. words[1] .. " does not apply to a heap snapshot\n" }, { result.status, result.err })
    end
  end)
end)

it("shows the caller of a deep recursion that a recording has seen", function()
  local source = [[
    local function walk(n) if n > 0 then walk(n - 1) else local _ = {} end return n end
    local function caller() for i = 1, 300 do walk(60 + i % 40) end end
    caller()]]
  local text = lalloc.run({ depth = 200 }, (load(source, "=deep"))):render("text", { view = "inverted" })
  assert.matches(" walk %* [^\n]*\n[^\n]*%%    caller", text)
end)
