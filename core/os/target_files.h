/* What the files of a target's program and libraries say. */
#pragma once

#include "core/os/symbols.h"
#include "core/os/target.h"

/* The Lua that a file has in it. */
typedef struct {
    bool found;
    int version; /* such as 504; 0 if the file does not say */
    int release; /* the last part of 5.4.6; -1 if the file does not say */
    bool is_luajit;
} LuaSignature;

/* Looks for the Lua of that version. With 0 it takes any, and the newest if there are several. */
LuaSignature target_find_lua(const Target *target, int version);

/* As symbol_at, for a context that is a Target. */
Symbol target_symbol_at(void *target, uintptr_t address);
