# Picks the system from the compiler, and sets system_folders and system_libraries for it.

if(MSVC OR CMAKE_C_SIMULATE_ID STREQUAL "MSVC" OR NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
  message(FATAL_ERROR "lprof needs GCC or Clang, and on Windows their MinGW-w64 builds: MSVC is not supported. "
    "With LPROF_DISABLE=ON, any compiler will do.")
endif()
if(CMAKE_SIZEOF_VOID_P AND NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "lprof needs a 64-bit target. Set LPROF_DISABLE=ON for this one.")
endif()

# Many toolchain files leave CMAKE_SYSTEM_PROCESSOR out, so ask the compiler.
separate_arguments(flags NATIVE_COMMAND "${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS}")
if(CMAKE_C_COMPILER_TARGET AND CMAKE_C_COMPILE_OPTIONS_TARGET)
  list(APPEND flags "${CMAKE_C_COMPILE_OPTIONS_TARGET}${CMAKE_C_COMPILER_TARGET}")
endif()
file(TOUCH "${PROJECT_BINARY_DIR}/empty.c")
execute_process(COMMAND "${CMAKE_C_COMPILER}" ${flags} -w -dM -E "${PROJECT_BINARY_DIR}/empty.c"
  OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)

set(cpu generic)
if(macros MATCHES "#define __x86_64__ ")
  set(cpu x86_64)
elseif(macros MATCHES "#define __aarch64__ ")
  set(cpu arm64)
endif()

set(system posix)
if(WIN32)
  set(system windows)
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT cpu STREQUAL "generic")
  set(system linux)
endif()

if("${LPROF_SYSTEM}" STREQUAL "posix" AND NOT WIN32)
  set(system posix)
elseif(LPROF_SYSTEM AND NOT LPROF_SYSTEM STREQUAL system)
  message(FATAL_ERROR "LPROF_SYSTEM is ${LPROF_SYSTEM}, but this compiler builds for ${system}.")
endif()

if(system STREQUAL "linux")
  set(system_folders common unix linux linux/${cpu} cpu/${cpu})
  set(system_libraries m rt dl -pthread)
elseif(system STREQUAL "posix")
  set(system_folders common unix portable posix cpu/${cpu})
  set(system_libraries m ${CMAKE_DL_LIBS} -pthread)
elseif(cpu STREQUAL "x86_64")
  set(system_folders common portable windows cpu/x86_64)
  set(system_libraries ntdll)
else()
  message(FATAL_ERROR "On Windows, lprof needs x86-64. Set LPROF_DISABLE=ON for this processor.")
endif()
list(TRANSFORM system_folders PREPEND core/os/)
