local lfs = require "lfs"
local path = require "pl.path"
local utils = require "pl.utils"

local quote = utils.quote_arg

-- Each way of installing compiles the same files. The cache starts empty, in the scratch home, and goes by what a source
-- and its headers contain, so a file that a rock lacks still fails its build.
local COMPILER = "ccache cc"

-- A file is preprocessed only once. LuaRocks adds an option that changes nothing, which must not make the cache miss.
local CACHE_SETTINGS = "run_second_cpp = false\ncompression = false\nignore_options = -I/usr/include\n"

describe("installing #install", function()
  local scratch, checkout, version

  -- With none of the suite's environment, so that nothing is found in the build under test.
  local function shell(directory, command, ...)
    local words = {}
    for index, word in ipairs { ... } do
      words[index] = quote(word)
    end
    command = command:format(table.unpack(words))
    local pipe = assert(
      io.popen(
        ('cd %s && env -i PATH="$PATH" HOME=%s CC=%s MAKEFLAGS=-j2 LUAROCKS_CONFIG=%s sh -ec %s 2>&1 </dev/null'):format(
          quote(directory),
          quote(scratch),
          quote(COMPILER),
          quote(scratch .. "/luarocks.lua"),
          quote(command)
        )
      )
    )
    local output = pipe:read("a")
    assert(pipe:close(), command .. "\n" .. output)
    return output
  end

  local function elsewhere(command, ...)
    return shell(scratch .. "/elsewhere", command, ...)
  end

  local function assert_command_works(command)
    assert.equal("lprof " .. version .. "\n", elsewhere("%s --version", command))
    assert.matches("%%  spin +busy%.lua:1\n", elsewhere("%s run busy.lua", command))
  end

  local function assert_modules_work(prefix, lua_version)
    local library = elsewhere(
      "LUA_PATH=%s LUA_CPATH=%s lua%s library.lua",
      ("%s/share/lua/%s/?.lua"):format(prefix, lua_version),
      ("%s/lib/lua/%s/?.so"):format(prefix, lua_version),
      lua_version
    )
    assert.equal("spin\n", library)
  end

  local function assert_works(prefix, lua_version)
    assert_command_works(prefix .. "/bin/lprof")
    assert_modules_work(prefix, lua_version or "5.4")
    local host = ("%s/spec/%s/unaware"):format(os.getenv("BUILD"), _VERSION:sub(5))
    if _VERSION == "Lua " .. (lua_version or "5.4") then
      assert.matches("allocated in", elsewhere("%s exec -m alloc %s busy.lua", prefix .. "/bin/lprof", host))
    end
  end

  setup(function()
    scratch = assert(io.popen("mktemp -d")):read("l")
    checkout = scratch .. "/check out"
    shell(scratch, "mkdir %s elsewhere no-rocks .ccache", checkout)
    utils.writefile(scratch .. "/.ccache/ccache.conf", CACHE_SETTINGS)
    shell(
      lfs.currentdir(),
      "tar -c --exclude=./build --exclude=.git --exclude=node_modules . | tar -x --no-same-owner -C %s",
      checkout
    )
    version = shell(checkout, "cat rockspec/*"):match('\nversion = "(.-)%-%d+"')
    -- Debian's argparse is not a rock, and an empty directory as the only server keeps luarocks offline.
    utils.writefile(
      scratch .. "/luarocks.lua",
      ([[
        rocks_servers = { %q }
        rocks_provided = { argparse = "0.7.1-1" }
        variables = { CC = %q, CFLAGS = "-O0" }
      ]]):format(scratch .. "/no-rocks", COMPILER)
    )
    utils.writefile(
      scratch .. "/elsewhere/busy.lua",
      [[local function spin()
          local stop = os.clock() + 0.1
          while os.clock() < stop do
            for _ = 1, 1e5 do end
          end
        end
        spin()]]
    )
    utils.writefile(
      scratch .. "/elsewhere/library.lua",
      [[print(require("lprof").run(dofile, "busy.lua"):functions()[1].name)]]
    )
  end)

  teardown(function()
    os.execute("rm -rf " .. quote(scratch))
  end)

  describe("with make", function()
    local function make(arguments, ...)
      shell(checkout, "make CFLAGS=-O0 " .. arguments, ...)
    end

    it("fills a PREFIX whose name has a space", function()
      local prefix = scratch .. "/R&D tools"
      make("install PREFIX=%s", prefix)
      assert_works(prefix)
      assert.truthy(path.isfile(prefix .. "/share/lprof/types/lprof.lua"))
    end)

    it("serves each Lua whose headers it finds", function()
      local prefix = scratch .. "/every"
      make("install PREFIX=%s", prefix)
      for _, lua_version in ipairs({ "5.3", "5.4" }) do
        assert_modules_work(prefix, lua_version)
        assert_command_works(prefix .. "/bin/lprof" .. lua_version)
        assert.truthy(path.isfile(("%s/lib/liblprof%s.a"):format(prefix, lua_version)))
      end
    end)

    it("leaves the other versions alone when it installs or removes one", function()
      local prefix = scratch .. "/both"
      make("install LUA=lua5.4 PREFIX=%s", prefix)
      local with_one = elsewhere("find %s ! -type d | sort | xargs cksum", prefix)
      make("install LUA=lua5.3 PREFIX=%s", prefix)
      assert.equal("Lua 5.4", elsewhere("echo 'io.write(_VERSION)' | %s run - 2>/dev/null", prefix .. "/bin/lprof"))
      make("uninstall LUA=lua5.3 PREFIX=%s", prefix)
      assert.equal(with_one, elsewhere("find %s ! -type d | sort | xargs cksum", prefix))
    end)

    it("ignores a LUA_VERSION in the environment", function()
      shell(checkout, "rm build/bin/lprof; LUA_VERSION=5.4.6 make CFLAGS=-O0 build/bin/lprof")
      assert_command_works(checkout .. "/build/bin/lprof")
    end)

    it("gives libraries that say so when the wrong Lua loads them", function()
      local message =
        elsewhere("LUA_CPATH=%s lua5.3 -e 'print(pcall(require, [[lprof]]))'", checkout .. "/build/lib/lua/5.4/?.so")
      assert.matches("^false.*built for Lua 5%.4, but this is Lua 5%.3", message)
    end)

    it("gives a command that says how to get argparse", function()
      local message = elsewhere("LUA_PATH=none %s --version || true", checkout .. "/build/bin/lprof")
      assert.matches("'argparse' not found\nInstall the rock argparse for Lua 5%.4", message)
    end)

    it("gives a command that works through a symbolic link", function()
      local prefix = scratch .. "/R&D linked"
      make("install PREFIX=%s", prefix)
      elsewhere("ln -s %s link", prefix .. "/bin/lprof")
      assert_command_works("./link")
    end)

    it("stages under DESTDIR a tree that works there, and once moved to PREFIX", function()
      local stage, prefix = scratch .. "/stage", scratch .. "/final"
      make("install DESTDIR=%s PREFIX=%s", stage, prefix)
      assert.falsy(path.exists(prefix))
      assert_works(stage .. prefix)
      elsewhere("mv %s %s; ln -s %s moved", stage .. prefix, prefix, prefix .. "/bin/lprof")
      assert_command_works("./moved")
    end)

    it("leaves no file after make uninstall", function()
      local prefix = scratch .. "/removed"
      make("install PREFIX=%s", prefix)
      make("uninstall PREFIX=%s", prefix)
      assert.equal("", elsewhere("find %s ! -type d", prefix))
    end)
  end)

  describe("with luarocks", function()
    local LUAROCKS = "luarocks --lua-version 5.4 --tree %s "

    local function assert_rock_works(tree)
      assert_works(tree)
      local rock = elsewhere(LUAROCKS .. "show --rock-dir lprof", tree):match("([^\n]+)\n$")
      assert.truthy(path.isfile(rock .. "/types/lprof.lua"))
    end

    it("builds the checkout, for any version of Lua", function()
      local tree = scratch .. "/made"
      shell(checkout, "luarocks --lua-version 5.3 --tree %s make; rm -r build", tree)
      assert_works(tree, "5.3")
    end)

    it("installs the rock from make rock", function()
      local tree = scratch .. "/packed"
      shell(checkout, "make rock BUILD=%s", scratch .. "/rock")
      elsewhere(LUAROCKS .. "install ../rock/lprof-*.src.rock", tree)
      assert_rock_works(tree)
    end)

    describe("from the rockspec that make rockspec writes", function()
      setup(function()
        shell(checkout, "git init -q; git add .; git -c user.name=spec -c user.email= commit -qm Snapshot")
        shell(checkout, "make rockspec BUILD=%s", scratch .. "/git")
      end)

      it("installs from a git+file:// source", function()
        local tree = scratch .. "/cloned"
        assert.matches('"git+file://' .. checkout .. '"', elsewhere("cat ../git/*.rockspec"), 1, true)
        elsewhere(LUAROCKS .. "install ../git/lprof-*.rockspec", tree)
        assert_rock_works(tree)
      end)

      it("packs a source rock that installs without the checkout", function()
        local tree = scratch .. "/repacked"
        elsewhere(LUAROCKS .. "pack ../git/lprof-*.rockspec", tree)
        elsewhere("mv %s ../away", checkout)
        finally(function()
          elsewhere("mv ../away %s", checkout)
        end)
        elsewhere(LUAROCKS .. "install lprof-*.src.rock", tree)
        assert_rock_works(tree)
      end)
    end)
  end)
end)
