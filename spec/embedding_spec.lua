local lprof = require "lprof"
local noise = require "spec.support.noise"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"

local PKG_CONFIG_PATH = "PKG_CONFIG_PATH="
  .. shell.quote(("%s/lib/pkgconfig:%s/../lib/pkgconfig"):format(shell.BUILD, shell.LUA_HEADERS))
local SANITIZERS = os.getenv("SANITIZE") and "-fsanitize=address,undefined" or ""

describe("a host that links liblprof.a #host", function()
  local lines = { ["in C, with Lua as a shared library"] = "cc -std=c11 %s $LUA_LIBS" }
  if shell.HAS_DEBIANS_LUA then
    local library = "lib" .. shell.LUA_LIBS:sub(3)
    lines["in C, with Lua linked in"] = "cc -no-pie %s -l:" .. library .. ".a -lm"
    lines["in C++, with Lua built as C++"] = "c++ -x c++ %s $LUA_LIBS-c++"
    lines["in C++, with Lua built as C++ and linked in"] = "c++ -x c++ %s -l:" .. library .. "-c++.a"
  end

  for name, line in pairs(lines) do
    it(name .. ", gets native frames in their true order", function()
      local host = shell.path()
      local flags =
        '-O2 -Wall -Werror -I$LUA_HEADERS spec/hosts/embedded.c -o "$0" $(pkg-config --cflags --libs lprof) '
      shell.output({ "sh", "-c", line:format(flags .. SANITIZERS), host, env = "LD_PRELOAD= " .. PKG_CONFIG_PATH })
      local result = shell.run({ host })
      assert.equal(0, result.status, result.err)
      assert.matches("which own 4.19 MB outside Lua", result.err)

      local times = setmetatable({}, { __index = load("return 0") })
      for folded, microseconds in result.out:gmatch("([^\n]+) (%d+)\n") do
        local stack = folded:gsub(" %b()", ""):gsub("%(lua_State%*%)", ""):gsub("%(%)", "")
        assert.not_matches("lua[%u]?_", stack)
        times[stack] = times[stack] + microseconds / 1e6
      end
      local integrate = name:find("^in C%+%+") and "physics::integrate(double)" or "integrate"
      local callback =
        "main;update_entity;entity;pcall;(anonymous);(coroutine.wrap);nested;each_body;visit_bodies;collide;"
      assert.near(0.1, times[callback .. "step;" .. integrate], 0.03, result.out)
      assert.near(0.1, times["(program);main;render_scene;" .. integrate], 0.03, result.out)
      noise.at_least(0.01, times[callback .. "think"], result.out)
    end)
  end

  it("sees only lprof_ and luaopen_ symbols", function()
    local symbols =
      shell.output({ "nm", "-g", "--defined-only", "--format=just-symbols", shell.BUILD .. "/lib/liblprof.a" })
    assert.matches("lprof_start_cpu", symbols)
    assert.equal("", (symbols
      :gsub("%S+", function(name)
        return (name:find("^lprof[_.]") or name:find("^luaopen_") or name:find("^__odr_asan")) and ""
      end)
      :gsub("%s", "")))
  end)
end)

describe("the C API #host", function()
  it("gives the whole reason for each thread's last failure, and names functions and classes", function()
    local output = shell.output({ shell.HOSTS .. "/reasons" })
    local expected = {
      "option 'interval' must be a number of seconds from 0.0001 to 60",
      "option 'timer' must be 'auto' or 'monotonic'",
      "/missing/a.lprof: No such file or directory",
      "a function or a metatable, and a name, expected; got number and string",
      "another thread: ''",
      "succeeded",
      "succeeded",
    }
    assert.matches(table.concat(expected, "\n"), output, 1, true)
    assert.matches("\nload_texture 10%d%d\n.* 1  Texture\n.*\na.svg: the format is unknown", output)
  end)

  it("in two plugins records each one's time, and outlives their unloading #portable", function()
    local directory = shell.directory()
    shell.write(
      directory .. "/plugin.c",
      [[
      #include <lauxlib.h>
      #include <lprof.h>
      #include <lualib.h>
      #include <time.h>
      static lua_State *L;
      static int thread_time(lua_State *L) {
        struct timespec now;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        return lua_pushnumber(L, now.tv_sec + now.tv_nsec / 1e9), 1;
      }
      int run(const char *source) {
        if (!L) L = luaL_newstate(), luaL_openlibs(L), lprof_openlibs(L), lua_register(L, "now", thread_time);
        return luaL_dostring(L, source);
      }]]
    )
    shell.write(
      directory .. "/host.c",
      [[
      #include <dlfcn.h>
      #include <time.h>
      int main(void) {
        void *plugins[] = {dlopen("./a.so", RTLD_NOW), dlopen("./b.so", RTLD_NOW)};
        int (*a)(const char *) = dlsym(plugins[0], "run"), (*b)(const char *) = dlsym(plugins[1], "run");
        const char *start = "r = require('lprof').start()", *report = "print(r:peek():functions()[1].total)";
        const char *work = "local stop = now() + 0.1 repeat for _ = 1, 1e5 do end until now() > stop";
        int failed = a(start) || b(start) || a(work) || b(work) || b(work) || a(report) || b(report);
        dlclose(plugins[0]), dlclose(plugins[1]);
        for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) {}
        return failed;
      }]]
    )
    local line = "cc $0 -shared -fPIC -Wl,-Bsymbolic plugin.c -I$LUA_HEADERS $(pkg-config --cflags --libs lprof) "
      .. "$LUA_LIBS -o a.so; cp a.so b.so; cc $0 host.c -o host; ./host"
    local output =
      shell.output({ "env", "-C", directory, "sh", "-ec", line, SANITIZERS, env = "LD_PRELOAD= " .. PKG_CONFIG_PATH })
    local first, second = output:match("(.-)\n(.-)\n")
    assert.near(0.1, tonumber(first), 0.025)
    assert.near(0.2, tonumber(second), 0.025)
  end)
