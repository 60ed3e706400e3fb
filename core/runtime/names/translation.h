/* Turns settled code entries into the functions of a profile. */
#pragma once

#include "core/os/symbols.h"
#include "core/runtime/code/code.h"
#include "core/runtime/names/owners.h"

/* Names a C function that Lua has no name for. */
typedef struct {
    Symbol (*find)(void *context, uintptr_t address);
    void *context;
} Symbolizer;

/* Replaces each of `ids` with a function of the profile, or with NO_ID if it is not to be shown. */
void translate_entries(const Code *code, const Owners *owners, Symbolizer symbolizer,
                       FunctionId *ids, size_t count, Profile *profile);
