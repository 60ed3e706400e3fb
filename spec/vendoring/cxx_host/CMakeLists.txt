# A host that enables only C++, compiles Lua as C++, and fetches lprof.
cmake_minimum_required(VERSION 3.19)
project(host CXX)

add_compile_options(-std=c++17 -fno-rtti -Werror=non-virtual-dtor $<$<CONFIG:Release>:-Woverloaded-virtual>)

file(GLOB sources "${LUA_SOURCES}/*.c")
set_source_files_properties(${sources} ../common/engine.c ../common/main.c PROPERTIES LANGUAGE CXX)
add_library(lua ${sources})
target_include_directories(lua SYSTEM PUBLIC "${LUA_SOURCES}")
target_compile_definitions(lua PRIVATE LUA_USE_POSIX)
target_compile_options(lua PRIVATE -w)

include(FetchContent)
FetchContent_Declare(lprof SOURCE_DIR "${LPROF_SOURCES}")
FetchContent_MakeAvailable(lprof)

add_executable(host ../common/main.c ../common/engine.c)
target_link_libraries(host PRIVATE lprof::lprof lua)
