local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"
local sections = require "spec.support.sections"
local shell = require "spec.support.shell"

local CALLERS, TABLE = 6, 2

-- No other line 901 makes a table.
local LIBRARY = ("\n"):rep(900)
  .. [[
local function make() local made = {} return made end
local library = { make = make }
function library.deep(levels) local made = levels == 0 and make() or library.deep(levels - 1) return made end
function library.protected() local _, made = pcall(make) return made end
function library.forever() while true do coroutine.yield(make()) end end
function library.finalize() make() end
return library
]]

local function chunk(source, name, ...)
  return assert(load(source, "@" .. name))(...)
end

-- How many of the library's tables each line has called for, by the saved file.
local function calling_lines(profile)
  local file = sections.of(profile:render("native"))
  local cells, counts = sections.cells(file[1]), {}
  for _, part in ipairs(sections.list(file[CALLERS], 6)) do
    local cell = cells[part[1] + 1]
    if cell[2] == 901 and cell[3] == TABLE then
      counts[part[2]] = (counts[part[2]] or 0) + part[4] // 2
    end
  end
  return counts
end

local function record(program, options, ...)
  local library = chunk(LIBRARY, "library.lua")
  return (assert(lalloc.run(options or {}, assert(load(program, "@program.lua")), library, ...)))
end

local function load_file(module, file)
  return module.load(shell.write(shell.path(".lprof"), file))
end

local TWO_LINES = [[
local library, kept = ..., select(2, ...) or {}
for index = 1, 30 do
  kept[index] = library.make()
  if index % 3 == 0 then kept[-index] = library.make() end
end]]

-- One byte between samples draws every table, with a chance of 1 - e^-48.
for mode, sample_bytes in pairs({ exact = 0, sampled = 1 }) do
  describe("in " .. mode .. " mode, an allocation's calling line", function()
    local function lines_of(program, ...)
      return calling_lines(record(program, { sample_bytes = sample_bytes }, ...))
    end

    it("tells two lines of one function apart", function()
      assert.same({ [3] = 30, [4] = 10 }, lines_of(TWO_LINES))
    end)

    it("lies beyond the library's own calls, C functions and coroutines", function()
      local program = [[local library = ...
        local resume = coroutine.wrap(library.forever)
        for levels = 1, 20 do
          library.deep(levels)
          library.deep(levels) library.deep(0)
          library.protected()
          pcall(library.make)
          resume()
          resume()
        end]]
      assert.same({ [4] = 20, [5] = 40, [6] = 20, [7] = 20, [8] = 20, [9] = 20 }, lines_of(program))
    end)

    it("is that of the nearest file, or of the caller of a function that made a tail call", function()
      local between = [[local library = ...
        return function() return library.make() end,
          function() local made = library.make() return made end]]
      local program = [[local library, between = ...
        local by_tail_call, by_call = load(between, "@between.lua")(library)
        for _ = 1, 5 do
          by_tail_call()
          by_call() by_call()
        end]]
      assert.same({ [3] = 10, [4] = 5 }, lines_of(program, between))
    end)

    it("is not in another copy of the same file", function()
      local name = ("long/"):rep(20) .. "library.lua"
      local first = chunk(LIBRARY, name)
      local second = chunk("local make = ... return function() local made = make() return made end", name, first.make)
      assert.same({ [2] = 4, [3] = 4 }, lines_of("local _, make = ... for _ = 1, 4 do\nmake()\nmake() end", second))
    end)

    it("is unknown in a finalizer, and beyond the recording's depth", function()
      local program = [[local library = ...
        setmetatable({}, { __gc = library.finalize }) collectgarbage()
        library.deep(140) library.deep(400)
        library.deep(100)]]
      assert.same({ [0] = 3, [4] = 1 }, lines_of(program))
    end)
  end)
end

describe("calling lines", function()
  it("change no report or export", function()
    local profile = record(TWO_LINES .. " require('lprof').frame()")
    local file = profile:render("native")
    local plain = assert(load_file(lprof, sections.replace(file)))
    local split = assert(load_file(lprof, sections.replace(file, CALLERS, sections.of(file)[CALLERS])))
    for _, format in ipairs({ "text", "json", "html", "pprof", "folded", "heapprofile" }) do
      assert.equal(plain:render(format), split:render(format))
      assert.equal(plain:filter({ frame = 1 }):render(format), split:filter({ frame = 1 }):render(format))
    end
  end)

  it("survive saving, loading and merging", function()
    local profile = record(TWO_LINES)
    local loaded = assert(load_file(lprof, profile:render("native")))
    assert.equal(profile:render("native"), loaded:render("native"))
    assert.same({ [3] = 60, [4] = 20 }, calling_lines(loaded:merge(profile)))
  end)

  it("cancel in a diff, wherever they are", function()
    local profiles = {}
    for index, program in ipairs({ "local library = ...\nlibrary.make()", "local library = ... library.make()" }) do
      profiles[index] = record(program)
    end
    assert.is_nil(sections.of(profiles[1]:diff(profiles[2]):render("native"))[CALLERS])
  end)

  it("survive in a snapshot's file, which also opens without them", function()
    local file = shell.lua(([[
      local library, kept = load(%q, "@library.lua")(), {}
      require("lalloc").start()
      load(%q, "@program.lua")(library, kept)
      io.write(require("lheap").snapshot():render("native"))]]):format(LIBRARY, TWO_LINES))
    local found = sections.of(file)
    local live = {}
    for _, part in ipairs(sections.list(found[CALLERS], 6)) do
      live[part[2] .. ": " .. part[6] // 2] = true
    end
    assert.is_true(live["3: 30"] and live["4: 10"])
    local loaded = assert(load_file(lheap, file))
    assert.equal(file, loaded:render("native"))
    local plain = assert(load_file(lheap, sections.replace(file, 3, found[3])))
    assert.equal(plain:render("heapsnapshot"), loaded:render("heapsnapshot"))
  end)

  it("are refused if they do not add up to the cells that they split", function()
    local file = record(TWO_LINES):render("native")
    local function with(change)
      local parts = sections.list(sections.of(file)[CALLERS], 6)
      change(parts)
      local content = sections.uints(#parts)
      for _, part in ipairs(parts) do
        content = content .. sections.uints(table.unpack(part))
      end
      return load_file(lprof, sections.replace(file, CALLERS, content))
    end
    assert(with(function() end))
    for field, value in ipairs({ 1000, 1 << 32, 1 << 40, 1 }) do
      local _, problem = with(function(parts)
        parts[1][field] = value
      end)
      assert.matches("damaged", problem)
    end
    assert.matches("damaged", select(2, with(table.remove)))
    local cpu = shell.read("spec/fixtures/v2-cpu.lprof")
    assert.matches("damaged", select(2, load_file(lprof, sections.replace(cpu, CALLERS, "\0"))))
  end)
end)
