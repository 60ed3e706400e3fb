#include "core/vm/objects.h"

Value vm_field_named(Value table, Span key) {
    size_t count = vm_type(table) == LUA_TTABLE ? vm_node_count(table.pointer) : 0;
    for (size_t i = 0; i < count; i++) {
        Value value = vm_node_value(table.pointer, i);
        if (vm_type(value) != LUA_TNIL && span_equal(vm_text(vm_node_key(table.pointer, i)), key))
            return value;
    }
    return (Value){0};
}

Value vm_upvalue(Value function, size_t index) {
    if (!vm_is_lua_closure(function))
        return vm_value_at(field_at(function.pointer, CLOSURE_UPVALUES + index * VALUE_SIZE));
    /* A closure that is still being made has no upvalues yet. */
    const void *upvalue = read_pointer(function.pointer, CLOSURE_UPVALUES + index * sizeof(void *));
    return upvalue ? vm_value_at(read_pointer(upvalue, UPVALUE_POINTER)) : (Value){0};
}
