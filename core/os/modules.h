/* The loaded executable and libraries. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uintptr_t start;
    uintptr_t end;
    const uint8_t *unwind_index;
    const char *path; /* may be empty for the executable */
} NativeModule;

/* Safe in a signal handler. Where there are no native frames, it may find nothing. */
bool native_module_at(uintptr_t address, NativeModule *module);
