#!/usr/bin/env bash
# Compiles and links the posix build for macOS with zig, where any warning is an error. Nothing here can run it.
# usage: macos.sh BUILD LUA_VERSION LUA_HEADERS
set -euo pipefail
cd "$(dirname "$0")/../.."

build=$1/macos tools=$1/tools version=$2 headers=$3
unset MAKEFLAGS CPPFLAGS LDFLAGS LUA LUA_LIBS SANITIZE

PATH=$PATH:$tools/zig/bin
if ! command -v zig >/dev/null && command -v micromamba >/dev/null; then
  echo "Installing zig from conda-forge"
  micromamba create --quiet --yes --prefix "$tools/zig" --override-channels --channel conda-forge zig=0.15
fi
if ! command -v zig >/dev/null; then
  reason="The build for macOS needs zig on PATH, or micromamba to fetch it."
  [[ ${CI:-} != true ]] || { echo "$reason CI may not skip it." >&2 && exit 1; }
  echo "$reason It is skipped."
  exit
fi

export ZIG_GLOBAL_CACHE_DIR=$tools/zig-cache ZIG_LOCAL_CACHE_DIR=$tools/zig-cache
cc="zig cc -target aarch64-macos"

if [[ ! -e $tools/macos/libz.a ]]; then
  rm -rf "$tools/macos"
  scripts/debian-source.sh zlib "$tools/macos"
  (
    cd "$tools/macos"
    # Unless fdopen is a macro, zlib 1.2 defines it away, as the classic Mac OS needed.
    $cc -O1 -w -Dfdopen=fdopen -c adler32.c compress.c crc32.c deflate.c inf{fast,late,trees}.c trees.c uncompr.c zutil.c
    zig ar rcs libz.a ./*.o
  )
fi

# Debian's luaconf.h includes a header that lies among glibc's.
mkdir -p "$tools/macos/lua$version"
shopt -s nullglob
cp -pu "$headers"/{lua,luaconf,lualib,lauxlib}.h /usr/include/*/"lua$version"-deb-multiarch.h "$tools/macos/lua$version"

# Without optimization, zig would add UBSan.
library=$build/lib/lua/$version/lprof.so
make --silent --keep-going -j"$(nproc)" BUILD="$build" CC="$cc" CFLAGS="-O0 -g0 -fno-sanitize=undefined" WERROR=1 \
  LUA_INCDIR="$tools/macos/lua$version" CPPFLAGS="-isystem $tools/macos" LDFLAGS="-L$tools/macos" "$library" >/dev/null

[[ $(od -An -tx1 -N8 "$library") == " cf fa ed fe 0c 00 00 01" ]] || { echo "$library is not for macOS on arm64." >&2 && exit 1; }
echo "lprof.so builds for macOS on arm64."
