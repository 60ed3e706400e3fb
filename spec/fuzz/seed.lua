-- Writes the fuzzers' first inputs: the fixtures' content, and heaps small enough to mutate quickly.
-- usage: seed.lua DIRECTORY INTERPRETER...   the first one must find the modules

local envelope = require "spec.support.envelope"
local handmade = require "spec.support.handmade"
local image = require "spec.fuzz.image"
local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"
local scenes = require "spec.support.scenes"
local sections = require "spec.support.sections"

local function write(name, ...)
  assert(assert(assert(io.open(arg[1] .. "/" .. name, "wb")):write(...)):close())
end

-- The order in which sections are written.
local TAGS = { 2, 3, 5, 6, 4, 7, 8, 9, 10, 11, 12 }
local WHOLE_FILE = "\x80"
local seeded = { true }

local function write_native(name, file)
  local found = file:byte(9) > 1 and sections.of(file) or {}
  local parts = { string.char(file:byte(13)), envelope.unwrap(file) }
  for _, tag in ipairs(TAGS) do
    parts[#parts + 1] = found[tag] and "\xFF\xFE\xFDtag" .. string.char(tag) .. found[tag] or nil
    seeded[tag] = seeded[tag] or found[tag]
  end
  write("load/" .. name, table.concat(parts))
end

for name in assert(io.popen("ls spec/fixtures")):lines() do
  if name:find("%.lprof$") then
    local file = assert(io.open("spec/fixtures/" .. name, "rb")):read("a")
    write_native(name, file)
    if name:find("alloc") then
      write("load/whole-" .. name, WHOLE_FILE, file)
    end
  end
end
write_native("timeline", (handmade.profile(handmade.SERVER)))
write_native("filtered", lheap.load("spec/fixtures/v1-heap.lprof"):filter({ owner = "mod" }):render("native"))

-- This one has digests, calling lines, kept frames and a warning.
local recorded = lalloc.run({ depth = 1, timeline = true, slow_frames = 1e-6 }, function()
  for round = 1, 2 do
    lprof.with({ mod = round }, lprof.zone, "request", sections.uints, 1, 2)
    lprof.frame()
  end
end)
write_native("recorded", recorded:render("native"))
write_native(
  "compared",
  lprof.compare({ base = { recorded, recorded }, new = recorded:merge(recorded) }):render("native")
)

-- A new interpreter has a small heap. Its objects have sites and calling lines.
local WITH_SITES = [[
  local recording, snapshot, write = require("lalloc").start(), require("lheap").snapshot, io.write
  local made = load("return function() return {} end", "@library.lua")()()
  local loaded, globals = package.loaded, _G
  for name in pairs(loaded) do loaded[name], globals[name] = nil end
  write(snapshot():render("native"))]]
local child = assert(io.popen(("'%s' -e '%s'"):format(arg[2], WITH_SITES)))
write_native("sites", child:read("a"))
assert(child:close())

local header = assert(io.open("core/format/container.h")):read("a")
for name, tag in header:gmatch("(SECTION_%u+) = (%d+)") do
  assert(seeded[tonumber(tag)], "no seed has " .. name)
end

-- It stands in a coroutine, below a metamethod, a protected call, a tail call and a recursion.
local BUSY = scenes.SMALL_HEAP
  .. [[
utf8, math, debug, package.loaded.utf8, package.loaded.math, package.loaded.debug = nil
local function descend(levels, ...)
  local text, flag = "level " .. levels, levels > 1
  if levels > 0 then return descend(levels - 1, text, flag) + 1 end
  for key in ("word"):gmatch("%a+") do return setmetatable({}, { __index = stand_still })[key] end
end
collectgarbage()
coroutine.wrap(function() pcall(function() return descend(3) end) end)()
]]

for index = 2, #arg do
  write("memory/" .. index, image.of(arg[index], BUSY))
end
write("core/first", image.of(arg[2], BUSY, true))
