#!/usr/bin/env bash
# Runs spec/targets with the given arguments. `make test TARGET=...` calls it, and describes the target in TARGET and
# TARGET_*. busted runs on this machine's Lua 5.4 with the build in NATIVE_BUILD, and starts the target's programs.
set -euo pipefail

# The settings of the target's build must not reach this one.
env -u MAKEFLAGS -u LUA_INCDIR -u LUA_VERSION -u LUA_LIBS -u SYSTEM -u CC -u CPPFLAGS -u LDFLAGS \
  make --no-print-directory -j"$(nproc)" LUA=lua5.4 BUILD="$NATIVE_BUILD" modules

if [[ $TARGET == windows && $TARGET_RUN ]]; then
  # Left alone, Wine would start afresh for each program. Its services must not inherit a spec's pipes either.
  export WINEPREFIX=$TARGET_BUILD/tools/wine
  trap 'wineserver --kill || true' EXIT
  wineserver --wait
  LC_ALL=C.UTF-8 wineserver --persistent
  "$TARGET_RUN" wineboot </dev/null &>/dev/null
fi

echo "TARGET=$TARGET: $("$TARGET_LUA" -v)"
LUA=lua5.4 LUA_VERSION=5.4 LUA_HEADERS='' LUA_LIBS='' BUILD=$(realpath "$NATIVE_BUILD") SPEC_LANE=-$TARGET \
  scripts/with-lua.sh lua5.4 scripts/busted/run.lua --config-file=spec/targets/support/busted.lua "$@"
