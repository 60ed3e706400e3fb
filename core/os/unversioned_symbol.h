/* For a library that is preloaded. */
#pragma once

#include <dlfcn.h>

/* The next definition after the caller's, if the library that has it has no symbol versions. Only
 * such a library has a symbol of any version that is asked for. musl ignores versions. */
static inline void *next_unversioned_symbol(const char *name) {
#ifdef __GLIBC__
    return dlvsym(RTLD_NEXT, name, "no such version");
#else
    return dlsym(RTLD_NEXT, name);
#endif
}
