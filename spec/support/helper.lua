-- busted loads this before the specs.

require "spec.support.books"
local noise = require "spec.support.noise"

-- Only a figure that misses its tolerance is measured again. Any other failure stands at once.
require("busted").subscribe({ "test", "start" }, function(spec)
  spec.run = spec.run and noise.allowed_for(spec.run, noise.MISSED)
  return nil, true
end)
