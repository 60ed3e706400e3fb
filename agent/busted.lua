-- lprof.busted: adds the assertions about memory to busted and luassert.

-- busted may run on Lua 5.1, which has to meet the library's refusal before any syntax of 5.3.
require "lprof"
require "lprof.cli.assertions"
