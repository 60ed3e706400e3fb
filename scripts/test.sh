#!/usr/bin/env bash
# Runs busted with the given arguments. `make test` calls it through with-lua.sh.
set -euo pipefail

scripts/can-run-devtools.sh || export LPROF_NO_DEVTOOLS=1
"$LUA" -v

if [[ ${SANITIZE:-} == 1 ]]; then
  # Every child inherits the runtime, so look for leaks only in the programs that load lprof.
  options=$BUILD/asan-options
  mkdir -p "$options"
  interpreter=$(command -v "$LUA")
  for program in "$interpreter" "$(realpath "$interpreter")" "$BUILD/spec/$LUA_VERSION"/*; do
    [[ ! -x $program ]] || echo detect_leaks=1 >"$options/${program##*/}"
  done
  export ASAN_OPTIONS="detect_leaks=0:include_if_exists='$options/%b':${ASAN_OPTIONS:-}"
  export UBSAN_OPTIONS="print_stacktrace=1:${UBSAN_OPTIONS:-}"
  LD_PRELOAD=$($CC -print-file-name=libasan.so)
  export LD_PRELOAD
else
  unset SANITIZE
fi

exec "$LUA" scripts/busted/run.lua "$@"
