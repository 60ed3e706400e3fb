#!/bin/sh
# Prints host_facts.h: the layout of a host's Lua, as its own headers give it. Nothing is run, so this
# works when cross-compiling: the compiler writes each number into its assembly output.
# usage: host-facts.sh COMPILER FLAGS...    with -x c++ among them if that is how Lua is compiled
set -eu

assemble() { "$@" -w -g0 -fno-lto -S -o - -; }

facts=$(assemble "$@" <"$(dirname "$0")/../core/vm/layout/print_facts.inc") || {
  echo "The Lua sources in LUA_INCDIR lack something that lprof reads, or need flags in CPPFLAGS;" \
    "if they are C++, set LUA_LINKAGE=c++." >&2
  exit 1
}

api='#include "lauxlib.h"
#include "lualib.h"'
functions=$(echo "$api" | "$@" -E -P - | tr '\n;' ' \n' | grep -v typedef |
  grep -oE '\<(lua|luaL|luaopen)_[a-z0-9_]+\)? *\(' | tr -d '() ' | sort -u)
symbols=$({
  echo "$api"
  for function in $functions; do echo "void *address_of_$function = (void *)&$function;"; done
} | assemble "$@")

echo "/* Written by host-facts.sh. */"
echo "#pragma once"
echo "$facts" | sed -nE 's/.*@fact ([A-Z0-9_]+) (-?[0-9]+).*/#define HOST_\1 (\2)/p'
# A C++ name holds the plain one, after its length.
echo "$symbols" | grep -oE '_Z[0-9]+lua[A-Za-z0-9_]*' |
  awk '{ size = substr($0, 3) + 0; print "#pragma redefine_extname", substr($0, 3 + length(size), size), $0 }'
