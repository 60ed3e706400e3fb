-- Builds CMake projects that vendor lprof.

local lfs = require "lfs"
local shell = require "spec.support.shell"

local projects = {}

projects.ROOT = lfs.currentdir()

projects.STRICT = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wcast-qual -Wundef -Wredundant-decls -Werror"
projects.STRICT_C = projects.STRICT .. " -Wstrict-prototypes -Wmissing-prototypes -Wc++-compat"
projects.STRICT_CXX = projects.STRICT .. " -Wold-style-cast -Wzero-as-null-pointer-constant -Wmissing-declarations"

-- The flags and the sanitizer of the build under test are not a host's.
local ENVIRONMENT = "-u MAKEFLAGS -u LD_PRELOAD -u CC -u CXX -u CFLAGS -u CXXFLAGS -u LDFLAGS"

-- A new directory, with a space in its name.
function projects.directory()
  local path = shell.path(" a space")
  assert(lfs.mkdir(path))
  return path
end

-- A copy of Lua's sources. `edits` lists { file, pattern, replacement }.
function projects.lua_sources(version, edits)
  local sources, copy = ("%s/sources/lua%s"):format(shell.BUILD, version), projects.directory()
  if not lfs.attributes(sources) then
    shell.output({ "scripts/debian-source.sh", "lua" .. version, sources })
  end
  shell.output({ "sh", "-ec", 'cp "$0"/src/*.[ch] "$1"; rm "$1/lua.c" "$1/luac.c"', sources, copy })
  for _, edit in ipairs(edits or {}) do
    local text, count = shell.read(copy .. "/" .. edit[1]):gsub(edit[2], edit[3])
    assert(count == 1, edit[2])
    shell.write(copy .. "/" .. edit[1], text)
  end
  return copy
end

-- lprof's tree under a name with a space. CMake does not resolve the link.
function projects.lprof_sources()
  local path = projects.directory() .. "/lprof"
  assert(lfs.link(projects.ROOT, path, true))
  return path
end

-- Returns the result of the command, and the build directory.
function projects.configure(source, variables)
  local build = projects.directory()
  local words = { "cmake", "-Werror=dev", "-Werror=deprecated", "-S", source, "-B", build, env = ENVIRONMENT }
  for name, value in pairs(variables) do
    words[#words + 1] = ("-D%s=%s"):format(name, value)
  end
  return shell.run(words), build
end

-- Returns what the build printed. Anything on standard error is a failure, since that is where warnings go.
function projects.rebuild(build)
  local result = shell.run({ "cmake", "--build", build, env = ENVIRONMENT })
  assert(result.status == 0 and result.err == "", result.err)
  return result.out
end

-- Returns the build directory, and what the build printed.
function projects.build(source, variables)
  local result, build = projects.configure(source, variables)
  assert(result.status == 0 and result.err == "", result.err)
  return build, projects.rebuild(build)
end

-- Returns the defined global symbols that match none of the patterns, and the number of all.
function projects.other_symbols(nm, library, patterns)
  local others, count = {}, 0
  for name in shell.output({ nm, "-g", "--defined-only", library }):gmatch("%x+ %a (%S+)") do
    local matched = false
    for _, pattern in ipairs(patterns) do
      matched = matched or name:find(pattern)
    end
    others[#others + 1], count = not matched and name or nil, count + 1
  end
  return others, count
end

return projects
