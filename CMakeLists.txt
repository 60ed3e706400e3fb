# Gives a host the target lprof::lprof, through add_subdirectory or FetchContent. docs/embedding.md has the options.
# The Makefile builds the Lua modules and the command.
cmake_minimum_required(VERSION 3.19...3.25)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_BINARY_DIR)
  message(FATAL_ERROR "CMake would overwrite lprof's Makefile here. Name another directory with -B.")
endif()
project(lprof NONE)

option(LPROF_DISABLE "Make every call of lprof a no-op, and compile nothing" OFF)

# The header gets a directory to itself, because those beside it have names that a host may use too.
configure_file(embed/lprof.h include/lprof.h COPYONLY)

if(LPROF_DISABLE)
  add_library(lprof INTERFACE)
  target_compile_definitions(lprof INTERFACE LPROF_DISABLE)
else()
  enable_language(C)
  include(cmake/system.cmake)
  include(cmake/library.cmake)
  include(cmake/host.cmake)
endif()

target_include_directories(lprof SYSTEM INTERFACE "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>")
add_library(lprof::lprof ALIAS lprof)
