#include "core/os/symbols.h"

#include "core/os/linux/unwinder.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

static char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);

static void load_demangler(void) {
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
}

Symbol symbol_named(char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    Symbol symbol = {.is_copy = strchr(name, '.')};
    name[strcspn(name, ".")] = '\0';
    bool mangled = span_starts_with(span_of(name), span_of("_Z"));
    if (mangled)
        pthread_once(&once, load_demangler);
    symbol.name = mangled && demangle ? demangle(name, NULL, NULL, &(int){0}) : NULL;
    symbol.name = symbol.name ? symbol.name : strdup(name);
    return symbol;
}

Span symbol_file_name(const char *path) {
    return span_after_last(span_of(*path ? path : (const char *)getauxval(AT_EXECFN)), "/");
}

static Span locate(uintptr_t address, Dl_info *found) {
    struct link_map *module;
    if (dladdr1((const void *)address, found, (void **)&module, RTLD_DL_LINKMAP))
        return symbol_file_name(module->l_name);
    *found = (Dl_info){0};
    return span_of("?");
}

bool symbol_is_in(uintptr_t address, Span file_name) {
    Dl_info found;
    return span_equal(locate(address, &found), file_name);
}

Symbol symbol_by_offset(Span file_name, size_t offset) {
    char *name;
    bool made = asprintf(&name, "%.*s+0x%zx", (int)file_name.size, file_name.bytes, offset) >= 0;
    return (Symbol){made ? name : NULL};
}

/* libunwind gives the nearest symbol below, which in a stripped library is some other function's.
 */
static bool find_static_name(uintptr_t address, char *name, size_t size) {
    const Libunwind *unwinder = libunwind_if_loaded();
    unw_word_t past = 1;
    if (unwinder)
        unwinder->get_accessors(*unwinder->own_process)
            ->get_proc_name(*unwinder->own_process, address, name, size, &past, NULL);
    return !past && *name;
}

Symbol symbol_at(uintptr_t address) {
    enum { LONGEST_MANGLED_NAME = 16384 };
    char *name = calloc(1, LONGEST_MANGLED_NAME);
    if (!name)
        return (Symbol){0};
    Dl_info found;
    Span file_name = locate(address, &found);
    bool exported = found.dli_sname && (uintptr_t)found.dli_saddr == address;
    if (exported)
        (void)snprintf(name, LONGEST_MANGLED_NAME, "%s", found.dli_sname);
    Symbol symbol = exported || find_static_name(address, name, LONGEST_MANGLED_NAME)
                        ? symbol_named(name)
                        : symbol_by_offset(file_name, address - (uintptr_t)found.dli_fbase);
    free(name);
    return symbol;
}
