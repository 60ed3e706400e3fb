/* Names for native code. Not for signal handlers. */
#pragma once

#include "core/base/label.h"

#include <stdint.h>

/* The name of the function that starts at `address`, demangled; else library+offset. Static
 * functions have names once libunwind is loaded. */
void symbol_name(uintptr_t address, Label *label);

/* Whether the module that holds `address` is still the one with that file name. */
bool symbol_is_in(uintptr_t address, Span file_name);

/* A module's file name without its directory. `path` is empty for the executable. This one is safe
 * in a signal handler. */
Span symbol_file_name(const char *path);

void symbol_by_offset(Span file_name, size_t offset, Label *label);
