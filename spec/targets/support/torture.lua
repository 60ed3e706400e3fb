-- Runs spec/support/torture.lua with its meddling, but asks for native frames only where there are any.
-- usage: torture.lua SEED true|false

if arg[2] == "false" then
  local lprof = require "lprof"
  local start = lprof.start
  function lprof.start(options)
    options.native = nil
    return start(options)
  end
end

dofile("spec/support/torture.lua")
