# Checks that includes point one way: a directory may include itself and those of a lower rank.

BEGIN {
  count = split("core/base, core/profile core/vm core/os, core/runtime, core/binding," \
                "lprof lheap lalloc, cli embed", layers, ",")
  for (level = 1; level <= count; level++)
    for (position = split(layers[level], names, " "); position > 0; position--)
      rank[names[position]] = level
  without_lua["core/base"] = without_lua["core/profile"] = without_lua["core/os"] = 1
}

function directory(path) {
  sub(/\/?[^\/]*$/, "", path)
  return path
}

function complain(message) {
  print FILENAME ":" FNR ": " message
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
  if (header ~ /(^|\/)(lua|lauxlib|lualib|luaconf)\.h(pp)?$/) {
    if (from in without_lua)
      complain(from " may not include Lua's headers")
  } else if (to in rank) {
    if (to != from && rank[to] >= rank[from])
      complain(from " may not include " to)
  } else if ($0 ~ /include[ \t]*"/) {
    complain("name " header " by its path from the root, in a directory that has a rank")
  }
}

END {
  exit status
}
