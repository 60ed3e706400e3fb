-- Writes the fuzzers' first inputs: the fixtures' content, and heaps small enough to mutate quickly.
-- usage: seed.lua DIRECTORY HOST

local envelope = require "spec.support.envelope"
local sections = require "spec.support.sections"

local function write(name, file, addendum, tag)
  local seed = assert(io.open(arg[1] .. "/load/" .. name, "wb"))
  addendum = (tag and string.char(tag) or "") .. (addendum or "")
  seed:write(string.char(file:byte(13) | (tag and 2 or 0) | #addendum << 2), envelope.unwrap(file), addendum):close()
end

for _, name in ipairs({ "v1-cpu", "v1-alloc", "v1-heap" }) do
  write(name, assert(io.open("spec/fixtures/" .. name .. ".lprof", "rb")):read("a"))
end
local one_label_on_two_parts = string.char(1, 1, 1, 2, 2, 0, 1, 2, 2, 2, 2, 1, 0, 2, 2, 2, 2)
write("labelled", assert(io.open("spec/fixtures/v2-labels.lprof", "rb")):read("a"), one_label_on_two_parts)
local with_peak = assert(io.open("spec/fixtures/v2-peak.lprof", "rb")):read("a")
local found = sections.of(with_peak)
local cells = #sections.cells(found[1])
write("peak", with_peak, string.char(0, cells) .. ("\2"):rep(cells) .. string.char(2, 0, 9, 0, 5, 9, cells), 4)
write("callers", with_peak, found[6], 6)
write("filtered", require("lheap").load("spec/fixtures/v1-heap.lprof"):filter({ owner = "mod" }):render("native"))

local script = io.open(arg[1] .. "/dump.lua", "w")
assert(script)
  :write(require("spec.support.scenes").SMALL_HEAP, ("host.dump(%q)"):format(arg[1] .. "/core/small"))
  :close()
assert(os.execute(("MALLOC_TOP_PAD_=0 '%s' '%s/dump.lua'"):format(arg[2], arg[1])))
