# Checks that includes point one way: a directory may include itself and those of a lower rank.
# Only core/os may know the system or the processor.
# It prints each pair of modules too, so that tsort can look for a circle within a directory.

BEGIN {
  count = split("core/base, core/os core/os/cpu/x86_64 core/os/cpu/arm64 core/os/cpu/generic," \
                "core/format core/os/common core/os/unix core/os/portable," \
                "core/os/linux core/os/posix core/os/windows, core/os/linux/x86_64 core/os/linux/arm64," \
                "core/profile, core/profile/export," \
                "core/vm/layout core/vm/lua53 core/vm/lua54 core/vm/lua55, core/vm, core/vm/probe core/vm/outside," \
                "core/runtime/code core/runtime/context, core/runtime/names, core/runtime/state, core/runtime/recording," \
                "core/binding, lheap/model, lheap/analysis, lheap/leaks, lheap/export lheap/capture," \
                "lprof lheap lalloc, agent/preload, agent embed attach, agent/exec, attach/reader attach/binding", layers, ",")
  for (level = 1; level <= count; level++)
    for (position = split(layers[level], names, " "); position > 0; position--)
      rank[names[position]] = level
}

# ISO C's headers, apart from signal.h; strings.h; zlib's; and Lua's.
function is_portable(header) {
  return header ~ /^(std[a-z]+|assert|ctype|errno|float|inttypes|limits|math|setjmp|strings?|time|zlib|l(ua|auxlib|ualib))\.h$/
}

# `lprof exec` stands between a program and Linux's C library, so that is its subject.
function may_know_system(path) {
  return path ~ /^(core\/os\/|agent\/(exec|preload)\/|attach\/binding\/command\.c)/
}

function directory(path) {
  sub(/\/?[^\/]*$/, "", path)
  return path
}

# A source file and the header beside it are one module.
function module(path) {
  sub(/\.[ch]$/, "", path)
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

/__(linux|APPLE|GLIBC|x86_64|aarch64|MINGW[0-9]+)__|_WIN(32|64)/ && FILENAME !~ /^core\/os\// {
  complain("only core/os may ask which system or processor this is")
}

/^[ \t]*#[ \t]*include/ && (from in rank) {
  split($0, parts, /["<>]/)
  header = parts[2]
  to = directory(header)
  if (header ~ /^(lua|lauxlib|lualib|luaconf)\.h(pp)?$/ || to ~ /^core\/vm/) {
    if (from ~ /^(core\/(base|format|os|profile)|lheap\/(model|analysis|leaks|export)|attach$|agent\/preload)/ && header != "core/vm/kinds.h")
      complain(from " may not depend on Lua")
  }
  if ($0 ~ /include[ \t]*</ && !is_portable(header) && !may_know_system(FILENAME))
    complain("only core/os may include " header)
  if (to ~ /^core\/(os\/|vm\/lua)/ && from !~ /^core\/(os\/|vm\/lua)/) {
    complain("only the build may pick " to)
  } else if (to in rank) {
    if (to != from && rank[to] >= rank[from] && from !~ /^core\/vm\/lua/)
      complain(from " may not include " to)
    print module(FILENAME), module(header)
  } else if ($0 ~ /include[ \t]*"/ && header !~ /^(cpu|system|version|host)_/) {
    complain("name " header " by its path from the root, in a directory that has a rank")
  }
}

END {
  exit status
}
