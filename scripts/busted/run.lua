-- The busted command picks its own interpreter, which may be 5.1.
require "busted.runner" { standalone = false }
