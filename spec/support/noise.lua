-- Other work on the machine can spoil one measurement, but a fault spoils all three.

local version = require "spec.support.version"

local noise = {}

-- What assert.near says. The bounds below use the same words, so that they too are measured again.
noise.MISSED = "Expected values to be near"

local function check_bound(holds, bound, side, figure, detail)
  if not holds then
    error(("%s %g or %s, but got %g %s"):format(noise.MISSED, bound, side, figure, detail or ""), 3)
  end
end

function noise.at_least(least, figure, detail)
  check_bound(figure >= least, least, "above", figure, detail)
end

function noise.at_most(most, figure, detail)
  check_bound(figure <= most, most, "below", figure, detail)
end

-- Gives a function that runs `check`, and again while it fails with a message that matches `pattern`. Each repeat is
-- reported. To hunt a fault that shows only now and then, set SPEC_TRIES=1.
function noise.allowed_for(check, pattern)
  return function()
    for _ = 2, tonumber(os.getenv("SPEC_TRIES")) or 3 do
      local passed, problem = pcall(check)
      if passed then
        return
      end
      -- A crash is never noise.
      local message = tostring(type(problem) == "table" and problem.message or problem)
      if not message:find(pattern) or message:find("ended with") then
        error(problem, 0)
      end
      io.stderr:write("\nTrying again after: ", (message:gsub("%s+", " ")), "\n")
      version.close_scoped()
    end
    check()
  end
end

return noise
