/* What each C library's loader can tell. */
#pragma once

#include "core/os/modules.h"

#include <dlfcn.h>

/* Whether native_module_at works. It may only do so after this. */
bool loader_finds_modules(void);

/* dladdr, which also gives a path that is empty for the executable; or NULL. */
const char *loader_locate(uintptr_t address, Dl_info *found);
