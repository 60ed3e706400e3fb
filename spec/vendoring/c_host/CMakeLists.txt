# A host in C. Its shared library takes in a static lprof and a patched Lua, which it defines after lprof.
cmake_minimum_required(VERSION 3.19)
project(host C)

set(CMAKE_C_STANDARD 99)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-ffast-math -Wa,--noexecstack)
file(WRITE "${PROJECT_BINARY_DIR}/include/core/base/memory.h" "#error This is the host's.\n")
include_directories("${PROJECT_BINARY_DIR}/include")

set(LPROF_LUA_TARGET scripting)
add_subdirectory("${LPROF_SOURCES}" lprof)

file(GLOB sources "${LUA_SOURCES}/*.c")
add_library(scripting STATIC ${sources})
set_target_properties(scripting PROPERTIES UNITY_BUILD OFF INTERPROCEDURAL_OPTIMIZATION OFF)
target_include_directories(scripting SYSTEM PUBLIC "$<BUILD_INTERFACE:${LUA_SOURCES}>")
target_compile_definitions(scripting PRIVATE LUA_USE_POSIX ENGINE_FIELDS=3)
target_compile_options(scripting PRIVATE -w -fno-fast-math)
target_link_libraries(scripting PRIVATE m)

add_library(engine SHARED ../common/engine.c namesakes.c)
target_link_libraries(engine PRIVATE scripting lprof::lprof)
target_link_options(engine PRIVATE LINKER:--no-undefined)

add_executable(host ../common/main.c)
target_link_libraries(host PRIVATE engine)
