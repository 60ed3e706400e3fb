cmake_minimum_required(VERSION 3.16)
project(game C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LPROF REQUIRED IMPORTED_TARGET lprof)
pkg_get_variable(LUA_VERSION lprof lua_version)
pkg_search_module(LUA REQUIRED IMPORTED_TARGET lua${LUA_VERSION} lua-${LUA_VERSION} lua)

add_executable(game game.c overlay.c pool.c)
target_link_libraries(game PkgConfig::LPROF PkgConfig::LUA)
