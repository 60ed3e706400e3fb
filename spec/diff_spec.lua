-- What a diff says: its totals, its noise, and the lines of edited code.

local Random = require "spec.support.planted.random"
local gate = require "lprof.cli.gate"
local handmade = require "spec.support.handmade"
local lprof = require "lprof"
local shell = require "spec.support.shell"

local function command(...)
  return shell.run({ shell.LPROF, ... })
end

-- A file of one run. `times` are milliseconds, by function.
local function run_file(times)
  local samples = {}
  for name, time in pairs(times) do
    local labels = { { "route", "/" .. name } }
    samples[#samples + 1] = { "main;" .. name, math.floor(1000 * time), count = math.floor(time), labels = labels }
  end
  return shell.write(shell.path(".lprof"), (handmade.profile({ clock = "cpu", title = "app", samples = samples })))
end

local function run(times)
  return assert(lprof.load(run_file(times)))
end

local function each(list, make)
  local made = {}
  for index, item in ipairs(list) do
    made[index] = make(item)
  end
  return made
end

local function diff_command(base, new, ...)
  local words = { "diff", table.unpack(each(base, run_file)) }
  for _, word in ipairs({ "--vs", table.unpack(each(new, run_file)) }) do
    words[#words + 1] = word
  end
  return command(table.unpack(table.move({ ... }, 1, select("#", ...), #words + 1, words)))
end

describe("a diff", function()
  local base, new = { big = 900, rise = 99, same = 1 }, { big = 700, rise = 199, same = 1 }

  it("opens with both totals, and measures every change against the base", function()
    local text = run(new):diff(run(base)):render("text")
    assert.equal("app: 1.00 s -> 900 ms of cpu time, -100 ms (-10.0%)", text:match("[^\n]*"))
    assert.matches("cannot tell noise from change", text)
    assert.matches("Defined at\n +%-200 ms +%-20.0%% [^\n]* big [^\n]*\n +%+100 ms +%+10.0%% [^\n]* rise ", text)
    assert.matches("route\n +%-200 ms +%-20.0%%  /big\n", text)
  end)

  it("lists the largest changes either way", function()
    local before, after = { saving = 500, rise = 10 }, { rise = 400 }
    for index = 1, 100 do
      after["small" .. index] = 1
    end
    for _, view in ipairs({ "functions", "lines", "inverted" }) do
      local text = run(after):diff(run(before)):render("text", { view = view, limit = 2 })
      assert.matches("%-500 ms[^\n]* saving [^\n]*\n +%+390 ms[^\n]* rise ", text)
    end
  end)

  it("knows the base of any part of it, and of the whole once it is saved", function()
    local difference, path = run(new):diff(run(base)), shell.path(".lprof")
    assert.matches("^app: 99.0 ms %-> 199 ms", difference:filter({ focus = "rise" }):render("text"))
    assert.matches(
      "^app: 1.00 ms %-> 1.00 ms of cpu time, no change",
      difference:filter({ name = "same" }):render("text")
    )
    assert(difference:save(path))
    assert.equal(difference:render("text"), lprof.load(path):render("text"))
    local text = lprof.load(path):filter({ focus = "rise" }):render("text")
    assert.matches("^app: %+100 ms of cpu time against the base\n", text)
    assert.not_matches("%%", text)
  end)

  it("means one function by a name, on both sides", function()
    local before, after = { ["Player:update"] = 100 }, { ["Player:update"] = 500, update = 1 }
    local info = run(after):diff(run(before)):filter({ name = "update" }):info()
    assert.same({ 0, 0.001 }, { info.base.time, info.totals.time })
    assert.equal(1, diff_command({ before }, { after }, "--function", "update", "--fail-over", "10%").status)
  end)

  it("shows cost that only moved between a function's callers", function()
    local difference = run({ ["left;make"] = 10, ["right;make"] = 90 }):diff(run({ ["left;make"] = 100 }))
    local text = difference:render("text", { view = "callers", name = "make" })
    assert.matches("%-90.0 ms +%-90.0%%  left", text)
    assert.matches("%+90.0 ms +%+90.0%%  right", text)
  end)

  it("opens from a file of this version", function()
    local info = lprof.load("spec/fixtures/v2-diff.lprof"):info()
    assert.same({ { base = 2, new = 2 }, 1100, 900 }, { info.runs, info.base.count, info.totals.count })
    assert.near(4.303 * math.sqrt(20000), info.margins.count, 1)
    assert.is_true(lprof.load("spec/fixtures/v2-diff.lprof"):lines({ metric = "count" })[2].removed)
  end)
end)

describe("a diff of several runs", function()
  local base, new = {}, {}
  for index, noisy in ipairs({ 100, 140, 90, 110, 160 }) do
    base[index] = { noisy = noisy, slower = 200 + index }
    new[index] = { noisy = noisy + 10, slower = 300 + index, rare = index == 1 and 5 or nil }
  end

  it("has the difference of the means, and Student's interval", function()
    local difference = lprof.compare({ base = each(base, run), new = each(new, run) })
    local rows = {}
    for _, row in ipairs(difference:functions()) do
      rows[row.name] = row
    end
    assert.near(0.111, difference:info().totals.time, 1e-9)
    assert.near(0.323, difference:info().base.time, 1e-9)
    assert.same({ base = 5, new = 5 }, difference:info().runs)
    -- The variances are 850, 2.5 and, pooled with zeros, 2.5. The tables give 2.306 for 8 degrees of freedom.
    assert.near(2.306 * math.sqrt(850 * 2 / 5) / 1000, rows.noisy.self_margin, 1e-6)
    assert.near(2.306 / 1000, rows.slower.self_margin, 1e-6)
    assert.near(2.306 / 1000, rows.rare.total_margin, 1e-6)
    assert.same(
      { 10, 100, 1 },
      each({ "noisy", "slower", "rare" }, function(name)
        return difference:filter({ name = name }):info().totals.samples
      end)
    )
  end)

  it("marks what is within the noise in every table", function()
    for _, view in ipairs({ "--lines", "--tree", "--inverted", "--labels=route", "--callers=main", "--sort=total" }) do
      local text = diff_command(base, new, view).out
      assert.matches("Means of 5 and 5 runs. 95%% interval: %+2%d.%d%% to %+4%d.%d%%, so the change is beyond", text)
      assert.matches("%+10.0 ms +noise [^\n]*noisy", text)
      assert.matches("%+100 ms +%+31.0%% [^\n]*slower", text)
    end
  end)

  it("fails the gate only beyond both the limit and the noise", function()
    local result = diff_command(base, new, "--fail-over", "10%")
    assert.equal(1, result.status)
    assert.matches(
      "^\nFailed: time went from 323 ms to 434 ms %(%+34.4%% %+/%- 13.%d%%%); the limit is %+10%%\n$",
      result.err
    )
    assert.equal(0, diff_command(base, new, "--fail-over", "40%").status)
    result = diff_command(base, new, "--fail-over", "5%", "--function", "noisy")
    assert.equal(0, result.status)
    assert.matches("Passed: time under noisy went from 120 ms to 130 ms.*within the noise", result.err)
    assert.equal(1, diff_command(base, new, "--fail-over", "40%", "--function", "slower").status)
    assert.equal(1, diff_command(base, new, "--fail-over", "40%", "--callers", "slower").status)
    result = diff_command(base, new, "--fail-over", "5%", "--function", "renamed")
    assert.equal(2, result.status)
    assert.matches("nothing to judge: no sample passes %-%-function renamed", result.err)
  end)

  it("leaves out a run that was disturbed, and says so", function()
    local function runs(times)
      return each(times, function(time)
        return run({ work = time })
      end)
    end
    local slower = runs({ 120, 121, 119, 122, 118 })
    local difference = lprof.compare({ base = runs({ 100, 101, 190, 99, 100 }), new = slower })
    local info = difference:filter({ name = "work" }):info()
    assert.same({ { base = 4, new = 5 }, 0.1, 0.02 }, { info.runs, info.base.time, info.totals.time })
    assert.matches("disturbed: 1 of the base, and 0 of the new", info.warnings[1])
    for _, times in ipairs({ { 100, 101, 104, 99, 100 }, { 100, 101, 190, 99 }, { 60, 80, 100, 120, 190 } }) do
      assert.same({}, lprof.compare({ base = runs(times), new = slower }):info().warnings)
    end
  end)

  it("gates one run a side on the limit alone, and says so", function()
    local result = diff_command({ { work = 100 } }, { { work = 111 } }, "--fail-over", "10%")
    assert.equal(1, result.status)
    assert.matches("from 100 ms to 111 ms %(%+11.0%%%).*cannot tell noise from change", result.err)
  end)

  it("passes 95% of unchanged programs, and fails 95% of those that are a fifth slower", function()
    local random = Random.new(1)
    -- Each run varies by `spread`, and one in twenty takes `spike` times as long.
    local function runs(time, spread, spike)
      return each({ 1, 2, 3, 4, 5 }, function()
        local sum = 0
        for _ = 1, 12 do
          sum = sum + random:between(0, 1000) / 1000
        end
        return run({ work = time * math.exp(spread * (sum - 6)) * (random:one_in(20) and spike or 1) })
      end)
    end
    local function fails(before, after, limit)
      local info = lprof.compare({ base = before, new = after }):info()
      return gate.fails({ base = info.base.time, amount = info.totals.time, margin = info.margins.time }, limit) and 1
        or 0
    end
    for spread, spike in pairs({ [0.05] = 1, [0.03] = 1.6 }) do
      local trials, false_alarms, strict_alarms, caught = 150, 0, 0, 0
      random = Random.new(1)
      for _ = 1, trials do
        local before, same = runs(1000, spread, spike), runs(1000, spread, spike)
        false_alarms, strict_alarms = false_alarms + fails(before, same, 10), strict_alarms + fails(before, same, 0)
        caught = caught + fails(before, runs(1200, spread, spike), 10)
      end
      assert.is_true(false_alarms <= 0.05 * trials and strict_alarms <= 0.05 * trials, strict_alarms)
      assert.is_true(caught >= 0.95 * trials, caught)
    end
  end)

  it("gates snapshots on their memory outside Lua too", function()
    local before, after = shell.path(".lprof"), shell.path(".lprof")
    shell.lua(
      "local h = require 'lheap' T = {} h.dump((...)) h.external(T, 2e8) h.dump((select(2, ...)))",
      before,
      after
    )
    local result = command("diff", before, after, "--fail-over", "1000%")
    assert.equal(1, result.status)
    assert.matches("to 200 MB", result.err)
  end)

  it("refuses what is no comparison", function()
    local one, heap = run_file({ work = 1 }), "spec/fixtures/v2-heap.lprof"
    for cause, words in pairs({
      ["two files, or several runs"] = { one, one, one },
      ["one heap snapshot a side"] = { heap, heap, "--vs", heap },
      ["itself a difference"] = { "spec/fixtures/v2-diff.lprof", "--vs", "spec/fixtures/v2-alloc.lprof", one },
      ["different kinds"] = { one, "spec/fixtures/v2-alloc.lprof", "--vs", one },
    }) do
      local result = command("diff", table.unpack(words))
      assert.equal(2, result.status)
      assert.matches(cause, result.err)
    end
    assert.error_matches(function()
      lprof.compare({ base = {}, new = run({ work = 1 }) })
    end, "1 to 1000 runs")
    assert.error_matches(function()
      lprof.compare({ base = { one }, new = run({ work = 1 }) })
    end, "'base' must be a profile or a list of them")
  end)
end)

describe("a diff across an edit", function()
  local path = shell.path(".lua")

  local function record(lines)
    local output = shell.path(".lprof")
    shell.write(path, table.concat(lines, "\n"))
    shell.lua("require('lalloc').run({ output = (...) }, assert(loadfile((select(2, ...)))))", output, path)
    return assert(lprof.load(output))
  end

  local function making(count, name)
    return ("  for _ = 1, %d do local %s = {} end"):format(count, name)
  end

  local function changes(difference)
    local found = {}
    for _, row in ipairs(difference:lines({ metric = "count" })) do
      found[(row.removed and "removed " or "") .. row.line] = row.source == path and math.abs(row.self) > 9 and row.self
        or nil
    end
    return found
  end

  it("finds every line where a random edit has put it, though all cost the same", function()
    for seed = 1, 12 do
      local random, before, after, expected =
        Random.new(seed), { "local function work()" }, { "local function work()" }, {}
      for index = 1, 10 do
        local edit, kept = random:between(1, 5), ("  local kept%d = 1"):format(index)
        before[#before + 1] = edit ~= 1 and making(100, "a" .. index) or nil
        after[#after + 1] = edit == 4 and "  -- a comment" or nil
        after[#after + 1] = edit ~= 2 and making(edit == 3 and 150 or 100, "a" .. index) or nil
        expected[edit == 2 and "removed " .. #before or "" .. #after] = ({ 100, -100, 50 })[edit]
        before[#before + 1], after[#after + 1] = kept, kept
      end
      before[#before + 1], after[#after + 1] = "end work()", "end work()"
      local base = record(before)
      assert.same(expected, changes(record(after):diff(base, { edited = true })), seed)
    end
  end)

  it("follows functions that change places, and marks one that is gone", function()
    local first = { "local first = function()", making(100, "a"), "end" }
    local base = record({
      table.concat(first, "\n"),
      "local second = function()\n" .. making(100, "b") .. "\nend",
      "local function gone()\n" .. making(30, "c") .. "\nend",
      "first() second()\ngone()",
    })
    local difference = record({
      "local second = function()\n" .. making(120, "b") .. "\nend",
      table.concat(first, "\n"),
      "first() second()",
    }):diff(base, { edited = true })
    assert.same({ ["2"] = 20, ["removed 8"] = -30 }, changes(difference))
    assert.matches(" gone +%S+:7 %(removed%)\n", difference:render("text", { metric = "count" }))
  end)

  it("keeps a function whole when its first line changes and moves", function()
    local base = record({ "local function parse()", "local size = 1", making(100, "a"), "end", "parse()" })
    local newer = record({ "local size = 1", "local function parse(extra)", making(110, "a"), "end", "parse()" })
    local rows = newer:diff(base, { edited = true }):filter({ name = "parse" }):functions({ metric = "count" })
    assert.same({ "parse", 2, 10 }, { rows[1].name, rows[1].line, rows[1].self })
  end)

  it("tells apart functions whose first lines are alike, and follows one that is renamed", function()
    local function handlers(name, ...)
      local lines = { "local function on(f) f() return f end" }
      for _, count in ipairs({ ... }) do
        lines[#lines + 1] = "on(function()\n" .. making(count, "a") .. "\nend)"
      end
      lines[#lines + 1] = ("local function %s()\n%s\nend\n%s()"):format(name, making(700, "b"), name)
      return record(lines)
    end
    local base = handlers("old", 100, 200, 300)
    local difference = handlers("new", 50, 100, 200, 300):diff(base, { edited = true })
    assert.same({ ["3"] = 50 }, changes(difference))
    local rows = difference:functions({ metric = "count" })
    assert.same({ 2, 50 }, { rows[1].line, rows[1].self })
    assert.is_true(rows[#rows].self > -9)
  end)

  it("follows a file to another directory, and takes no namesake for it", function()
    local function checkout(...)
      local root, output, files = shell.directory(), shell.path(".lprof"), {}
      for index, name in ipairs({ ... }) do
        shell.output({ "mkdir", root .. "/" .. name })
        local source = ("local function %s()\n%s\nend\n%s()"):format(name, making(100, name), name)
        files[index] = shell.write(("%s/%s/init.lua"):format(root, name), source)
      end
      local source =
        "require('lalloc').run({ output = (...) }, function(_, ...) for _, f in ipairs({ ... }) do dofile(f) end end, ...)"
      shell.lua(source, output, table.unpack(files))
      return assert(lprof.load(output))
    end
    for _, base in ipairs({ checkout("json", "http"), checkout("json") }) do
      local difference = checkout("http"):diff(base, { edited = true })
      local row = require("spec.support.profiles").row(difference, "json", "count")
      assert.same({ -100, "json/init.lua" }, { row.self, row.source:sub(-13) })
    end
    local unchanged = checkout("http"):diff(checkout("json", "http"), { edited = true })
    assert.is_nil(require("spec.support.profiles").row(unchanged, "http"))
  end)

  it("reads no file that is not a script when a recording stops", function()
    local function is_read(extension)
      local file = shell.write(shell.path(extension), "return {}")
      shell.output({ "touch", "-a", "-d", "2001-01-01", file })
      shell.lua("require('lalloc').run(assert(load('return {}', '@' .. ...)))", file)
      return require("lfs").attributes(file, "access") > 1e9
    end
    if not is_read(".lua") then
      return pending("this file system keeps no times of access")
    end
    assert.is_false(is_read(".db"))
  end)

  it("puts a file's text in its page only while that is the newer text", function()
    local older, newer = { making(900, "costly"), making(50, "cheap") }, { making(60, "cheap") }
    local base = record(older)
    local profile = record(newer)
    local function embeds(result)
      return result:render("html"):find("local cheap", 1, true) ~= nil
    end
    assert.same({ true, true }, { embeds(profile), embeds(profile:diff(base, { edited = true })) })
    assert.same({ false, false }, { embeds(base), embeds(profile:diff(base)) })
    shell.write(path, table.concat(older, "\n"))
    assert.same({ false, false }, { embeds(profile), embeds(profile:diff(base, { edited = true })) })
  end)
end)

it("a comparison, a filter and each view that explores fail cleanly wherever memory runs out", function()
  local source = [[
    local lalloc, lheap, lprof = require "lalloc", require "lheap", require "lprof"
    local path, runs = %q, {}
    for index = 1, 3 do
      assert(io.open(path, "w")):write(("\n"):rep(index), "local function f(n) local _ = {} if n > 0 then f(n - 1) end end\n",
        "f(", index, ") require('lprof').frame()"):close()
      runs[index] = lalloc.run(assert(loadfile(path)))
    end
    local function compare() return lprof.compare({ base = { runs[1], runs[2] }, new = runs[3], edited = true }) end
    local difference, snapshot = compare(), lheap.snapshot()
    local function rendered(result, ...) if result then return result:render("text") end return nil, ... end
    local actions = {
      function() return rendered(compare()) end,
      function() return rendered(runs[1]:filter({ focus = "f", ignore = "nothing", name = "f" })) end,
      function() return runs[1]:render("json", { view = "callers", name = "f", by = "file" }) end,
      function() return snapshot:render("json", { view = "tree" }) end,
    }
    for _, view in ipairs({ "tree", "inverted", "callers" }) do
      actions[#actions + 1] = function() return difference:render("text", { view = view, name = "f", limit = 1 }) end
    end
    local id = snapshot:find("globals")[1].id
    for _, view in ipairs({ "tree", "find", "object" }) do
      actions[#actions + 1] = function() return snapshot:render("text", { view = view, text = "a", id = id, limit = 3 }) end
    end
    local tried = 0
    for _, action in ipairs(actions) do
      local whole, countdown = assert(action()), 0
      repeat
        countdown, tried = countdown + 1, tried + 1
        host.fail("own", countdown)
        local text, problem = action()
        local failed = host.fail("own") > 0
        assert(text == whole or failed and not text and problem:find("Cannot allocate memory"), problem or text)
      until not failed
    end
    return { tried = tried }
  ]]
  assert.is_true(shell.evaluate(source:format(shell.path(".lua")), { shell.HOSTS .. "/faulty" }).tried > 300)
end)
