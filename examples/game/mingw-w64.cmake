# Builds for Windows with Debian's gcc-mingw-w64-x86-64 and libz-mingw-w64-dev.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_FIND_ROOT_PATH /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)

# The program then needs no DLL beside it.
set(ZLIB_LIBRARY /usr/x86_64-w64-mingw32/lib/libz.a)
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
