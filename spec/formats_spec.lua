local lfs = require "lfs"
local lprof = require "lprof"
local profiles = require "spec.support.profiles"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"

local with_devtools = readers.have_devtools and it or pending

local WORKLOAD = [[
  local burn, spin = ...
  local function descend(levels)
    if levels > 0 then descend(levels - 1) end
    burn(0.01)
  end
  local function in_c() spin(0.06) end
  descend(5)
  coroutine.wrap(in_c)()
]]

local function record(options)
  return (lprof.run(options, load(WORKLOAD, "@work.lua"), profiles.burn, require("native").spin))
end

local function saved(profile, extension)
  local path = shell.path(extension)
  assert(profile:save(path))
  return path
end

local NAMES = { "burn", "descend", "in_c", "native.spin" }

describe("an export", function()
  local profile, timed = record({ title = "work" }), record({ timeline = true })

  it("to JSON has the figures of the API", function()
    local document = readers.strict_json(saved(profile, ".json"))
    assert.same(profile:functions(), document.functions)
    assert.same(profile:lines(), document.lines)
    assert.same(profile:info().totals, document.info.totals)
    local totals = {}
    for _, node in ipairs(document.tree) do
      totals[node.parent] = (totals[node.parent] or 0) + node.total
    end
    for _, node in ipairs(document.tree) do
      assert.near(node.total, node.self + (totals[node.id] or 0), 1e-9)
    end
  end)

  it("to folded stacks has each stack's microseconds", function()
    local expected = profiles.stacks(profile)
    for folded, value in profile:render("folded"):gmatch("([^\n]+) (%d+)\n") do
      local stack = folded:gsub(" %([^;]*%)", "")
      assert.near(expected[stack] * 1e6, tonumber(value), 1)
      expected[stack] = nil
    end
    assert.same({}, expected)
  end)

  for kind, each in pairs({ ["without a timeline"] = profile, ["with a timeline"] = timed }) do
    with_devtools("to cpuprofile " .. kind .. " has the same times in DevTools", function()
      local summary, seen = readers.devtools("cpu-summary", saved(each, ".cpuprofile")), {}
      assert.equal(each:info().samples, summary.hitCount)
      -- The last sample may be split in two. The time after it has a known and an unknown part, and each may need one.
      local added = summary.samples - each:info().samples
      assert(added >= 0 and added <= 3, added)
      for _, row in ipairs(summary.functions) do
        seen[row.name] = row
      end
      for _, name in ipairs(NAMES) do
        assert.near(profiles.row(each, name).self * 1000, seen[name].selfMs, 0.1)
        assert.near(profiles.row(each, name).total * 1000, seen[name].totalMs, 0.1)
      end
      assert.same({ "work.lua", 2 }, { seen.descend.url, seen.descend.line })
      assert.is_true(seen.burn.lineTicks["3"] > 0)
    end)
  end

  it("to pprof has the same times and counts in pprof", function()
    local path = saved(profile, ".pb.gz")
    local times, counts = readers.pprof_top(path, "-unit=ns"), readers.pprof_top(path, "-sample_index=samples")
    for _, name in ipairs(NAMES) do
      local time, count = profiles.row(profile, name), profiles.row(profile, name, "samples")
      assert.near(time.self * 1e9, times[name][1], 1)
      assert.near(time.total * 1e9, times[name][2], 1)
      assert.same({ count.self, count.total }, counts[name])
    end
    assert.truthy(readers.pprof_top(path, "-unit=ns", "-lines")["descend work.lua:2"])
  end)

  it("to text answers what is slow", function()
    local text = profile:render("text")
    assert.matches("^work: [%d.]+ ms of cpu time, %d+ samples at [%d,]+ Hz", text)
    assert.matches("%d ms +[%d.]+%% +[%d.]+ ms +[%d.]+%% +native.spin +%[C%]\n", text)
    assert.matches("in_c +work.lua:6\n", text)
    assert.matches("descend %* +work.lua:2\n[^\n]*  burn", profile:render("text", { view = "tree", limit = 99 }))
    assert.matches("\n  and %d+ more\n$", profile:render("text", { view = "inverted", limit = 2 }))
  end)

  it("of an empty profile is valid", function()
    local empty = require("spec.support.books").start_unaudited({ interval = 60 }):stop()
    assert.same({}, readers.strict_json(saved(empty, ".json")).functions)
    assert.same({}, readers.strict_json(saved(empty, ".cpuprofile")).samples)
    assert.same({}, lprof.load(saved(empty, ".lprof")):functions())
    assert.matches("0 samples", empty:render("text"))
  end)

  it("keeps hostile names as text", function()
    local name = 'a"b;c\n\27[31m\0</script>漢\xFF'
    local source = ("local t = {} t[%q] = %s t[%q](0.05)"):format(name, profiles.BURN, name)
    local hostile = lprof.run({ title = name }, load(source, "=x;\n\xFE"))
    assert.equal("t." .. name, hostile:functions()[1].name)
    assert.equal("t." .. name:gsub("\xFF", "\u{FFFD}"), readers.strict_json(saved(hostile, ".json")).functions[1].name)
    readers.strict_json(saved(hostile, ".cpuprofile"))
    local escaped = [[t.a"b;c\x0a\x1b[31m\x00</script>漢\xff]]
    assert.matches(escaped, hostile:render("text"), 1, true)
    assert.matches(escaped:gsub(";", "\\x3b"), hostile:render("folded"), 1, true)
    assert.truthy(readers.pprof_top(saved(hostile, ".pb.gz"), "-unit=ns")[escaped])
  end)
end)

describe("a native file", function()
  local profile = record({ title = "kept", timeline = true })
  local bytes = profile:render("native")

  local function problem(content)
    local loaded, message, errno = lprof.load(shell.write(shell.path(".lprof"), content))
    assert.is_nil(loaded)
    assert.is_number(errno)
    return message
  end

  it("holds everything", function()
    local loaded = assert(lprof.load(saved(profile, ".LPROF")))
    assert.same(profile:info(), loaded:info())
    assert.same(profile:tree(), loaded:tree())
    assert.same(profile:lines(), loaded:lines())
    assert.same(profile:timeline(), loaded:timeline())
    local difference = lprof.start():stop():diff(profile)
    assert.same(difference:functions(), lprof.load(saved(difference, "")):functions())
  end)

  it("of version 1 still opens", function()
    local loaded = assert(lprof.load("spec/fixtures/v1-cpu.lprof"))
    assert.equal(shell.read("spec/fixtures/v1-cpu.folded"), loaded:render("folded"))
    assert.equal(loaded:info().samples, #loaded:timeline())
  end)

  it("of version 2 still opens, with its warnings", function()
    for kind, warnings in pairs({ cpu = 1, alloc = 0 }) do
      local loaded = assert(lprof.load(("spec/fixtures/v2-%s.lprof"):format(kind)))
      assert.equal(shell.read(("spec/fixtures/v2-%s.folded"):format(kind)), loaded:render("folded"))
      assert.equal(warnings, #loaded:info().warnings)
    end
  end)

  it("is refused with the cause if it is missing, empty, foreign or newer", function()
    assert.same({ nil, "spec/none.lprof: No such file or directory", 2 }, { lprof.load("spec/none.lprof") })
    assert.matches("Is a directory", (select(2, lprof.load("spec"))))
    assert.matches("is empty", problem(""))
    assert.matches("not an lprof file", problem(profile:render("json")))
    assert.matches("newer lprof", problem(require("spec.support.envelope").wrap("", 1, 3)))
  end)

  it("is refused if it is cut short or altered anywhere", function()
    for at = 1, #bytes - 1, #bytes // 150 + 1 do
      assert.matches("truncated", problem(bytes:sub(1, at)))
      problem(bytes:sub(1, at - 1) .. string.char(bytes:byte(at) ~ 4) .. bytes:sub(at + 1))
    end
    assert.matches("damaged", problem(bytes .. "\n"))
  end)

  it("with a valid checksum over altered content is refused or usable", function()
    local envelope = require "spec.support.envelope"
    local content, path, refused = envelope.unwrap(bytes), shell.path(".lprof"), 0
    math.randomseed(1)
    for _ = 1, 400 do
      local at = math.random(#content)
      local altered = content:sub(1, at - 1) .. string.char(math.random(0, 255)) .. content:sub(at + 1)
      local loaded = lprof.load(shell.write(path, envelope.wrap(altered, 1, 2)))
      refused = refused + (loaded and 0 or 1)
      for _, format in ipairs(loaded and { "text", "json", "pprof", "native" } or {}) do
        assert.is_string(loaded:render(format))
      end
    end
    assert.is_true(refused > 20 and refused < 380)
  end)

  it("appears whole or not at all", function()
    local directory = shell.directory()
    local path = shell.write(directory .. "/out.lprof", "older")
    local source = ("print(require('lprof').load(%q):save(%q))"):format(saved(profile, ".lprof"), path)
    local limited = "trap '' XFSZ; (ulimit -f 0; exec \"$@\") | cat"
    assert.matches("File too large", shell.output({ "sh", "-c", limited, "sh", shell.LUA, "-e", source }))
    assert.equal("older", shell.read(path))
    assert(os.remove(path) and lfs.rmdir(directory))
    assert.same({ nil, "/dev/full: No space left on device", 28 }, { profile:save("/dev/full") })
  end)
end)

describe("the fixtures", function()
  local contents = require "spec.support.contents"
  local lheap = require "lheap"
  local sections = require "spec.support.sections"

  local names = {}
  for file in lfs.dir("spec/fixtures") do
    names[#names + 1] = file:match("^(.*)%.lprof$")
  end
  table.sort(names)

  for _, name in ipairs(names) do
    it(("open whole: %s"):format(name), function()
      local path = ("spec/fixtures/%s.lprof"):format(name)
      local lines, loaded = contents.of(path)
      local expected = {}
      for line in io.lines(("spec/fixtures/contents/%s.txt"):format(name)) do
        expected[#expected + 1] = line
      end
      for index = 1, math.max(#expected, #lines) do
        assert.equal(expected[index], lines[index])
      end

      -- No query shows the digests, or a profile's callers. Saving them again shows that they were read.
      local again = sections.of(loaded:render("native"))
      for tag, content in pairs(name:find("^v1") and {} or sections.of(shell.read(path))) do
        assert(again[tag] == content, "section " .. tag .. " has changed")
      end
    end)
  end

  it("have every section that the format documents, in each kind of file that can have it", function()
    local PROFILE, SNAPSHOT = 1, 2
    local found, documented, either = { [PROFILE] = {}, [SNAPSHOT] = {} }, {}, {}
    for _, name in ipairs(names) do
      local bytes = shell.read(("spec/fixtures/%s.lprof"):format(name))
      for tag in pairs(name:find("^v2") and sections.of(bytes) or {}) do
        found[bytes:byte(13)][tag], either[tag] = true, true
      end
    end
    for tag in shell.read("docs/formats.md"):match("| Tag | Section |(.-)\n\n"):gmatch("\n| (%d+) |") do
      documented[tonumber(tag)] = true
    end
    assert.same(documented, either)
    for _, tag in ipairs({ 1, 2, 3, 6 }) do
      assert.same({ tag, true, true }, { tag, found[PROFILE][tag], found[SNAPSHOT][tag] })
    end
  end)

  -- Lines 1 to 3 of mods/spawn.lua each keep a table that line 2 of class.lua has made.
  it("keep the lines that led to a snapshot's sites", function()
    local snapshot = lheap.load("spec/fixtures/v2-heap-sites.lprof")
    local lines = {}
    for _, leak in ipairs(snapshot:leaks(lheap.load("spec/fixtures/v2-heap-exec.lprof"))) do
      for _, site in ipairs(leak.sites) do
        for _, caller in ipairs(site.source == "class.lua" and site.line == 2 and site.callers or {}) do
          lines[caller.source .. ":" .. caller.line] = true
        end
      end
    end
    assert.same({ ["mods/spawn.lua:1"] = true, ["mods/spawn.lua:2"] = true, ["mods/spawn.lua:3"] = true }, lines)
  end)
end)
