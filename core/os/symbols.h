/* Names for native code. Not for signal handlers. */
#pragma once

#include "core/base/span.h"

#include <stdint.h>

typedef struct {
    char *name;   /* for the caller to free; NULL for lack of memory */
    bool is_copy; /* one that the compiler made, such as f.cold, which goes by the name f */
} Symbol;

/* The function that starts at `address`, demangled; else library+offset. Static functions have
 * names once libunwind is loaded. */
Symbol symbol_at(uintptr_t address);

/* Whether the module that holds `address` is still the one with that file name. */
bool symbol_is_in(uintptr_t address, Span file_name);

/* A module's file name without its directory. `path` is empty for the executable. This one is safe
 * in a signal handler. */
Span symbol_file_name(const char *path);

Symbol symbol_by_offset(Span file_name, size_t offset);

/* Demangles a name from a symbol table, and may change it. */
Symbol symbol_named(char *name);
