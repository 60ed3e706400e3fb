-- Lua as engines build it. `make matrix` runs these; they take too long for `make test`.

local json = require "dkjson"
local builds = require "spec.matrix.builds"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local WIDER_ALIGNMENT = { version.IS_53 and "llimits.h" or "luaconf.h", "lua_Number n;", "long double wide; %0" }

local function measure(lua)
  return json.decode(shell.output({ "timeout", "60", lua.interpreter, "spec/matrix/measure.lua", env = lua.env }))
end

local BUSY = [[
  local function light() for _ = 1, 100000 do end end
  local function heavy() for _ = 1, 300000 do end end
  CHAIN = { [1.5] = { [-7] = { field = setmetatable({}, { __name = "End" }) } } }
  local step = coroutine.wrap(function() while true do light() heavy() coroutine.yield() end end)
  repeat step() until os.clock() > 1.2
]]

local function run_from_outside(lua, mode)
  local path = shell.path(".json")
  local run = shell.run({ lua.command or shell.LPROF, "exec", "-m", mode, "-o", path, lua.interpreter, "-e", BUSY })
  return json.decode(shell.read(path) or "null"), run.err
end

local function assert_right_from_outside(lua)
  local times = {}
  for _, row in ipairs(assert(run_from_outside(lua, "cpu")).functions) do
    times[row.name] = row.self
  end
  assert.near(0.25, times.light / (times.light + times.heavy), 0.12)
  local info = assert(run_from_outside(lua, "heap")).info
  assert.equal(info.gc_bytes, info.bytes)
end

local function assert_right_from_inside(lua)
  local found = measure(lua)
  for kind, shares in pairs(found.lines) do
    for line, expected in pairs({ [3] = 10, [4] = 30, [5] = 60 }) do
      assert.near(expected, shares[line], 12, ("%s: %s"):format(kind, table.concat(shares, ", ")))
    end
  end
  assert.same({ 300, 100 }, { found.allocated["allocate:2"], found.allocated["allocate:3"] })
  assert.equal("CHAIN[1.5][-7].field", found.path)
  assert.equal(found.gc_bytes, found.bytes)
  assert.same({}, found.warnings)
end

local function assert_right_answers(lua)
  assert_right_from_inside(lua)
  assert_right_from_outside(lua)
end

-- Each module must raise an error that the program can catch and live with.
local function assert_refused(lua, pattern)
  local script = "for _, name in ipairs({ 'lprof', 'lheap', 'lalloc' }) do print(pcall(require, name)) end"
  local printed = shell.output({ lua.interpreter, "-e", script, env = lua.env })
  assert.equal(3, select(2, printed:gsub("false\t.-" .. pattern, "")), printed)
end

describe("a stock Lua", function()
  for _, compiler in ipairs({ "gcc", "clang" }) do
    for _, flags in ipairs({ "-O0", "-O1", "-O2", "-O3", "-O2 -flto" }) do
      it(("gives right answers when built by %s %s #compilers"):format(compiler, flags), function()
        assert_right_answers(builds.lua(compiler .. " " .. flags))
      end)
    end
  end

  it("gives right answers as a release that lprof has never seen", function()
    assert_right_answers(builds.lua("gcc -O1", { { "lua.h", '(LUA_VERSION_RELEASE%s+)"%d"', '%1"19"' } }))
  end)

  if version.IS_53 then
    it("is refused if it is older than 5.3.3", function()
      local lua = builds.lua("gcc -O0", { { "lua.h", '(LUA_VERSION_RELEASE%s+)"%d"', '%1"2"' } })
      assert_refused(lua, "needs Lua 5%.3%.3 or later, but this is Lua 5%.3%.2")
      assert.matches("runs Lua 5%.3%.2", select(2, run_from_outside(lua, "cpu")))
      local script = ("os.execute([[%s stacks $PPID]])"):format(shell.quote(shell.LPROF))
      assert.matches("runs Lua 5%.3%.2", shell.run({ lua.interpreter, "-e", script }).err)
    end)
  end

  it("gives right answers with other extra space, longer chunk names and, after 5.3, wider alignment", function()
    local lua = builds.lua("gcc -O1", {
      { "luaconf.h", "(#define LUA_EXTRASPACE%s)[^\n]*", "%1 48" },
      { "luaconf.h", "(#define LUA_IDSIZE%s)[^\n]*", "%1 512" },
      not version.IS_53 and WIDER_ALIGNMENT or nil,
    })
    assert_right_from_inside(lua)
    builds.lprof_for(lua)
    assert_right_from_outside(lua)
  end)

  it("gives right answers with one lock for all states", function()
    local lock = [[
      #include <pthread.h>
      __attribute__((weak)) pthread_mutex_t big_lock = PTHREAD_MUTEX_INITIALIZER;
      #define lua_lock(L) pthread_mutex_lock(&big_lock)
      #define lua_unlock(L) pthread_mutex_unlock(&big_lock)
    ]]
    assert_right_answers(builds.lua("gcc -O1", { { "llimits.h", "#define llimits_h\n", "%0" .. lock } }))
  end)

  it("warns if it has no unwind tables", function()
    local lua = builds.lua("gcc -O1 -fno-asynchronous-unwind-tables")
    local script = "print(require('lprof').run(string.rep, 'x', 10):info().warnings[1])"
    assert.matches("Build Lua with %-fasynchronous%-unwind%-tables", shell.output({ lua.interpreter, "-e", script }))
  end)
end)

