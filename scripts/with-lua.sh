#!/usr/bin/env bash
# Runs a command so that the interpreter in LUA, of LUA_VERSION, finds the modules in BUILD and Debian's.
set -euo pipefail

# Debian has no modules for 5.5, so setup.sh ports them.
lua_modules=/usr/share/lua/$LUA_VERSION c_modules=/usr/lib/$(uname -m)-linux-gnu/lua/$LUA_VERSION
[[ $LUA_VERSION != 5.5 ]] || lua_modules=${PORTED_MODULES:-$BUILD/ported} c_modules=$lua_modules

# The caller's paths come last; ";;" stands for the interpreter's own.
suffix=_${LUA_VERSION/./_}
callers_path=LUA_PATH$suffix callers_cpath=LUA_CPATH$suffix
LUA_PATH="./?.lua;$BUILD/share/lua/$LUA_VERSION/?.lua;$lua_modules/?.lua;$lua_modules/?/init.lua;\
${!callers_path:-${LUA_PATH:-;}}"
LUA_CPATH="$BUILD/lib/lua/$LUA_VERSION/?.so;$BUILD/spec/$LUA_VERSION/?.so;$BUILD/bench/$LUA_VERSION/?.so;\
$c_modules/?.so;/usr/lib/lua/$LUA_VERSION/?.so;${!callers_cpath:-${LUA_CPATH:-;}}"
unset "$callers_path" "$callers_cpath" LUA_INIT "LUA_INIT$suffix"
export LUA BUILD LUA_PATH LUA_CPATH
exec "$@"
