-- The example game, cross-compiled with MinGW-w64 and run under Wine. This machine's lprof reads its files.

local check_game = require "spec.vendoring.game"
local projects = require "spec.vendoring.projects"
local shell = require "spec.support.shell"

describe("the example game for Windows", function()
  local tools, build = shell.BUILD .. "/windows", nil

  lazy_setup(function()
    shell.output({ "scripts/targets/set-up.sh", "windows", "5.4", tools })
    build = projects.build("examples/game", {
      CMAKE_TOOLCHAIN_FILE = "mingw-w64.cmake",
      GAME_LUA_SOURCES = projects.lua_sources("5.4"),
      CMAKE_C_FLAGS = "-Wall -Wextra -Werror",
    })
  end)

  it("finds its spike and its leak", function()
    local run, mods = tools .. "/tools/lua5.4/bin/run", projects.ROOT .. "/examples/game/mods"
    check_game(build, shell.output({ "env", "-C", build, run, "./game.exe", mods }))
  end)

  it("gets no symbol without a prefix", function()
    local allowed = { "^lprof_", "^luaopen_" }
    local others, count = projects.other_symbols("x86_64-w64-mingw32-nm", build .. "/lprof/liblprof.a", allowed)
    assert.same({}, others)
    assert.is_true(count > 1000)
  end)
end)
