/* Runs in a signal handler: no locks, malloc, stdio or Lua API. */
#include "core/runtime/code/native_entry.h"

#include "core/os/modules.h"
#include "core/os/symbols.h"
#include "core/vm/landmarks.h"

/* Whether the module holds the interpreter and is named like lua, lua54.dll or liblua5.4-c++.so.0.
 */
static bool is_all_lua(const NativeModule *module, Span file_name) {
    size_t stem = span_starts_with(file_name, span_of("lib")) ? strlen("liblua") : strlen("lua");
    return vm_landmarks.interpreter.start - module->start < module->end - module->start &&
           file_name.size >= stem &&
           memcmp(file_name.bytes + stem - strlen("lua"), "lua", strlen("lua")) == 0 &&
           strchr("5.-", file_name.bytes[stem]);
}

FunctionId code_enter_native(Code *code, uintptr_t function) {
    NativeModule module = {.path = "?"};
    native_module_at(function, &module);
    uint64_t identity = hash_word(hash_word(module.end, (uintptr_t)module.unwind_index), function);
    FunctionId id = map_get(&code->by_identity, identity);
    if (id != NO_ID)
        return id;
    Span file_name = symbol_file_name(module.path);
    CodeEntry entry = {.identity = identity,
                       .shape = function,
                       .twin = function - module.start,
                       .kind = FUNCTION_NATIVE,
                       .settled = true,
                       .in_interpreter = is_all_lua(&module, file_name)};
    return code_add(code, entry, span_of(""), file_name);
}
