#include "core/vm/builtins.h"

/* A function's entry is the id of its name, doubled, plus this flag. */
enum { MAY_RESUME = 1 };

Builtins vm_builtins;

Span builtin_name(const void *c_function) {
    uint32_t entry = map_get(&vm_builtins.entries, (uintptr_t)c_function);
    return entry == NO_ID ? span_of("") : pool_get(&vm_builtins.names, entry / 2);
}

bool is_builtin(const void *c_function) {
    return map_get(&vm_builtins.entries, (uintptr_t)c_function) != NO_ID;
}

bool never_resumes(const void *c_function) {
    return !(map_get(&vm_builtins.entries, (uintptr_t)c_function) & MAY_RESUME);
}

/* Of two names for one function, such as math.atan and math.atan2, the shorter is kept. */
bool builtins_add(const void *c_function, Span name, bool may_resume) {
    Span known = builtin_name(c_function);
    if (!c_function || (known.size && known.size <= name.size))
        return true;
    StringId id = pool_intern(&vm_builtins.names, name);
    return id != NO_ID && map_put(&vm_builtins.entries, (uintptr_t)c_function, 2 * id + may_resume);
}
