-- What the example game must have left in its directory, however it was built.

local assert = require "luassert"
local lheap = require "lheap"
local lprof = require "lprof"

return function(directory, printed)
  assert.matches("\nslow frame 7331: ", printed)
  local profile = assert(lprof.load(directory .. "/frames.lprof"))
  assert.equal(10000, profile:info().frames)
  assert.equal("forecast_storm", profile:filter({ frame = 7331 }):functions()[1].name)
  local before, after =
    assert(lheap.load(directory .. "/before.lprof")), assert(lheap.load(directory .. "/after.lprof"))
  assert.equal(after:info().gc_bytes, after:info().bytes)
  assert.equal("Errand", after:leaks(before)[1].class)
end
