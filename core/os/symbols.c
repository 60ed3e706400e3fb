#include "core/os/symbols.h"

#include "core/os/unwinder.h"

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

/* The compiler's copies of a function, such as f.cold and f.isra.0, go by its name. */
static void add_symbol(char *name, Label *label) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    name[strcspn(name, ".")] = '\0';
    bool mangled = span_starts_with(span_of(name), span_of("_Z"));
    if (mangled)
        pthread_once(&once, load_demangler);
    char *plain = mangled && demangle ? demangle(name, NULL, NULL, &(int){0}) : NULL;
    label_add(label, span_of(plain ? plain : name));
    free(plain);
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

void symbol_by_offset(Span file_name, size_t offset, Label *label) {
    char digits[24];
    (void)snprintf(digits, sizeof digits, "+0x%zx", offset);
    label_add(label, file_name);
    label_add(label, span_of(digits));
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

void symbol_name(uintptr_t address, Label *label) {
    char name[1024] = "";
    Dl_info found;
    Span file_name = locate(address, &found);
    bool exported = found.dli_sname && (uintptr_t)found.dli_saddr == address;
    if (exported)
        (void)snprintf(name, sizeof name, "%s", found.dli_sname);
    if (exported || find_static_name(address, name, sizeof name))
        add_symbol(name, label);
    else
        symbol_by_offset(file_name, address - (uintptr_t)found.dli_fbase, label);
}
