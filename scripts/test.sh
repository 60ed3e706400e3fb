#!/usr/bin/env bash
# Runs busted with the given arguments. `make test` calls it through with-lua.sh.
set -euo pipefail

scripts/can-run-devtools.sh || export LPROF_NO_DEVTOOLS=1
"$LUA" -v

# The specs use no network, and Node would spend most of its start on reading these.
unset NODE_EXTRA_CA_CERTS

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

# Two lanes run side by side. The specs that measure time have the first, one after another; those of installing, which
# mostly compile, have the second and give way. A lane that is done goes on with the specs that are not disturbed by a
# busy machine, longest first, so both end at about the same time.
untimed=(retention planted)
for file in spec/html_spec.lua spec/*page*_spec.lua; do
  untimed+=("$(basename "$file" _spec.lua)")
done
untimed+=(alloc layout_check snapshot heap_watch peak dump leaks size long_names callers verdict label_reports busted
  collection calls diff explore types)
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

# run NAME COMMAND...: a run that dies before its totals still fails the whole.
run() {
  "${@:2}" 2>&1 | tee "$logs/$1.log" || touch "$logs/failed"
}

# run_untimed COMMAND...: whichever lane makes a spec's directory runs it.
run_untimed() {
  local name
  for name in "${untimed[@]}"; do
    ! mkdir "$logs/$name" 2>/dev/null || run "$name" "$@" "spec/${name}_spec.lua"
  done
}

(
  export SPEC_LANE=-side
  run install nice "${busted[@]}" spec/install_spec.lua
  run_untimed nice "${busted[@]}"
) >"$logs/side" &

timed=()
for file in spec/*_spec.lua; do
  [[ " install ${untimed[*]} " == *" $(basename "$file" _spec.lua) "* ]] || timed+=("$file")
done
run timed "${busted[@]}" "${timed[@]}"
run_untimed "${busted[@]}"
wait $!
cat "$logs/side"
awk '/^[0-9]+ passed, / { passed += $1; failed += $3 } END { print passed " passed, " failed " failed in all" }' "$logs"/*.log
[[ ! -e $logs/failed ]]
