-- Runs spec/support/torture.lua with its meddling, within what the target can do.
-- usage: torture.lua SEED HAS_NATIVE_FRAMES INTERVAL

local lprof = require "lprof"

local start = lprof.start
function lprof.start(options)
  options.native, options.interval = options.native and arg[2] == "true", tonumber(arg[3])
  return start(options)
end

dofile("spec/support/torture.lua")
