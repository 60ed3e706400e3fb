#include "core/os/symbols.h"

#include "core/os/common/symbol_sources.h"

#include <stdio.h>
#include <stdlib.h>

Symbol symbol_named(char *name) {
    Symbol symbol = {.is_copy = strchr(name, '.')};
    name[strcspn(name, ".")] = '\0';
    bool mangled = span_starts_with(span_of(name), span_of("_Z"));
    symbol.name = mangled ? system_demangle(name) : NULL;
    symbol.name = symbol.name ? symbol.name : strdup(name);
    return symbol;
}

bool symbol_is_in(uintptr_t address, Span file_name) {
    return span_equal(system_module_of(address).file_name, file_name);
}

Symbol symbol_by_offset(Span file_name, size_t offset) {
    char *name;
    bool made = asprintf(&name, "%.*s+0x%zx", (int)file_name.size, file_name.bytes, offset) >= 0;
    return (Symbol){made ? name : NULL};
}

Symbol symbol_at(uintptr_t address) {
    enum { LONGEST_MANGLED_NAME = 16384 };
    char *name = calloc(1, LONGEST_MANGLED_NAME);
    if (!name)
        return (Symbol){0};
    ModulePlace module = system_module_of(address);
    Symbol symbol = system_symbol_name(address, name, LONGEST_MANGLED_NAME)
                        ? symbol_named(name)
                        : symbol_by_offset(module.file_name, address - module.base);
    free(name);
    return symbol;
}
