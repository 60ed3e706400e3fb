/* What symbols.c asks of each system. The system implements symbol_file_name too. */
#pragma once

#include "core/os/symbols.h"

typedef struct {
    Span file_name; /* "?" if there is no module */
    uintptr_t base;
} ModulePlace;

ModulePlace system_module_of(uintptr_t address);

/* Only for the very start of a function. `name` is zeroed. */
bool system_symbol_name(uintptr_t address, char *name, size_t size);

/* For the caller to free, or NULL. */
char *system_demangle(const char *name);
