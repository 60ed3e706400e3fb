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

(($# == 0)) || exec "$LUA" scripts/busted/run.lua "$@"

# The specs of installing mostly compile, so they take what the others leave of the processors.
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
status=0
nice -n 19 "$LUA" scripts/busted/run.lua spec/install_spec.lua >"$logs/install" 2>&1 &
"$LUA" scripts/busted/run.lua --exclude-pattern=install_spec | tee "$logs/rest" || status=1
wait $! || status=1
cat "$logs/install"
awk '/^[0-9]+ passed, / { passed += $1; failed += $3 } END { print passed " passed, " failed " failed in all" }' "$logs"/*
exit $status
