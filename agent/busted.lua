-- lprof.busted: adds the assertions about memory to busted and luassert. Loaded by busted's helper, or as the
-- helper, it also labels samples by test.

-- busted may run on Lua 5.1, which has to meet the library's refusal before any syntax of 5.3.
require "lprof"
require "lprof.cli.assertions"

-- A program that has only luassert must not load busted on our account.
local busted = package.loaded.busted
if type(busted) == "table" and busted.subscribe then
  require "lprof.cli.test_labels"(busted)
end
