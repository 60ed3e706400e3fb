#!/usr/bin/env bash
# Gets what it takes to build for another system and to run its programs. Debian's tools are installed, and the rest
# goes into BUILD/tools:
#   include, lib        zlib and libunwind
#   lua5.N/include      Lua's public headers
#   lua5.N/lib          Lua as a shared library, and in static/ as an archive
#   lua5.N/bin/run      starts a program of that system
#   lua5.N/bin/lua      starts its interpreter, which is in lua5.N/libexec
# usage: set-up.sh arm64|musl|windows LUA_VERSION BUILD
set -euo pipefail
cd "$(dirname "$0")/../.."

target=$1 version=$2 build=$3
tools=$build/tools
lua=$tools/lua$version

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

[[ $version == 5.[34] ]] || fail "TARGET=$target builds Lua from Debian's source, which has 5.3 and 5.4, not $version."

# These are meant for lprof's own build.
unset CC CFLAGS CPPFLAGS LDFLAGS LUA LUA_INCDIR LUA_VERSION MAKEFLAGS MAKELEVEL TARGET

suffix=
case $target in
  arm64) cc=aarch64-linux-gnu-gcc ar=aarch64-linux-gnu-ar ;;
  # Unlike other compilers, musl-gcc does not ask for the index that unwinders need.
  musl) cc="musl-gcc -Wl,--eh-frame-hdr" ar=ar ;;
  windows) cc=x86_64-w64-mingw32-gcc ar=x86_64-w64-mingw32-ar suffix=.exe ;;
esac

# quietly COMMAND...: shows its output only if it fails.
quietly() {
  "$@" >"$work/log" 2>&1 || fail "$(tail -n 40 "$work/log")"
}

# compile DIRECTORY FLAGS FILE...
compile() {
  mkdir -p "$1"
  # shellcheck disable=SC2086
  (cd "$1" && printf '%s\0' "${@:3}" | xargs -0 -n 4 -P "$(nproc)" $cc -O2 $2 -c)
}

libraries_for_arm64() {
  ARCHITECTURE=arm64 scripts/debian-package.sh zlib1g zlib1g-dev libunwind8 libunwind-dev liblzma5 "$work/packages"
  find "$work/packages/usr/include" -name '*.h' -exec cp -t "$tools/include" {} +
  find "$work/packages" -name '*.so.*' -exec cp -P -t "$tools/lib" {} +
  ln -s libz.so.1 "$tools/lib/libz.so"
}

libraries_for_musl() {
  # Only the kernel's headers: the others in /usr/include are glibc's.
  ln -s /usr/include/linux /usr/include/asm-generic "/usr/include/$(gcc -print-multiarch)/asm" "$tools/include"

  cp "$(gcc -print-file-name=libgcc_eh.a)" "$tools/lib"
  compile "$work/gcc" "-fPIC -D_GNU_SOURCE" "$PWD/scripts/targets/find_object.c"
  $ar rs "$tools/lib/libgcc_eh.a" "$work/gcc/find_object.o"

  scripts/debian-source.sh zlib "$work/zlib"
  compile "$work/zlib" "-fPIC -DHAVE_UNISTD_H -DHAVE_HIDDEN" "$work"/zlib/*.c
  $cc -shared -Wl,-soname,libz.so.1 "$work"/zlib/*.o -o "$tools/lib/libz.so.1"
  ln -s libz.so.1 "$tools/lib/libz.so"
  cp "$work"/zlib/{zlib,zconf}.h "$tools/include"

  scripts/debian-source.sh libunwind "$work/libunwind"
  (
    cd "$work/libunwind"
    quietly ./configure CC="$cc" CFLAGS=-O2 CPPFLAGS="-isystem $tools/include" --prefix="$tools" --libdir="$tools/lib" \
      --disable-{static,tests,documentation,coredump,ptrace,setjmp,minidebuginfo,zlibdebuginfo,dependency-tracking}
    # It would link libgcc_s, which Debian has only for glibc.
    quietly make -j"$(nproc)" LIBCRTS=-lgcc install
  )
}

libraries_for_windows() {
  # Alone in a directory that is searched first, the archive wins over the DLL.
  ln -s /usr/x86_64-w64-mingw32/lib/libz.a "$tools/lib"
}

build_lua() {
  local source=$work/lua/src file files=() flags="-std=gnu99 -DLUA_COMPAT_5_$((${version#5.} - 1))"
  scripts/debian-source.sh "lua$version" "$work/lua"
  for file in "$source"/*.c; do
    [[ $file == */lua.c || $file == */luac.c ]] || files+=("$file")
  done
  mkdir -p "$lua"/{bin,include,lib/static,libexec}
  cp "$source"/{lua.h,luaconf.h,lualib.h,lauxlib.h,lua.hpp} "$lua/include"

  # shellcheck disable=SC2086
  if [[ $target == windows ]]; then
    compile "$work/static" "$flags" "${files[@]}"
    compile "$work/shared" "$flags -DLUA_BUILD_AS_DLL" "${files[@]}"
    $cc -shared "$work"/shared/*.o -Wl,--out-implib,"$lua/lib/liblua.dll.a" -o "$lua/libexec/lua${version/./}.dll"
    $cc -O2 $flags -DLUA_BUILD_AS_DLL "$source/lua.c" -L"$lua/lib" -llua -o "$lua/libexec/lua.exe"
  else
    flags+=" -fPIC -DLUA_USE_POSIX -DLUA_USE_DLOPEN"
    compile "$work/static" "$flags" "${files[@]}"
    $cc -shared -Wl,-soname,liblua.so "$work"/static/*.o -lm -ldl -o "$lua/lib/liblua.so"
    $cc -O2 $flags "$source/lua.c" -L"$lua/lib" -llua -Wl,--disable-new-dtags,-rpath,"$lua/lib:$tools/lib" \
      -o "$lua/libexec/lua"
  fi
  $ar rcs "$lua/lib/static/liblua.a" "$work"/static/*.o
}

# write_wrapper NAME [PROGRAM]
write_wrapper() {
  {
    echo '#!/usr/bin/env bash'
    printf 'target=%q version=%q build=%q name=\n' "$target" "$version" "$build"
    (($# == 1)) || printf 'name=$0\nset -- %q "$@"\n' "$2"
    printf 'source %q\n' "$PWD/scripts/targets/run.sh"
  } >"$lua/bin/$1"
  chmod +x "$lua/bin/$1"
}

set_up_libraries() {
  rm -rf "$tools/include" "$tools/lib"
  mkdir "$tools/include" "$tools/lib"
  "libraries_for_$target"
  # libunwind's would hide the compiler's.
  rm -f "$tools/include/unwind.h"
}

set_up_lua() {
  rm -rf "$lua"
  build_lua
  write_wrapper run
  write_wrapper lua "$lua/libexec/lua$suffix"
}

set_up_wine() {
  quietly "$lua/bin/run" wineboot --init
  WINEPREFIX=$tools/wine wineserver --wait
}

# once NAME FUNCTION: does it again only if these scripts have changed, or the directory has moved.
once() {
  [[ $(cat "$tools/$1.done" 2>/dev/null) != "$recipe" ]] || return 0
  echo "Setting up $1 for $target"
  rm -f "$tools/$1.done"
  "$2"
  echo "$recipe" >"$tools/$1.done"
}

scripts/setup.sh "$target"
mkdir -p "$tools"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
recipe="$target $PWD $build $(cat scripts/targets/{set-up.sh,find_object.c} | cksum)"

once libraries set_up_libraries
once "lua$version" set_up_lua
[[ $target != windows ]] || once wine set_up_wine
