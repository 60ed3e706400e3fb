-- Hosts that vendor lprof with CMake. Each compiles all of it, so plain `make test` leaves these out.

local check_game = require "spec.vendoring.game"
local lfs = require "lfs"
local lheap = require "lheap"
local lprof = require "lprof"
local profiles = require "spec.support.profiles"
local projects = require "spec.vendoring.projects"
local shell = require "spec.support.shell"

local PREFIXES = { "^lprof_", "^luaopen_" }

local function check_host(build)
  shell.output({ "env", "-C", build, "./host" })
  local profile = assert(lprof.load(build .. "/time.lprof"))
  assert.near(75, profiles.share(profile, "heavy"), 15)
  assert.near(25, profiles.share(profile, "light"), 15)
  local last_line = shell.read("viewer/profile/page.js"):match("[^\n]+\n$")
  assert.truthy(shell.read(build .. "/time.html"):find(last_line, 1, true))

  local snapshot, crates = assert(lheap.load(build .. "/heap.lprof")), nil
  assert.equal(snapshot:info().gc_bytes, snapshot:info().bytes)
  for _, row in ipairs(snapshot:classes()) do
    crates = row.name == "Crate" and row.count or crates
  end
  assert.equal(321, crates)
end

describe("a strict host in C, with Clang, LTO, unity builds and a patched Lua,", function()
  local build, lua

  lazy_setup(function()
    lua = projects.lua_sources("5.4", {
      { "lobject.h", "typedef struct Table {%s+CommonHeader;", "%0 void *engine[ENGINE_FIELDS];" },
      { "lstate.h", "typedef struct CallInfo {", "%0 void *engine[ENGINE_FIELDS];" },
    })
    build = projects.build("spec/vendoring/c_host", {
      LPROF_SOURCES = projects.lprof_sources(),
      LUA_SOURCES = lua,
      CMAKE_C_COMPILER = "clang",
      CMAKE_C_FLAGS = projects.STRICT_C,
      CMAKE_BUILD_TYPE = "Debug",
      CMAKE_C_FLAGS_DEBUG = "",
      CMAKE_INTERPROCEDURAL_OPTIMIZATION = "ON",
      CMAKE_UNITY_BUILD = "ON",
    })
  end)

  it("records from its shared library, beside its own map_put", function()
    check_host(build)
  end)

  it("gets no symbol without a prefix, hidden or not", function()
    local others, count = projects.other_symbols("nm", build .. "/lprof/liblprof.a", PREFIXES)
    assert.same({}, others)
    assert.is_true(count > 1000)
  end)

  it("installs nothing of lprof", function()
    local prefix = projects.directory()
    shell.output({ "cmake", "--install", build, "--prefix", prefix })
    assert(lfs.rmdir(prefix))
  end)

  it("compiles nothing again after CMake has run again", function()
    shell.output({ "cmake", build })
    assert.not_matches("Building", projects.rebuild(build))
  end)

  it("works the layout out again when Lua's headers change", function()
    local function facts()
      return shell.read(build .. "/lprof/generated/host_facts.h")
    end
    local before = facts()
    shell.write(lua .. "/lstate.h", (shell.read(lua .. "/lstate.h"):gsub("ENGINE_FIELDS", "%0 + 1")))
    shell.output({ "cmake", "--build", build, "--target", "lprof_host_facts" })
    assert.not_equal(before, facts())
  end)
end)

describe("a strict host in C++ alone, with GCC, FetchContent and Lua 5.3 as C++,", function()
  it("records with a shared lprof", function()
    local build = projects.build("spec/vendoring/cxx_host", {
      LPROF_SOURCES = projects.lprof_sources(),
      LUA_SOURCES = projects.lua_sources("5.3"),
      CMAKE_C_COMPILER = "gcc",
      CMAKE_CXX_COMPILER = "g++",
      CMAKE_C_FLAGS = projects.STRICT_C .. " -std=c99",
      CMAKE_CXX_FLAGS = projects.STRICT .. " -Wa,--noexecstack",
      CMAKE_BUILD_TYPE = "Release",
      CMAKE_C_FLAGS_RELEASE = "-DNDEBUG",
      CMAKE_CXX_FLAGS_RELEASE = "-DNDEBUG -DLUA_32BITS",
      BUILD_SHARED_LIBS = "ON",
    })
    assert.matches("_Z%d+lua_gettop", shell.output({ "nm", "-D", build .. "/liblua.so" }))
    assert.matches("liblprof.so", shell.output({ "readelf", "-d", build .. "/host" }), 1, true)
    check_host(build)
  end)
end)

