-- Builds Lua from Debian's source in many ways, and lprof to match.

local shell = require "spec.support.shell"
local version = require "spec.support.version"

local builds = {}

local SOURCES = ("%s/sources/lua%s/src"):format(shell.BUILD, version.NUMBER)
local COMMON_OBJECTS = shell.BUILD .. "/obj/common"

local function sh(directory, line)
  return shell.output({ "sh", "-ec", 'cd "$0"; ' .. line, directory })
end

-- Returns a directory with the sources and their objects. `edits` lists { file, pattern, replacement }.
function builds.lua(compiler, edits)
  local directory = shell.directory()
  sh(directory, ("cp %s/*.[ch] . && rm luac.c"):format(shell.quote(SOURCES)))
  for _, edit in ipairs(edits or {}) do
    local path = directory .. "/" .. edit[1]
    local text, count = shell.read(path):gsub(edit[2], edit[3])
    assert(count > 0, ("%s has no %s"):format(edit[1], edit[2]))
    shell.write(path, text)
  end
  sh(directory, compiler .. " -w -DLUA_USE_POSIX -DLUA_USE_DLOPEN -c *.c")
  sh(directory, compiler:gsub(" %-x c%+%+", "") .. " -w -Wl,-E *.o -lm -ldl -o lua")
  return { directory = directory, interpreter = directory .. "/lua", run = sh }
end

-- The arguments of `make` for lprof with this Lua's own headers. The objects that know nothing of Lua are taken
-- as they are from the build under test, though its flags differ.
function builds.make_command(lua, ...)
  return {
    "make",
    "-s",
    "modules",
    "CFLAGS=-O0",
    "LUA=" .. lua.interpreter,
    "LUA_INCDIR=" .. lua.directory,
    "BUILD=" .. lua.directory .. "/lprof",
    "COMMON_BUILD=" .. COMMON_OBJECTS,
    "--assume-old=" .. COMMON_OBJECTS .. "/settings",
    env = "MAKEFLAGS=",
    ...,
  }
end

-- From here on, `lua` uses an lprof that was built from its headers.
function builds.lprof_for(lua, ...)
  shell.output(builds.make_command(lua, ...))
  lua.command = ("%s/lprof/bin/lprof%s"):format(lua.directory, version.NUMBER)
  lua.env = "LUA_CPATH=" .. shell.quote(("%s/lprof/lib/lua/%s/?.so"):format(lua.directory, version.NUMBER))
end

return builds