describe("a changed Lua is refused, and then gives right answers with lprof built from its sources,", function()
  local changes = {
    {
      "when its stacks may be larger",
      "LUAI_MAXSTACK",
      { { "luaconf.h", "(#define LUAI_MAXSTACK%s+)1000000", "%14000000" } },
    },
    {
      "when its numbers have 32 bits",
      "types of numbers",
      {
        {
          "luaconf.h",
          version.IS_53 and "/%* #define LUA_32BITS %*/" or "#define LUA_32BITS%s+0",
          "#define LUA_32BITS 1",
        },
      },
    },
    {
      "when its structures have more fields",
      "",
      {
        { "lobject.h", "typedef struct TString {%s+CommonHeader;", "%0 size_t id;" },
        { "lobject.h", "typedef struct Table {%s+CommonHeader;", "%0 int readonly;" },
        { "lobject.h", "typedef struct Proto {%s+CommonHeader;", "%0 void *compiled;" },
        { "lstate.h", "typedef struct CallInfo {", "%0 void *timing;" },
        { "lstate.h", "typedef struct global_State {", "%0 char engine[24];" },
        { "lstate.h", "struct lua_State {%s+CommonHeader;", "%0 void *entity;" },
      },
    },
    {
      "when its opcodes are in another order",
      "instruction set",
      {
        { "lopcodes.h", "\nOP_([GS]ETTABUP),", { GETTABUP = "\nOP_GETTABLE ,", SETTABUP = "\nOP_SETTABLE ," } },
        { "lopcodes.h", "\nOP_([GS]ETTABLE),", { GETTABLE = "\nOP_GETTABUP,", SETTABLE = "\nOP_SETTABUP," } },
        { "lprefix.h", "#define lprefix_h\n", "%0#define LUA_USE_JUMPTABLE 0\n" },
      },
    },
  }
  if version.IS_53 then
    changes[#changes + 1] = { "when wider alignment moves the bytes of its strings", "a string", { WIDER_ALIGNMENT } }
  end
  for _, change in ipairs(changes) do
    it(change[1], function()
      local lua = builds.lua("gcc -O1", change[3])
      assert_refused(lua, change[2] .. "%)%. Build lprof from the host's own Lua sources")
      local profile, message = run_from_outside(lua, "cpu")
      if profile then
        assert_right_from_outside(lua)
      else
        assert.matches("if it is patched", message)
      end
      builds.lprof_for(lua)
      assert_right_answers(lua)
    end)
  end

  it("when it has C++ linkage", function()
    local lua = builds.lua("g++ -O1 -x c++")
    assert_refused(lua, "LUA_LINKAGE=c%+%+")
    builds.lprof_for(lua, "LUA_LINKAGE=c++")
    assert_right_answers(lua)
  end)
end)

describe("a Lua that hides its API", function()
  it("is refused with the flag that exports it", function()
    local lua = builds.lua("gcc -O0")
    lua.run(lua.directory, "gcc *.o -lm -ldl -o lua")
    assert_refused(lua, "link it with %-Wl,%-E")
  end)

  it("is refused when it is loaded locally, and works once it is preloaded", function()
    local lua = builds.lua("gcc -O1 -fPIC")
    shell.write(
      lua.directory .. "/host.c",
      [[
        #include <dlfcn.h>
        int main(int argc, char **argv) {
            int (*run)(int, char **) = (int (*)(int, char **))dlsym(dlopen("plugin.so", RTLD_NOW | RTLD_LOCAL), "main");
            return run(argc, argv);
        }
      ]]
    )
    lua.run(lua.directory, 'gcc -shared *.o -lm -o plugin.so && gcc host.c -ldl -Wl,-rpath,"$0" -o lua')
    assert_refused(lua, "RTLD_GLOBAL")
    lua.env = "LD_PRELOAD=" .. shell.quote(lua.directory .. "/plugin.so")
    assert_right_answers(lua)
  end)
end)

describe("sources that lack a field", function()
  it("stop the build with its name", function()
    local lua = builds.lua("gcc -O0")
    lua.run(lua.directory, "sed -i s/lsizenode/log_size/g *.h")
    local result = shell.run(builds.make_command(lua))
    assert.equal(2, result.status)
    assert.matches("lsizenode.*lack something that lprof reads", result.err)
  end)
end)
