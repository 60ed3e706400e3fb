#!/usr/bin/env bash
# Runs every linter and type checker, and names those that failed. `make lint` calls it.
# usage: check.sh LIBRARY COMPILER_FLAGS...
set -uo pipefail
source scripts/lint/files.sh

library=$1
compiler_flags=("${@:2}")
failed=()

check() {
  echo "  LINT  $1"
  "${@:2}" || failed+=("$1")
}

# tidy_with FLAGS...: checks the files that standard input names.
tidy_with() {
  xargs -d '\n' -P "${JOBS:-$(nproc)}" -I {} clang-tidy --quiet {} -- "$@" "${compiler_flags[@]}" 2>&1 |
    sed -E '/^[0-9]+ warnings? generated/d'
}

# Each system's own files are checked as its compiler would see them.
tidy_systems() {
  local status=0
  files core/os/{portable,posix}/'*.c' | tidy_with -Icore/os/{posix,cpu/generic} || status=1
  files 'core/os/windows/*.c' | tidy_with --target=x86_64-w64-mingw32 -Icore/os/windows || status=1
  files 'core/os/linux/arm64/*.c' |
    tidy_with --target=aarch64-linux-gnu -Icore/os/cpu/arm64 -isystem /usr/aarch64-linux-gnu/include || status=1
  files core/os/linux/loader_musl.c 'scripts/targets/*.c' |
    tidy_with -nostdlibinc -isystem /usr/include/x86_64-linux-musl || status=1
  return $status
}

# All sources are checked against the Lua of this build. Each version's folder is checked against its
# own, with the walkers that use it.
tidy() {
  local version headers status=0 readers=('attach/reader/*.c' 'core/vm/outside/*.c')
  files '*.c' ':!core/vm/lua5*' ':!spec/facts' :!scripts/targets :!core/os/{portable,posix,windows,linux/arm64} "${readers[@]/#/:!}" | tidy_with || status=1
  files "${readers[@]}" | tidy_with -DVM_OUTSIDE -DREADER=READER_54 -DREADER_VERSION=504 -Icore/vm/lua54 || status=1
  files 'spec/facts/*.c' | tidy_with -DLPROF_VARIABLE_FACTS || status=1
  for version in 5.3 5.4 5.5; do
    headers=$(scripts/find-lua.sh headers $version "$(scripts/find-lua.sh interpreter $version)")
    [[ $headers ]] || echo "Lua $version has no headers here, so its folder is not checked."
    [[ ! $headers ]] || files "core/vm/lua${version/./}/*.c" core/vm/frames.c core/vm/heap.c |
      tidy_with "-Icore/vm/lua${version/./}" -isystem "$headers" || status=1
  done
  return $status
}

lua_types() {
  local output
  output=$(lua-language-server --check . --checklevel Warning --logpath "$BUILD/lint/log" \
    --metapath "$BUILD/lint/meta" 2>&1) && return
  tr '\r' '\n' <<<"$output" | grep -vE '^( *|[>=]+ [0-9]+/[0-9]+.*|Initializing.*)$'
  return 1
}

includes() {
  awk -f scripts/lint/includes.awk "${layered_files[@]}" | tsort >/dev/null
}

exports() {
  local symbols
  symbols=$(nm --dynamic --defined-only --format=just-symbols "$library") || return
  ! grep -vE '^(luaopen|lprof)_' <<<"$symbols" | sed 's/^/exported, but not an entry point: /' | grep .
}

mapfile -t js_files < <(files '*.js' '*.mjs')
mapfile -t python_files < <(files '*.py')
mapfile -t layered_files < <(files '*.c' '*.h' ':!spec' ':!bench' ':!examples' ':!scripts' ':!cmake')

check clang-format clang-format --dry-run --Werror "${c_files[@]}"
check stylua $node_tools/stylua --check --output-format summary "${lua_files[@]}"
check luacheck luacheck --quiet --no-color --codes "${lua_files[@]}"
check eslint $node_tools/eslint --config scripts/lint/eslint.config.mjs --max-warnings 0 "${js_files[@]}"
check flake8 flake8 --max-line-length 88 "${python_files[@]}"
check includes includes
check exports exports
check lua-language-server lua_types
check tsc $node_tools/tsc --project scripts/lint
check mypy mypy --disallow-untyped-defs --cache-dir /dev/null --no-error-summary "${python_files[@]}"
check clang-tidy tidy
check "clang-tidy for other systems" tidy_systems

if ((${#failed[@]})); then
  echo "Failed: ${failed[*]}" >&2
  exit 1
fi
