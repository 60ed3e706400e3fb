#!/usr/bin/env bash
# Gets what the named make targets need. On Debian and Ubuntu it installs the missing packages;
# elsewhere it names them.
# usage: setup.sh demo|test|matrix|prosody|bench|fuzz|lint|format...
#        setup.sh arm64|musl|windows|posix|targets   for TARGET=: the tools of one, or what drives the specs of all
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# A Lua that is not installed yet can be named only as Debian names it.
LUA_VERSION=${LUA_VERSION:-$(sed -nE 's/^lua(5\.[34])$/\1/p' <<<"${LUA:-lua5.4}")}
BUILD=${BUILD:-$PWD/build}
export LUA_VERSION BUILD

interpreter() { echo "${LUA:-$(scripts/find-lua.sh interpreter "$LUA_VERSION")}"; }
has_lua() { [[ $(scripts/find-lua.sh version-of "$(interpreter)") == "$LUA_VERSION" ]]; }
has_header() { echo "#include <$1>" | ${CC:-cc} ${CPPFLAGS:-} -E -; }
has_firefox() { command -v firefox-esr || command -v firefox; }
has_library() { [[ $(${CC:-cc} -print-file-name="$1") == /* ]]; }

# 5.5 gets the modules of 5.4, ported.
has_module() {
  local lua version=$LUA_VERSION
  lua=$(interpreter)
  [[ $version != 5.5 ]] || lua=lua5.4 version=5.4
  LUA=$lua LUA_VERSION=$version scripts/with-lua.sh "$lua" -e "require '$1'"
}

lua_headers() { echo "${LUA_INCDIR:-$(scripts/find-lua.sh headers "$LUA_VERSION" "$(interpreter)")}"; }
has_lua_headers() { [[ -n $(lua_headers) ]]; }

# need PACKAGE TEST...: tests for the thing itself, which need not have come from a package.
need() {
  "${@:2}" &>/dev/null </dev/null || [[ " ${missing[*]} " == *" $1 "* ]] || missing+=("$1")
}

needs_of_posix() {
  need make command -v make
  need gcc ${CC:-cc} --version
  need libc6-dev has_header stdio.h
  need zlib1g-dev has_header zlib.h
  need "lua$LUA_VERSION" has_lua
  need "liblua$LUA_VERSION-dev" has_lua_headers
}

needs_of_build() {
  needs_of_posix
  need libunwind-dev has_header libunwind.h
  [[ $LUA_VERSION != 5.5 ]] || needs_of_porting
}

needs_of_porting() {
  need lua5.4 command -v lua5.4
  need lua-argparse has_module argparse
  need lua-busted has_module busted.runner
  need lua-dkjson has_module dkjson
}

needs_of_demo() {
  needs_of_build
  need lua-argparse has_module argparse
}

needs_of_bench() {
  needs_of_demo
  need lua-dkjson has_module dkjson
  need lua-penlight has_module pl.xml
}

needs_of_test() {
  needs_of_demo
  [[ $LUA_VERSION == 5.5 ]] || need "liblua$LUA_VERSION-dev" has_library "liblua$LUA_VERSION-c++.so"
  need lua-busted has_module busted.runner
  need lua-dkjson has_module dkjson
  need lua-filesystem has_module lfs
  need lua-lpeg has_module lpeg
  need lua-luv has_module luv
  need lua-penlight has_module pl.path
  need lua-socket has_module socket
  need g++ command -v c++
  # The specs of installing want two Luas side by side.
  local version
  for version in 5.3 5.4; do
    need lua$version command -v lua$version
    need liblua$version-dev has_header lua$version/lua.h
  done
  need pkgconf command -v pkg-config
  need golang-go command -v go
  need nodejs command -v node
  need npm command -v npm
  # Ubuntu has Chromium only as a snap, so there the browser tests are skipped unless it is at hand.
  grep -qs '^ID=ubuntu' /etc/os-release || need chromium command -v chromium
  [[ ${LPROF_BROWSER:-} != firefox ]] || need firefox-esr has_firefox
  local tool
  for tool in git luarocks zip unzip cmake ccache; do
    need $tool command -v $tool
  done
}

needs_of_arm64() {
  need gcc-aarch64-linux-gnu command -v aarch64-linux-gnu-gcc
  need libc6-dev-arm64-cross test -e /usr/aarch64-linux-gnu/include/stdio.h
  need qemu-user command -v qemu-aarch64
}

needs_of_musl() {
  need gcc command -v gcc
  need musl-tools command -v musl-gcc
  need linux-libc-dev test -d /usr/include/linux
}

needs_of_windows() {
  need gcc-mingw-w64-x86-64-win32 command -v x86_64-w64-mingw32-gcc
  need g++-mingw-w64-x86-64-win32 command -v x86_64-w64-mingw32-g++
  need libz-mingw-w64-dev test -e /usr/x86_64-w64-mingw32/lib/libz.a
  need wine command -v wine
  need wine64 test -x /usr/lib/wine/wine64
}

needs_of_targets() {
  needs_of_bench
  need lua-busted has_module busted.runner
  need lua-filesystem has_module lfs
}

needs_of_matrix() {
  needs_of_test
  need clang command -v clang
}

# Prosody itself is only unpacked. libicu-dev brings whichever ICU this release has.
needs_of_prosody() {
  [[ $LUA_VERSION == 5.4 ]] || fail "Debian's Prosody runs on Lua 5.4."
  needs_of_demo
  need lua-busted has_module busted.runner
  need lua-dkjson has_module dkjson
  need lua-expat has_module lxp
  need lua-filesystem has_module lfs
  need lua-sec has_module ssl
  need lua-socket has_module socket
  need libicu-dev compgen -G "/usr/lib/*/libicui18n.so.*"
}

has_fuzzer() { compgen -G "$(clang -print-resource-dir)/lib/*/libclang_rt.fuzzer*"; }

needs_of_fuzz() {
  needs_of_build
  need clang command -v clang
  need libclang-rt-dev has_fuzzer
}

needs_of_format() {
  need git command -v git
  need clang-format command -v clang-format
  need nodejs command -v node
  need npm command -v npm
}

needs_of_lint() {
  needs_of_build
  needs_of_format
  # The other systems' code is checked against their headers.
  need libc6-dev-arm64-cross test -e /usr/aarch64-linux-gnu/include/stdio.h
  need mingw-w64-x86-64-dev test -e /usr/x86_64-w64-mingw32/include/windows.h
  need musl-dev test -d /usr/include/x86_64-linux-musl
  need clang-tidy command -v clang-tidy
  need lua-check command -v luacheck
  need flake8 command -v flake8
  need mypy command -v mypy
}

find_missing() {
  missing=()
  local target
  for target; do
    "needs_of_$target"
  done
}

is_debian() {
  command -v apt-get >/dev/null && grep -qsE '^ID(_LIKE)?=.*(debian|ubuntu)' /etc/os-release
}

install_missing() {
  is_debian || fail "Install these first (the names are Debian's): ${missing[*]}"
  local package absent=() as_root=()
  # A test also fails when only the compiler or the interpreter that it uses is absent.
  for package in "${missing[@]}"; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *" installed" ]] || absent+=("$package")
  done
  ((${#absent[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "As root, run: apt-get update && apt-get install ${absent[*]}"
    as_root=(sudo)
  fi
  echo "Installing missing packages: ${absent[*]}"
  # One broken source fails the update, though the others may have all that is needed.
  "${as_root[@]}" apt-get -qq update || echo "apt-get update failed; trying with the lists at hand." >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends \
    install "${absent[@]}" >/dev/null
}

install_node_modules() {
  local stamp=$1/node_modules/.installed-lock.json
  cmp -s "$1/package-lock.json" "$stamp" && return
  echo "Installing the npm packages of $1"
  (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
  cp "$1/package-lock.json" "$stamp"
}

set_up_devtools() {
  if scripts/can-run-devtools.sh; then
    install_node_modules spec/oracles
    [[ ! -d spec/browser ]] || install_node_modules spec/browser
    return
  fi
  local reason="The DevTools tests need Node 18.19, 20.6 or later; this is $(node --version)."
  [[ -z ${LPROF_NO_DEVTOOLS:-} ]] || reason="LPROF_NO_DEVTOOLS turns the DevTools tests off."
  [[ ${CI:-} != true ]] || fail "$reason CI may not skip them."
  echo "$reason They will be skipped."
}

[[ $LUA_VERSION == 5.[345] ]] || fail "LUA=${LUA:-} is not an interpreter of Lua 5.3, 5.4 or 5.5."

find_missing "$@"
if ((${#missing[@]})); then
  install_missing
  find_missing "$@"
  ((${#missing[@]} == 0)) || fail "These are installed, but unusable with $(interpreter) and ${CC:-cc}: ${missing[*]}"
fi

ported=${PORTED_MODULES:-$BUILD/ported}
[[ $LUA_VERSION != 5.5 || -d $ported ]] || scripts/port-modules.sh "$(lua_headers)" "$ported"

for target; do
  case $target in
    test) set_up_devtools ;;
    matrix) [[ -d $BUILD/sources/lua$LUA_VERSION ]] || scripts/debian-source.sh "lua$LUA_VERSION" "$BUILD/sources/lua$LUA_VERSION" ;;
    prosody) [[ -d $BUILD/packages/prosody ]] || scripts/debian-package.sh prosody "$BUILD/packages/prosody" ;;
    format) install_node_modules scripts/lint ;;
    lint)
      command -v lua-language-server >/dev/null ||
        fail "Put lua-language-server on PATH first: Debian lacks it, conda-forge has it."
      install_node_modules scripts/lint
      ;;
  esac
done
