#include "lheap/capture/proto_names.h"

#include "core/vm/definition.h"

#include <errno.h>

static Extra *extra_of(Walk *walk, const Proto *proto) {
    ObjectIndex index = addresses_index(&walk->addresses, proto);
    return index == NO_ID || object_type(walk->graph, index) != TYPE_PROTO
               ? NULL
               : &walk->graph->extras.items[walk->graph->objects.items[index].extra];
}

static StringId add_caption(Walk *walk, Span text) {
    StringId id = pool_intern(&walk->graph->captions, text);
    walk->status = id == NO_ID ? ENOMEM : walk->status;
    return id;
}

static void name_child(void *walk, const Definition *found) {
    Extra *extra = found->name.size ? extra_of(walk, found->child) : NULL;
    if (extra)
        extra->name = add_caption(walk, found->name);
}

Status proto_names_add(Walk *walk) {
    for (size_t i = 0; i < walk->protos.count; i++) {
        const Proto *proto = walk->protos.items[i];
        Extra *extra = extra_of(walk, proto);
        ShortString scratch = {0};
        extra->source = add_caption(walk, vm_proto_source(proto, &scratch));
        extra->line = (uint32_t)vm_proto_first_line(proto);
        vm_each_definition(proto, name_child, walk);
    }
    return walk->status;
}
