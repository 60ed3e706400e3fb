#include "lheap/capture/graph_tags.h"

#include "core/runtime/names/object_tags.h"

#include <errno.h>

static Status add_name(Walk *walk, GivenNames *names, const void *object, Value name) {
    GivenName given = {addresses_index(&walk->addresses, object),
                       pool_intern(&walk->graph->captions, vm_text(name))};
    if (given.object == NO_ID)
        return STATUS_OK;
    return given.name != NO_ID && VEC_PUSH(names, given) ? STATUS_OK : ENOMEM;
}

static Status add_class_name(void *walk, const void *metatable, Value name) {
    return add_name(walk, &((Walk *)walk)->graph->given_names, metatable, name);
}

static Status add_environment(void *walk, const void *table, Value owner) {
    return add_name(walk, &((Walk *)walk)->graph->environments, table, owner);
}

static Status add_external(void *context, const void *object, Value bytes) {
    Walk *walk = context;
    External external = {addresses_index(&walk->addresses, object), vm_integer(bytes)};
    return external.object == NO_ID ? STATUS_OK : graph_add_external(walk->graph, external);
}

static int compare_externals(const void *left, const void *right) {
    return descending(((const External *)right)->object, ((const External *)left)->object);
}

Status graph_tags_add(const lua_State *L, Walk *walk) {
    Status status = object_tags_each(L, TAGGED_CLASS_NAME, add_class_name, walk);
    if (!status)
        status = object_tags_each(L, TAGGED_OWNER, add_environment, walk);
    if (!status)
        status = object_tags_each(L, TAGGED_EXTERNAL, add_external, walk);
    VEC_SORT(&walk->graph->externals, compare_externals);
    return status;
}
