# Writes host_facts.h from the strings in the probe's object. Nothing is run, so this works when cross-compiling.
# usage: cmake -DOBJECTS=file -DOUTPUT=file -P write_host_facts.cmake
cmake_minimum_required(VERSION 3.19)

set(text "/* Written by write_host_facts.cmake. */\n#pragma once\n")
file(STRINGS "${OBJECTS}" strings REGEX "@fact |_Z[0-9]+lua")

string(REGEX MATCHALL "@fact [A-Z0-9_]+ -?[0-9]+" facts "${strings}")
list(REMOVE_DUPLICATES facts)
foreach(fact IN LISTS facts)
  string(REGEX REPLACE "@fact (.+) (.+)" "#define HOST_\\1 (\\2)\n" line "${fact}")
  string(APPEND text "${line}")
endforeach()

# A C++ name holds the plain one, after its length. Mach-O puts another underscore in front.
string(REGEX MATCHALL "_?_Z[0-9]+lua[A-Za-z0-9_]*" symbols "${strings}")
list(REMOVE_DUPLICATES symbols)
foreach(symbol IN LISTS symbols)
  string(REGEX MATCH "_Z([0-9]+)(.*)" _ "${symbol}")
  string(SUBSTRING "${CMAKE_MATCH_2}" 0 ${CMAKE_MATCH_1} name)
  string(APPEND text "#pragma redefine_extname ${name} ${symbol}\n")
endforeach()

file(WRITE "${OUTPUT}" "${text}")
