-- Programs that were written for an earlier release keep working. They check their own results.

local lfs = require "lfs"
local shell = require "spec.support.shell"

describe("a program for release 0.1", function()
  local RELEASE = lfs.currentdir() .. "/spec/releases/0.1"

  local function run(...)
    local path = ("LUA_PATH=%s/?.lua;%s"):format(RELEASE, package.path)
    return shell.output({ "env", "-C", shell.directory(), path, ... })
  end

  -- The compiler searches `headers` before the folder that pkg-config names.
  local function run_host(headers)
    local host = shell.path()
    local line = 'cc $1 -std=c99 -Wall -Wextra -Werror -I"$2" -I"$LUA_HEADERS" "$3" -o "$0" '
      .. "$(pkg-config --cflags --libs lprof) $LUA_LIBS -pthread"
    local sanitizers = os.getenv("SANITIZE") and "-fsanitize=address,undefined" or ""
    local env = "LD_PRELOAD= PKG_CONFIG_PATH=" .. shell.quote(shell.BUILD .. "/lib/pkgconfig")
    shell.output({ "sh", "-c", line, host, sanitizers, headers, RELEASE .. "/host.c", env = env })
    return tonumber(run(host):match("^passed, with options of (%d+) bytes\n$"))
  end

  it("gets the same from lprof and lalloc", function()
    assert.equal("19 passed\n", run(shell.LUA, RELEASE .. "/profiles.lua"))
  end)

  it("gets the same from lheap and lprof.busted", function()
    assert.equal("13 passed\n", run(shell.LUA, RELEASE .. "/heaps.lua"))
  end)

  it("gets the same from the command and LPROF", function()
    assert.equal("14 passed\n", run(shell.LUA, RELEASE .. "/commands.lua", shell.LPROF, shell.LUA))
  end)

  it("that was compiled with that release's header works with this library #host", function()
    assert.equal(64, run_host(RELEASE))
  end)

  it("compiles with this header, and works #host", function()
    assert.is_true(run_host(shell.BUILD .. "/include") > 64)
  end)
end)
