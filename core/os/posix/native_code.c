/* What POSIX tells of native code: the exported names, and no frames. */
#include "core/os/backtrace.h"
#include "core/os/common/symbol_sources.h"
#include "core/os/modules.h"
#include "core/os/process.h"

#include <dlfcn.h>
#include <stdio.h>

Status backtraces_open(void) {
    return STATUS_NO_NATIVE_FRAMES;
}

bool backtraces_are_open(void) {
    return false;
}

void backtrace_take(Backtrace *trace, const void *stop_context, const Interrupt *interrupt) {
    (void)trace, (void)stop_context, (void)interrupt;
}

bool native_module_at(uintptr_t address, NativeModule *module) {
    (void)address, (void)module;
    return false;
}

Span symbol_file_name(const char *path) {
    return span_after_last(span_of(path), "/");
}

ModulePlace system_module_of(uintptr_t address) {
    Dl_info found;
    return dladdr((const void *)address, &found) && found.dli_fname
               ? (ModulePlace){symbol_file_name(found.dli_fname), (uintptr_t)found.dli_fbase}
               : (ModulePlace){span_of("?")};
}

bool system_symbol_name(uintptr_t address, char *name, size_t size) {
    Dl_info found;
    return dladdr((const void *)address, &found) && found.dli_sname &&
           (uintptr_t)found.dli_saddr == address && snprintf(name, size, "%s", found.dli_sname) > 0;
}

/* Only a host with a C++ runtime has the demangler. */
char *system_demangle(const char *name) {
    char *(*demangle)(const char *, char *, size_t *, int *) =
        dlsym(RTLD_DEFAULT, "__cxa_demangle");
    return demangle ? demangle(name, NULL, NULL, &(int){0}) : NULL;
}

/* The handle is never closed. The executable's name finds none, and needs none. */
void process_pin_library(void) {
    static const char IN_THIS_MODULE;
    Dl_info found;
    if (dladdr(&IN_THIS_MODULE, &found) && found.dli_fname &&
        !dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD))
        dlerror();
}