describe("the example game", function()
  local MODS = projects.ROOT .. "/examples/game/mods"

  it("records with the system's Lua and the posix target", function()
    local build = projects.build("examples/game", { LPROF_SYSTEM = "posix", CMAKE_C_FLAGS = projects.STRICT })
    check_game(build, shell.output({ "env", "-C", build, "./game", MODS }))
    assert.same({}, (projects.other_symbols("nm", build .. "/lprof/liblprof.a", PREFIXES)))
    assert.is_nil(shell.output({ "ar", "t", build .. "/lprof/liblprof.a" }):find("perf.c.o", 1, true))
  end)

  it("runs with LPROF_DISABLE, which compiles nothing of lprof", function()
    local build, printed = projects.build("examples/game", { LPROF_DISABLE = "ON", CMAKE_C_FLAGS = projects.STRICT })
    assert.equal(3, select(2, printed:gsub("Building C object", "")))
    assert.equal("", shell.output({ "env", "-C", build, "./game", MODS }))
    assert.is_nil(shell.read(build .. "/frames.lprof"))
  end)
end)

describe("configuring", function()
  -- Returns all that CMake printed, on one line.
  local function configure(before, after, variables)
    local source = projects.directory()
    local text = 'cmake_minimum_required(VERSION 3.19)\nproject(host C)\n%s\nadd_subdirectory("%s" lprof)\n%s\n'
    shell.write(source .. "/CMakeLists.txt", text:format(before, projects.ROOT, after or ""))
    local result = projects.configure(source, variables or {})
    return (("status %d: %s%s"):format(result.status, result.out, result.err):gsub("%s+", " "))
  end

  local function target_with(header)
    local directory = projects.directory()
    shell.write(directory .. "/lua.h", header)
    return ('add_library(lua INTERFACE)\ntarget_include_directories(lua INTERFACE "%s")'):format(directory)
  end

  it("finds the system's Lua if the host has no target", function()
    assert.matches("^status 0: .*Lua 5%.%d of lprof::found_lua", configure(""))
  end)

  it("tells Lua 5.5 by its header, in a target that comes later", function()
    local header = "#define LUA_VERSION_MAJOR_N\t5\n#define LUA_VERSION_MINOR_N\t5\n"
    assert.matches("^status 0: .*Lua 5%.5 of lua", configure("", target_with(header)))
  end)

  for reason, arguments in pairs({
    ["found no Lua. Set LPROF_LUA_TARGET"] = { "set(CMAKE_DISABLE_FIND_PACKAGE_Lua ON)" },
    ["found no zlib"] = { "set(CMAKE_DISABLE_FIND_PACKAGE_ZLIB ON)" },
    ["LPROF_LUA_TARGET is moon, but there is no such target"] = { "set(LPROF_LUA_TARGET moon)" },
    ["needs Lua 5.3, 5.4 or 5.5"] = { target_with("#define LUA_VERSION_NUM 501\n") },
    ["MSVC is not supported"] = { "set(MSVC ON)" },
    ["needs a 64-bit target"] = { "", "", { CMAKE_C_FLAGS = "-m32", CMAKE_TRY_COMPILE_TARGET_TYPE = "STATIC_LIBRARY" } },
  }) do
    it("stops with: " .. reason, function()
      local printed = configure(table.unpack(arguments))
      assert.matches("^status 1: ", printed)
      assert.matches(reason, printed, 1, true)
    end)
  end

  it("takes MSVC with LPROF_DISABLE", function()
    assert.matches("^status 0: ", configure("set(MSVC ON)\nset(LPROF_DISABLE ON)"))
  end)
end)
