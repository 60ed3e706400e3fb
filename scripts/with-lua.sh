#!/usr/bin/env bash
# Runs a command so that the interpreter in LUA finds the modules in BUILD, and Debian's.
set -euo pipefail

share=/usr/share/lua/5.4
# The caller's paths come last; ";;" stands for the interpreter's own.
LUA_PATH="./?.lua;$BUILD/share/lua/5.4/?.lua;$share/?.lua;$share/?/init.lua;${LUA_PATH_5_4:-${LUA_PATH:-;}}"
LUA_CPATH="$BUILD/lib/lua/5.4/?.so;$BUILD/spec/?.so;$BUILD/bench/?.so;\
/usr/lib/$(uname -m)-linux-gnu/lua/5.4/?.so;/usr/lib/lua/5.4/?.so;${LUA_CPATH_5_4:-${LUA_CPATH:-;}}"
unset LUA_PATH_5_4 LUA_CPATH_5_4 LUA_INIT LUA_INIT_5_4
export LUA BUILD LUA_PATH LUA_CPATH
exec "$@"
