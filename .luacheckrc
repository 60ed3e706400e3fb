std = "lua54"
max_line_length = 120

-- Specs hold programs in long strings, and like the benchmarks keep tables only to have them in memory.
files["spec"] = { std = "+busted", max_line_length = 160, ignore = { "241" } }
files["spec/prosody/plugins"] = { read_globals = { "module" } }
files["bench"] = { ignore = { "241" } }
files["rockspec"] = { std = "+rockspec", allow_defined_top = true }
-- Definitions for editors have no bodies.
files["types"] = { unused = false }
files["**/*.d.lua"] = { unused = false }
files["examples/game/engine.lua"] = { unused = false, globals = { "engine" } }
files["examples/game/mods"] = { read_globals = { "engine" } }
