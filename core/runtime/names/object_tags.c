#include "core/runtime/names/object_tags.h"

/* `lprof attach` finds the tables by these names, so they must not change. */
const char *const OBJECT_TAG_KEYS[TAGGED_KIND_COUNT] = {"lprof.class_names", "lprof.owners",
                                                        "lprof.external_sizes"};

Status object_tags_each(const lua_State *L, TagKind kind,
                        Status (*visit)(void *context, const void *object, Value tag),
                        void *context) {
    Value tags = vm_field(vm_registry(L), OBJECT_TAG_KEYS[kind]);
    const void *table = vm_type(tags) == LUA_TTABLE ? tags.pointer : NULL;
    Status status = STATUS_OK;
    for (size_t i = 0; table && i < vm_node_count(table) && !status; i++) {
        Value tag = vm_node_value(table, i);
        if (vm_type(tag) != LUA_TNIL)
            status = visit(context, vm_node_key(table, i).pointer, tag);
    }
    return status;
}
