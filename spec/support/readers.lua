-- Reads our exports with the programs that they are for.

local dkjson = require "dkjson"
local shell = require "spec.support.shell"

local readers = {}

readers.have_devtools = not os.getenv("LPROF_NO_DEVTOOLS")

-- A sanitizer's runtime must not be preloaded into them.
local CLEAN = "LD_PRELOAD="

function readers.devtools(oracle, ...)
  return (dkjson.decode(shell.output({ env = CLEAN, "node", "spec/oracles/" .. oracle .. ".mjs", ... })))
end

-- Returns pprof's output, which must come without a warning.
function readers.pprof(...)
  local result = shell.run({ env = CLEAN, "go", "tool", "pprof", ... })
  assert(result.status == 0 and result.err == "", result.err)
  return result.out
end

-- { flat, cumulative } by the last column of `pprof -top`.
function readers.pprof_top(path, ...)
  local rows = {}
  local words = { "-top", "-nodefraction=0", "-nodecount=100000", ... }
  words[#words + 1] = path
  local output = readers.pprof(table.unpack(words))
  for flat, cumulative, name in output:gmatch("\n *(%-?%d+)%a* +%S+%% +%S+%% +(%-?%d+)%a* +%S+%%  ([^\n]+)") do
    rows[name] = { tonumber(flat), tonumber(cumulative) }
  end
  return rows
end

-- Node's parser is strict where dkjson is not.
function readers.strict_json(path)
  local script = "JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(fs.readFileSync(process.argv[1])))"
  shell.output({ env = CLEAN, "node", "-e", script, path })
  return (dkjson.decode(shell.read(path)))
end

return readers
