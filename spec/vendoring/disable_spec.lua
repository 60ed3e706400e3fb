-- lprof.h with LPROF_DISABLE. Nothing here links the library.

local projects = require "spec.vendoring.projects"
local shell = require "spec.support.shell"

local COMPILERS = {
  ["gcc -x c -std=c99"] = projects.STRICT_C,
  ["clang -x c -std=c11"] = projects.STRICT_C,
  ["g++ -x c++ -std=c++11"] = projects.STRICT_CXX .. " -Wuseless-cast",
  ["clang++ -x c++ -std=c++20"] = projects.STRICT_CXX,
}

local function compile(command, source)
  local program = shell.path()
  local line = command .. ' -Iembed -isystem "$LUA_HEADERS" "$0" -o "$1" $LUA_LIBS'
  shell.output({ "sh", "-c", line, source, program })
  return program
end

-- The prototypes of the header as it is without LPROF_DISABLE, by name.
local function declarations()
  local found = {}
  local text = shell.output({ "gcc", "-E", "-P", "embed/lprof.h" })
  for declaration in text:gmatch("[^;{}]+;") do
    local name = not declaration:find("typedef") and declaration:match("(l[%w]+_[%w_]+)%([^*]")
    if name and (name:find("^lprof_") or name:find("^luaopen_")) then
      found[name] = declaration
    end
  end
  return found
end

describe("LPROF_DISABLE", function()
  it("has a no-op of the same type for each function, which clears what it should hand back", function()
    local lines, calls = { "#define LPROF_DISABLE", "#include <lprof.h>", "#include <assert.h>" }, {}
    local all = declarations()
    assert.truthy(all.lprof_last_error and all.luaopen_lalloc and all.lprof_compare)
    for name, declaration in pairs(all) do
      lines[#lines + 1] = ("%s void *address_of_%s = %s;"):format(declaration, name, name)
      if declaration:find("%*%*out%)") then
        local zeros = ("0, "):rep(select(2, declaration:gsub(",", "")))
        calls[#calls + 1] = ("out = &out; assert(!%s(%s(void *)&out) && out != &out);"):format(name, zeros)
      end
    end
    assert.is_true(#calls > 10)
    lines[#lines + 1] = ("int main(void) { void *out; %s }"):format(table.concat(calls, "\n"))
    shell.output({ compile("gcc", shell.write(shell.path(".c"), table.concat(lines, "\n"))) })
  end)

  for compiler, flags in pairs(COMPILERS) do
    it("adds no warning with " .. compiler .. ", nor does the header without it", function()
      local source = shell.write(shell.path(), "#include <lprof.h>\nint main(void) { return 0; }\n")
      for _, more in ipairs({ "", "-DLPROF_DISABLE" }) do
        compile(("%s %s -O2 %s"):format(compiler, flags, more), source)
        shell.output({ "sh", "-c", ('%s %s %s -Iembed -fsyntax-only "$0"'):format(compiler, flags, more), source })
      end
    end)

    it("leaves a host and its scripts running with " .. compiler, function()
      local host = compile(("%s %s -O2"):format(compiler, projects.STRICT), "spec/vendoring/common/disabled.c")
      local script = [[
        local lprof, lheap, lalloc = require "lprof", require "lheap", require "lalloc"
        lprof.label("route", "/") lprof.frame() lheap.external({}, 1) by_hand.name({}, "A")
        assert(lprof.name(print, "p")) assert(lprof.owner("mod", { source = "m" }))
        lprof.zone("a"):close()
        local close = load("local _ <close> = ...") or type
        close(lprof.zone("b"))
        print(lprof.zone("c", math.max, 1, 2), lprof.with({}, select, 2, "x", "y", "z"))
        print(coroutine.wrap(lprof.zone)("d", coroutine.yield, "yielded"))
        print(lprof.run(math.abs, -3))
        print(lalloc.run({}, math.abs, -4))
        print(lprof.run(setmetatable({}, { __call = function(_, x) return x end }), 5))
        print(lprof.start())
        print(lheap.snapshot())
      ]]
      assert.equal(
        "2\ty\tz\nyielded\nnil\t3\nnil\t4\nnil\t5\n" .. ("nil\tlprof is disabled\n"):rep(2),
        shell.output({ host, shell.script(script) })
      )
    end)
  end

  it("gives scripts each field that the real modules have", function()
    local script = shell.script([[
      for _, module in ipairs({ "lprof", "lheap", "lalloc" }) do
        local fields = {}
        for name, value in pairs(require(module)) do fields[#fields + 1] = name .. ": " .. type(value) end
        table.sort(fields)
        print(module, table.concat(fields, ", "))
      end
    ]])
    local host = compile("gcc", "spec/vendoring/common/disabled.c")
    assert.equal(shell.output({ shell.LUA, script }), shell.output({ host, script }))
  end)
end)
