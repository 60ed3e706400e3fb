std = "lua54"
max_line_length = 120

files["spec"] = { std = "+busted" }
files["rockspec"] = { std = "+rockspec", allow_defined_top = true }
-- Definitions for editors have no bodies.
files["types"] = { unused = false }
files["examples/game/engine.lua"] = { unused = false, globals = { "engine" } }
files["examples/game/mods"] = { read_globals = { "engine" } }
