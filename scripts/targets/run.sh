# shellcheck shell=bash disable=SC2154
# Starts a program of another system, so that its Lua finds that system's lprof and Debian's pure Lua modules.
# The wrappers that set-up.sh writes set target, version, build and name, and then read this file.

modules=/usr/share/lua/$version suffix=so
[[ $target != windows ]] || suffix=dll
export LUA_PATH="./?.lua;$build/share/lua/$version/?.lua;$modules/?.lua;$modules/?/init.lua"
export LUA_CPATH="$build/lib/lua/$version/?.$suffix;$build/spec/$version/?.$suffix"
unset "LUA_PATH_${version/./_}" "LUA_CPATH_${version/./_}"

case $target in
  # `lprof run` starts the interpreter again by its name, and only a wrapper can do that here.
  # qemu's default processor is very slow, and faults in the loader's memory with large pages.
  arm64) QEMU_CPU=${QEMU_CPU:-neoverse-n1} exec qemu-aarch64 -L /usr/aarch64-linux-gnu -0 "${name:-$1}" "$@" ;;
  musl) exec "$@" ;;
  windows)
    # The overrides keep Wine from fetching Mono and Gecko, and from adding to the desktop's menus.
    export WINEPREFIX=$build/tools/wine WINEDEBUG=${WINEDEBUG:--all} WINEPATH=Z:$build/tools/lua$version/libexec \
      WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=" LC_ALL=C.UTF-8
    unset DISPLAY WAYLAND_DISPLAY
    # About once in 5,000 starts, address randomization puts the heap where Wine needs a fixed page, and it gives up.
    # Containers may forbid turning it off.
    ! setarch -R true 2>/dev/null || exec setarch -R wine "$@"
    exec wine "$@"
    ;;
esac
