-- The posix build asks the system for nothing beyond POSIX.

local shell = require "spec.support.shell"
local target = require "spec.targets.support.target"

if target.NAME ~= "posix" then
  return
end

local HEADERS = [[ctype dirent dlfcn errno fcntl fenv inttypes langinfo locale math poll pthread sched semaphore setjmp
  signal stdio stdlib string strings sys/ioctl sys/mman sys/resource sys/select sys/stat sys/time sys/times sys/utsname
  sys/wait termios time unistd wchar]]

-- POSIX.1-2024 added these to the edition of 2008, which is the latest that glibc's headers can be held to.
local ADDED_IN_2024 = [[_Fork asprintf dladdr dup3 getentropy memmem mkostemp pipe2 ppoll pthread_cond_clockwait qsort_r
  reallocarray secure_getenv sem_clockwait strlcat strlcpy vasprintf environ]]

-- Lua, zlib, the compiler's runtime, and the names that glibc gives to standard macros and functions.
local OTHERS = [[^luaL?_ ^luaopen_ ^deflate ^inflate ^crc32 ^compress ^_ITM_ ^_Unwind_ ^__gmon_start__$ ^__cxa_
  ^__stack_chk_ ^__tls_get_addr$ ^__errno_location$ ^__ctype_ ^__isoc%d+_ ^__xpg_ ^__sigsetjmp$ ^__register_atfork$]]

local function is_listed(name)
  for pattern in (OTHERS .. " " .. ADDED_IN_2024:gsub("%S+", "^%0$")):gmatch("%S+") do
    if name:find(pattern) then
      return true
    end
  end
  return false
end

-- Those of the names that the standard headers do not declare when only POSIX is asked of them.
local function beyond_posix(names)
  local source = HEADERS:gsub("%s*(%S+)", "#include <%1.h>\n")
  for index, name in ipairs(names) do
    -- A fortified build calls __memcpy_chk for memcpy.
    local plain = name:match("^__(.+)_chk$") or name
    source = source .. (is_listed(name) and "" or ("void *use%d = (void *)&%s;\n"):format(index, plain))
  end
  local result = shell.run({
    "cc",
    "-std=c11",
    "-D_XOPEN_SOURCE=700",
    "-fsyntax-only",
    "-xc",
    "-",
    input = source,
    env = "LC_ALL=C",
  })
  local beyond = {}
  for name in result.err:gmatch("error: [^'\n]*'([%w_]+)'") do
    beyond[#beyond + 1] = name
  end
  assert(result.status == 0 or #beyond > 0, result.err)
  return beyond
end

describe("the library's undefined symbols", function()
  it("are judged by a check that knows Linux's calls from POSIX's", function()
    assert.same({ "mremap", "syscall" }, beyond_posix({ "mmap", "mremap", "sigaction", "syscall", "dladdr" }))
  end)

  it("are all of ISO C, POSIX, Lua, zlib or the compiler's runtime", function()
    local names = {}
    for name in shell.output({ "nm", "--dynamic", "--undefined-only", target.LIBRARY }):gmatch(" %a ([%w_]+)") do
      names[#names + 1] = name
    end
    assert.is_true(#names > 50)
    assert.same({}, beyond_posix(names))
  end)
end)
