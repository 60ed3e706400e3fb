#include "core/os/common/symbol_sources.h"
#include "core/os/linux/loader.h"
#include "core/os/linux/unwinder.h"
#include "core/os/thread.h"

#include <stdio.h>
#include <sys/auxv.h>

static char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);

static void load_demangler(void) {
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
}

char *system_demangle(const char *name) {
    static Once once = ONCE_INIT;
    run_once(&once, load_demangler);
    return demangle ? demangle(name, NULL, NULL, &(int){0}) : NULL;
}

Span symbol_file_name(const char *path) {
    return span_after_last(span_of(*path ? path : (const char *)getauxval(AT_EXECFN)), "/");
}

ModulePlace system_module_of(uintptr_t address) {
    Dl_info found;
    const char *path = loader_locate(address, &found);
    return path ? (ModulePlace){symbol_file_name(path), (uintptr_t)found.dli_fbase}
                : (ModulePlace){span_of("?")};
}

/* libunwind gives the nearest symbol below, which in a stripped library is some other function's.
 */
static bool find_static_name(uintptr_t address, char *name, size_t size) {
#if HAS_LIBUNWIND
    const Libunwind *unwinder = libunwind_if_loaded();
    unw_word_t past = 1;
    if (unwinder)
        unwinder->get_accessors(*unwinder->own_process)
            ->get_proc_name(*unwinder->own_process, address, name, size, &past, NULL);
    return !past && *name;
#else
    return (void)address, (void)name, (void)size, false;
#endif
}

bool system_symbol_name(uintptr_t address, char *name, size_t size) {
    Dl_info found;
    if (!loader_locate(address, &found) || !found.dli_sname ||
        (uintptr_t)found.dli_saddr != address)
        return find_static_name(address, name, size);
    (void)snprintf(name, size, "%s", found.dli_sname);
    return true;
}
