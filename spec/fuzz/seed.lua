-- Writes the fuzzers' first inputs: the fixtures' content, and heaps small enough to mutate quickly.
-- usage: seed.lua DIRECTORY HOST

local envelope = require "spec.support.envelope"

local function write(name, file)
  local seed = assert(io.open(arg[1] .. "/load/" .. name, "wb"))
  seed:write(file:sub(13, 13), envelope.unwrap(file)):close()
end

for _, name in ipairs({ "v1-cpu", "v1-alloc", "v1-heap" }) do
  write(name, assert(io.open("spec/fixtures/" .. name .. ".lprof", "rb")):read("a"))
end
write("filtered", require("lheap").load("spec/fixtures/v1-heap.lprof"):filter({ owner = "mod" }):render("native"))

local script = io.open(arg[1] .. "/dump.lua", "w")
assert(script)
  :write(require("spec.support.scenes").SMALL_HEAP, ("host.dump(%q)"):format(arg[1] .. "/core/small"))
  :close()
assert(os.execute(("MALLOC_TOP_PAD_=0 '%s' '%s/dump.lua'"):format(arg[2], arg[1])))
