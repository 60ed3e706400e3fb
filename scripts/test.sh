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

# A job in the background starts with Ctrl-C ignored, and the specs' children would inherit that.
busted=(env --default-signal=INT,QUIT,PIPE "$LUA" scripts/busted/run.lua)
(($# == 0)) || exec "${busted[@]}" "$@"

# The specs of installing mostly compile, so they run beside the others, which mostly leave a processor free.
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
status=0
nice "${busted[@]}" spec/install_spec.lua >"$logs/install" 2>&1 &
"${busted[@]}" --exclude-pattern=install_spec | tee "$logs/rest" || status=1
wait $! || status=1
cat "$logs/install"
awk '/^[0-9]+ passed, / { passed += $1; failed += $3 } END { print passed " passed, " failed " failed in all" }' "$logs"/*
exit $status
