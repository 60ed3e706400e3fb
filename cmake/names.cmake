# Writes lprof_names.h, which gives every inner name a prefix, so that none can clash with a host's.
# The Makefile hides them with objcopy, which a host may not have.

function(lprof_write_names root output)
  get_target_property(sources lprof SOURCES)
  set(names "")
  foreach(source IN LISTS sources)
    file(READ "${source}" text)
    # A prototype may be of one of the system's functions.
    string(REGEX REPLACE "\n[A-Za-z_][^{};=]*\\);" "" text "${text}")
    # A definition starts in the first column, with its type. Square brackets would break the list.
    string(REGEX REPLACE "[[;=]" "(" text "${text}")
    string(REGEX REPLACE "\n__attribute__\\(\\([^\n]*\\)\\) " "\n" text "${text}")
    string(REGEX MATCHALL "\n[A-Za-z_][A-Za-z0-9_ *]*[ *\n][A-Za-z][A-Za-z0-9_]* ?\\(" found "${text}")
    list(FILTER found EXCLUDE REGEX "^\n(static|typedef|extern|EXPORTED) ")
    list(TRANSFORM found REPLACE ".*[ *\n]([A-Za-z0-9_]+) ?\\($" "\\1")
    list(APPEND names ${found})
  endforeach()

  # Macros make the rest: the second copy of the walkers, and the facts that are variables.
  file(READ "${root}/core/vm/probe/guarded.h" text)
  string(REGEX MATCHALL "guarded_[a-z0-9_]+" found "${text}")
  list(APPEND names ${found})
  file(GLOB facts "${root}/core/vm/*/*.def")
  foreach(file IN LISTS facts)
    file(READ "${file}" text)
    string(REGEX MATCHALL "\nBY_RELEASE\\([A-Z0-9_]+" found "${text}")
    list(TRANSFORM found REPLACE ".*\\(" "")
    list(APPEND names ${found})
  endforeach()

  list(REMOVE_DUPLICATES names)
  list(FILTER names EXCLUDE REGEX "^(lprof|luaopen)_")
  list(TRANSFORM names REPLACE ".+" "#define \\0 lprof_internal_\\0")
  list(JOIN names "\n" text)
  # A host may define LPROF_DISABLE for a whole configuration, and still build the library.
  file(CONFIGURE OUTPUT "${output}" CONTENT "#undef LPROF_DISABLE\n${text}\n")
endfunction()
