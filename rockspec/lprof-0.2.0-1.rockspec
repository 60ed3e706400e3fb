rockspec_format = "3.0"
package = "lprof"
-- The Makefile, and so the library, takes the version from this file's name.
version = "0.2.0-1"

-- The archive that `make rock` packs. `make rockspec` puts a git URL on this line instead.
source = { url = "file://lprof-" .. version:match("[^-]+") .. ".tar.gz" }

description = {
  summary = "A profiler for stock Lua 5.3, 5.4 and 5.5",
  detailed = "Shows where a Lua program spends its time and its memory, from a command or from a library.",
  license = "MIT",
  labels = { "debug", "profiler" },
}

dependencies = {
  "lua >= 5.3, < 5.6",
  "argparse",
}

external_dependencies = {
  ZLIB = { header = "zlib.h" },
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
  -- A DLL is linked with the one that has its Lua.
  platforms = { windows = { variables = { LUA_LIBS = "$(LUA_LIBDIR)/$(LUALIB)" } } },
  install_variables = {
    BINDIR = "$(BINDIR)",
    LIBDIR = "$(LIBDIR)",
    LUADIR = "$(LUADIR)",
    EMBEDDIR = "$(PREFIX)/embed",
    TYPESDIR = "$(PREFIX)/types",
  },
}
