cmake_minimum_required(VERSION 3.16)
project(game C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LPROF REQUIRED IMPORTED_TARGET lprof)
pkg_check_modules(LUA REQUIRED IMPORTED_TARGET lua5.4)

add_executable(game game.c pool.c)
target_link_libraries(game PkgConfig::LPROF PkgConfig::LUA)
