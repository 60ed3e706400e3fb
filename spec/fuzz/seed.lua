-- Writes the fuzzer's first inputs: the fixtures' content, and a heap small enough to mutate quickly.
-- usage: seed.lua DIRECTORY

local envelope = require "spec.support.envelope"

local function write(name, file)
  local seed = assert(io.open(arg[1] .. "/" .. name, "wb"))
  seed:write(file:sub(13, 13), envelope.unwrap(file)):close()
end

for _, name in ipairs({ "v1-cpu", "v1-alloc", "v1-heap" }) do
  write(name, assert(io.open("spec/fixtures/" .. name .. ".lprof", "rb")):read("a"))
end
write("filtered", require("lheap").load("spec/fixtures/v1-heap.lprof"):filter({ owner = "mod" }):render("native"))
