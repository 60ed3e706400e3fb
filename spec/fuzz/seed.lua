-- Writes the fuzzers' first inputs: the fixtures' content, and heaps small enough to mutate quickly.
-- usage: seed.lua DIRECTORY HOST

local envelope = require "spec.support.envelope"
local handmade = require "spec.support.handmade"
local sections = require "spec.support.sections"

-- The order in which sections are written.
local TAGS = { 3, 5, 6, 4, 7, 8, 9, 10, 11, 12 }

local function write(name, file)
  local seed = assert(io.open(arg[1] .. "/load/" .. name, "wb"))
  seed:write(string.char(file:byte(13)), envelope.unwrap(file))
  local found = file:byte(9) > 1 and sections.of(file) or {}
  for _, tag in ipairs(TAGS) do
    seed:write(found[tag] and "\xFF\xFE\xFDtag" .. string.char(tag) .. found[tag] or "")
  end
  seed:close()
end

for _, name in ipairs({
  "v1-cpu",
  "v1-alloc",
  "v1-heap",
  "v2-heap",
  "v2-labels",
  "v2-peak",
  "v2-zones",
  "v2-tracks",
  "v2-diff",
}) do
  write(name, assert(io.open("spec/fixtures/" .. name .. ".lprof", "rb")):read("a"))
end
write("timeline", (handmade.profile(handmade.SERVER)))
write("filtered", require("lheap").load("spec/fixtures/v1-heap.lprof"):filter({ owner = "mod" }):render("native"))

local script = io.open(arg[1] .. "/dump.lua", "w")
assert(script)
  :write(require("spec.support.scenes").SMALL_HEAP, ("host.dump(%q)"):format(arg[1] .. "/core/small"))
  :close()
assert(os.execute(("MALLOC_TOP_PAD_=0 '%s' '%s/dump.lua'"):format(arg[2], arg[1])))