end)

describe("each state is charged only its own time #host", function()
  local function check_scene(scene, states, env)
    local directory, seen = shell.directory(), 0
    local output = shell.output({ shell.HOSTS .. "/workers", scene, directory, env = env })
    for number, spent in output:gmatch("(%d+) (%S+)\n") do
      local profile = assert(lprof.load(("%s/%d.lprof"):format(directory, number)))
      for name in pairs(profiles.names(profile)) do
        assert.is_true(name == "work_" .. number or not name:find("^work_"))
      end
      assert.near(1, profiles.row(profile, "work_" .. number).total / spent, 0.3)
      assert.near(1, profile:info().totals.time / spent, 0.3)
      seen = seen + 1
    end
    assert.equal(states, seen)
  end

  it("when several share a thread", function()
    check_scene("share", 2)
  end)

  it("when each has a thread", function()
    check_scene("own", 8)
    check_scene("own", 8, "LPROF_PERF=0")
  end)

  it("when they move between workers for short jobs", function()
    check_scene("move", 2)
  end)

  it("with native frames, while other threads load libraries", function()
    check_scene("load", 2)
  end)
end)

describe("a thousand states #host", function()
  it("come and go on eight threads, and leave no descriptor or timer", function()
    assert.equal("", shell.output({ shell.HOSTS .. "/workers", "cycle", "." }))
  end)
end)

describe("native frames from Lua", function()
  it("name a library without symbols by offset, and hide the interpreter", function()
    local pattern, text = require("lpeg").Ct(require("lpeg").C(1) ^ 0), ("x"):rep(10000)
    local profile = lprof.run({ native = true }, profiles.repeat_for, 0.2, pattern.match, pattern, text)
    local by_offset = false
    for _, row in ipairs(profile:functions()) do
      assert.is_false(row.kind == "native" and row.source:find("lua") ~= nil and not row.source:find("lpeg"), row.name)
      by_offset = by_offset or row.kind == "native" and row.name:find("lpeg.*%+0x%x+$") ~= nil
    end
    assert.is_true(by_offset)
    noise.at_least(90, profiles.share(profile, "lpeg.match"))
  end)

  it("change nothing in a turbulent program at 10 kHz", function()
    local script, prelude =
      "spec/support/turbulence.lua", "require('lprof').start({ native = true, interval = 0.0001 })"
    assert.equal(shell.output({ shell.LUA, script }), shell.output({ shell.LUA, "-e", prelude, script }))
  end)
end)

describe("the example game, built against an installed lprof #host", function()
  local directory, printed = shell.directory(), nil

  local function report(...)
    return shell.output({ "env", "-C", directory, shell.LPROF, ... })
  end

  lazy_setup(function()
    local env = "LD_PRELOAD= " .. PKG_CONFIG_PATH
    local flags = "-DCMAKE_C_FLAGS=-O2 " .. SANITIZERS
    shell.output({ "cmake", "-S", "examples/game", "-B", directory, "-DGAME_INSTALLED_LPROF=ON", flags, env = env })
    shell.output({ "cmake", "--build", directory, env = env })
    local mods = require("lfs").currentdir() .. "/examples/game/mods"
    printed = shell.output({ "env", "-C", directory, "./game", mods })
  end)

  it("prints an overlay with a zone for each mod, and reports the slow frame as it ends", function()
    local overlay = printed:match("\nframe 5000: (.-)\n%S")
    assert.matches("villagers[^\n]* 1%d passes", overlay)
    assert.matches("weather[^\n]* 1 pass", overlay)
    local slow = printed:match("\nslow frame 7331: (.-)\n%S")
    assert.matches("forecast [^\n]* 1 pass", slow)
    assert.matches("forecast_storm[^\n]*weather.lua:11", slow)
  end)

  it("keeps the one slow frame in 10,000, with its culprit and its mod on top", function()
    assert.matches("\n +7331 [^\n]* forecast_storm, %d", report("report", "frames.lprof", "--frames"))
    assert.matches("Owner\n[^\n]* weather\n", report("report", "frames.lprof", "--frame", "7331", "--owners"))
    local profile = lprof.load(directory .. "/frames.lprof")
    assert.same({ 10000, "forecast_storm" }, { profile:info().frames, profile:functions()[1].name })
  end)

  it("has its leaked luaL_ref named", function()
    local line = "\n\n  %+[^\n]* Errand, held by registry%[%*%] %-> upvalue errand, allocated at %S+villagers.lua:9\n"
    assert.matches(line, report("leaks", "before.lprof", "after.lprof"))
    assert.matches("weather, and 4.19 MB outside Lua", report("report", "after.lprof", "--owners"))
  end)
end)
