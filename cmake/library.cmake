# Defines the library, apart from what depends on the host's Lua and zlib.

# This directory inherits the host's flags. Those of warnings and of a language must go, because even
# with -w GCC prints their notes, and complains of those that are for the other language.
set(unwanted "-W[a-z][a-z0-9+=-]*|-W|-pedantic[a-z-]*|-std=[a-z0-9+]*")
string(APPEND unwanted "|-f(no-)?(rtti|permissive|threadsafe-statics|visibility-inlines-hidden|operator-names"
  "|sized-deallocation|char8_t|strict-enums|(aligned-new|concepts|constexpr|coroutines|modules|template)[a-z0-9=-]*)")
string(REPLACE " " "  " CMAKE_C_FLAGS " ${CMAKE_C_FLAGS} ")
string(REGEX REPLACE " (${unwanted}) " "" CMAKE_C_FLAGS "${CMAKE_C_FLAGS}")
string(REPLACE "  " " " CMAKE_C_FLAGS "${CMAKE_C_FLAGS}")
get_directory_property(options COMPILE_OPTIONS)
set_property(DIRECTORY PROPERTY COMPILE_OPTIONS "$<FILTER:$<1:${options}>,EXCLUDE,^(${unwanted})$>")

# Keeps warnings, checkers and whole-program builds away from one of our targets. lprof's own build
# checks its warnings; a host could do nothing about those of another compiler.
function(lprof_isolate target standard)
  target_compile_options(${target} PRIVATE -std=${standard} -fno-lto -w -Wno-psabi)
  set_property(TARGET ${target} PROPERTY C_STANDARD)
  set_property(TARGET ${target} PROPERTY C_EXTENSIONS)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF INTERPROCEDURAL_OPTIMIZATION OFF
    AUTOMOC OFF AUTOUIC OFF AUTORCC OFF C_CLANG_TIDY "" C_CPPCHECK "" C_CPPLINT "" C_INCLUDE_WHAT_YOU_USE "")
  foreach(configuration IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
    string(TOUPPER "${configuration}" configuration)
    set_property(TARGET ${target} PROPERTY INTERPROCEDURAL_OPTIMIZATION_${configuration} OFF)
  endforeach()
endfunction()

# Adds the sources of the folders that follow, without those that read another process.
function(lprof_add_folders)
  get_target_property(root lprof SOURCE_DIR)
  string(REGEX REPLACE "[][*?]" "[\\0]" root "${root}")
  foreach(folder IN LISTS ARGN)
    file(GLOB sources "${root}/${folder}/*.c")
    list(FILTER sources EXCLUDE REGEX "/core/os/linux/target_[^/]*$")
    target_sources(lprof PRIVATE ${sources})
    # An update of lprof that adds a file or a function changes one of these too.
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
  endforeach()
endfunction()

if(LPROF_SHARED OR (BUILD_SHARED_LIBS AND NOT DEFINED LPROF_SHARED))
  add_library(lprof SHARED)
  target_compile_definitions(lprof PRIVATE LPROF_SHARED)
  if(system STREQUAL "linux")
    target_link_options(lprof PRIVATE LINKER:-z,now LINKER:-z,nodelete)
  elseif(system STREQUAL "windows")
    target_link_options(lprof PRIVATE -static-libgcc)
  endif()
else()
  add_library(lprof STATIC)
endif()

lprof_add_folders(core/base core/format ${system_folders} core/profile core/profile/export
  lheap/model lheap/analysis lheap/leaks lheap/export core/vm/layout core/vm core/vm/probe core/runtime/*
  core/binding lheap/capture lprof lheap lalloc embed)

file(GLOB rockspec RELATIVE "${PROJECT_SOURCE_DIR}/rockspec" rockspec/lprof-*.rockspec)
string(REGEX REPLACE "^lprof-([^-]+)-.*" "\\1" version "${rockspec}")

lprof_isolate(lprof c11)
set_target_properties(lprof PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden DEFINE_SYMBOL "")
target_compile_definitions(lprof PRIVATE _GNU_SOURCE "LPROF_VERSION=\"${version}\"" "LPROF_ROOT=\"${PROJECT_SOURCE_DIR}/\"")
target_compile_options(lprof PRIVATE -fasynchronous-unwind-tables -fno-fast-math "SHELL:-include lprof_names.h")
if(system STREQUAL "linux")
  # Resolving a symbol inside the signal handler would take the loader's lock.
  target_compile_options(lprof PRIVATE -fno-plt)
elseif(system STREQUAL "windows")
  # The default model reaches each variable through a global symbol that has no prefix.
  target_compile_options(lprof PRIVATE -mcmodel=small)
endif()
# Ours come first, since a host may have a core/base of its own.
target_include_directories(lprof BEFORE PRIVATE . ${system_folders} "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(lprof PRIVATE ${system_libraries})

# The assembler includes these, which the compiler's list of dependencies leaves out.
file(GLOB viewer viewer/*.html viewer/*/*)
get_target_property(embedders lprof SOURCES)
list(FILTER embedders INCLUDE REGEX "/html_(page|viewer)\\.c$")
set_source_files_properties(${embedders} PROPERTIES OBJECT_DEPENDS "${viewer}")

# Built only for a Lua that has its sources or C++ linkage. It is defined here, where C is enabled.
add_library(lprof_probe OBJECT EXCLUDE_FROM_ALL)
file(CONFIGURE OUTPUT generated/probe.c CONTENT "#include \"probe.h\"\n")
target_sources(lprof_probe PRIVATE "${PROJECT_BINARY_DIR}/generated/probe.c")
target_include_directories(lprof_probe BEFORE PRIVATE .)
