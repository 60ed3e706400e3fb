#!/usr/bin/env bash
# Gives Lua 5.5 the modules that the specs need, which Debian has only for older versions.
# usage: port-modules.sh LUA_HEADERS DIRECTORY
set -euo pipefail
cd "$(dirname "$0")/.."

headers=$1 ported=$2.new
rm -rf "$ported" && mkdir -p "$ported"
cp -rL /usr/share/lua/5.4/{argparse.lua,busted,busted.lua,cliargs,cliargs.lua,dkjson.lua,luassert,mediator.lua,pl,say} "$ported"
cp scripts/busted/lua55/*.lua "$ported"

# 5.5 forbids assigning to a loop's first variable, so each loop gets a copy of it.
find "$ported/pl" "$ported/busted" -name '*.lua' -exec \
  sed -i -E 's/^([[:space:]]*for +([a-z_]+)[a-z_, ]* in .* do)[[:space:]]*(--.*)?$/\1 local \2 = \2/' {} +

# Stripped as Debian's are, since a spec needs a library without symbols.
compile() { ${CC:-cc} -O2 -s -w -shared -fPIC -I"$headers" "${@:2}" -o "$ported/$1.so"; }
scripts/debian-source.sh lua-filesystem "$ported/sources/lfs"
scripts/debian-source.sh lua-lpeg "$ported/sources/lpeg"
sed -i "s/LUA_VERSION_NUM <= 504/LUA_VERSION_NUM <= 505/" "$ported"/sources/lfs/src/lfs.c
compile lfs "$ported"/sources/lfs/src/lfs.c
compile lpeg "$ported"/sources/lpeg/*.c
mv "$ported" "$2"
