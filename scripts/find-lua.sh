#!/bin/sh
# Finds Lua for the Makefile. Each command prints nothing if there is no answer.
#   version-of-headers DIR        5.4, say
#   version-of INTERPRETER
#   interpreter VERSION
#   headers VERSION [INTERPRETER]  the directory of lua.h; those beside the interpreter come first

version_of_headers() {
  sed -nE 's/^#[[:space:]]*define[[:space:]]+LUA_VERSION_MINOR(_N)?[[:space:]]+"?([0-9]).*/5.\2/p' "$1/lua.h" 2>/dev/null
}

version_of() { "$1" -E -e 'io.write(_VERSION:sub(5))' 2>/dev/null; }

interpreter() {
  for name in "lua$1" "lua5${1#5.}" "lua-$1" lua; do
    [ "$(version_of "$name")" != "$1" ] || { echo "$name" && return; }
  done
}

headers() {
  beside=$(command -v "${2:-$(interpreter "$1")}")
  for prefix in ${beside:+"${beside%/*}/.."} /usr/local /usr; do
    for directory in "$prefix/include/lua$1" "$prefix/include/lua5${1#5.}" "$prefix/include/lua-$1" "$prefix/include"; do
      [ "$(version_of_headers "$directory")" != "$1" ] || { (cd "$directory" && pwd) && return; }
    done
  done
}

command=$(echo "$1" | tr - _)
shift
"$command" "$@" || true
