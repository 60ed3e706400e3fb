# Checks that includes point one way: a directory may include itself and those of a lower rank.
# It prints each pair of modules too, so that tsort can look for a circle within a directory.

BEGIN {
  count = split("core/base, core/format core/os, core/os/linux core/os/cpu/x86_64," \
                "core/profile, core/profile/export," \
                "core/vm/layout core/vm/lua53 core/vm/lua54 core/vm/lua55, core/vm, core/vm/probe core/vm/outside," \
                "core/runtime/code core/runtime/context, core/runtime/names, core/runtime/state, core/runtime/recording," \
                "core/binding, lheap/model, lheap/analysis, lheap/leaks, lheap/export lheap/capture," \
                "lprof lheap lalloc, agent/preload, agent embed attach, attach/reader attach/binding", layers, ",")
  for (level = 1; level <= count; level++)
    for (position = split(layers[level], names, " "); position > 0; position--)
      rank[names[position]] = level
}

function directory(path) {
  sub(/\/?[^\/]*$/, "", path)
  return path
}

# A source file and its header are one module, whichever system's folder the source is in.
function module(path) {
  sub(/\.[ch]$/, "", path)
  sub(/^core\/os\/.*\//, "core/os/", path)
  return path
}

function complain(message) {
  print FILENAME ":" FNR ": " message > "/dev/stderr"
  status = 1
}

FNR == 1 {
  from = directory(FILENAME)
  if (!(from in rank))
    complain(from " has no rank in scripts/lint/includes.awk")
}

/^[ \t]*#[ \t]*include/ && (from in rank) {
  split($0, parts, /["<>]/)
  header = parts[2]
  to = directory(header)
  if (header ~ /^(lua|lauxlib|lualib|luaconf)\.h(pp)?$/ || to ~ /^core\/vm/) {
    if (from ~ /^(core\/(base|format|os|profile)|lheap\/(model|analysis|leaks|export)|attach$|agent\/preload)/ && header != "core/vm/kinds.h")
      complain(from " may not depend on Lua")
  }
  if (to ~ /^core\/(os\/|vm\/lua)/ && from !~ /^core\/(os\/|vm\/lua)/) {
    complain("only the build may pick " to)
  } else if (to in rank) {
    if (to != from && rank[to] >= rank[from] && from !~ /^core\/vm\/lua/)
      complain(from " may not include " to)
    print module(FILENAME), module(header)
  } else if ($0 ~ /include[ \t]*"/ && header !~ /^(cpu|version|host)_/) {
    complain("name " header " by its path from the root, in a directory that has a rank")
  }
}

END {
  exit status
}
