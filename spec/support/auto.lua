-- Runs programs under lprof.auto.

local lfs = require "lfs"
local lprof = require "lprof"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"

local auto = {}

auto.PRELUDE = "local native, burn = require 'native', " .. profiles.BURN .. "\n"

-- Gives a function that touches a file, and runs Lua until that is gone.
auto.ASK = [[
  local function ask(path)
    assert(io.open(path, "w")):close()
    while require("lfs").attributes(path) do assert(native.wait_once(2)) end
  end ]]

-- Runs in a new directory. Returns the result, and the files left there in the order of their numbers.
function auto.watch(settings, source, directory)
  directory = directory or shell.directory()
  local script = shell.script(auto.PRELUDE .. source)
  local result = shell.run({ "env", "-C", directory, "LPROF=" .. settings, shell.LUA, "-l", "lprof.auto", script })
  local files = {}
  for name in lfs.dir(directory) do
    files[#files + 1] = name:find("[^.]") and directory .. "/" .. name or nil
  end
  table.sort(files, function(a, b)
    return #a < #b or #a == #b and a < b
  end)
  return result, files
end

function auto.names(files)
  return (table.concat(files, " "):gsub("%S*/", ""))
end

function auto.time_in(files, name)
  local sum = 0
  for _, path in ipairs(files) do
    sum = sum + (profiles.row(assert(lprof.load(path)), name) or { total = 0 }).total
  end
  return sum
end

return auto
