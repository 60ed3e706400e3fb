rockspec_format = "3.0"
package = "lprof"
-- The Makefile, and so the library, takes the version from this file's name.
version = "0.1.0-1"

-- The archive that `make rock` packs. `make rockspec` puts a git URL on this line instead.
source = { url = "file://lprof-" .. version:match("[^-]+") .. ".tar.gz" }

description = {
  summary = "A profiler for stock Lua 5.3, 5.4 and 5.5",
  detailed = "Shows where a Lua program spends its time and its memory, from a command or from a library.",
  license = "MIT",
  labels = { "debug", "profiler" },
}

supported_platforms = { "linux" }

dependencies = {
  "lua >= 5.3, < 5.6",
  "argparse",
}

external_dependencies = {
  ZLIB = { header = "zlib.h" },
  -- Its header is in a directory that LuaRocks does not search.
  UNWIND = { library = "unwind" },
}

build = {
  type = "make",
  variables = {
    BUILD = "build/luarocks",
    CFLAGS = "$(CFLAGS)",
    CPPFLAGS = "-I$(ZLIB_INCDIR)",
    LDFLAGS = "-L$(ZLIB_LIBDIR)",
    LUA = "$(LUA)",
    LUA_INCDIR = "$(LUA_INCDIR)",
  },
  install_variables = {
    BINDIR = "$(BINDIR)",
    LIBDIR = "$(LIBDIR)",
    LUADIR = "$(LUADIR)",
    EMBEDDIR = "$(PREFIX)/embed",
    TYPESDIR = "$(PREFIX)/types",
  },
}
