#include "lheap/capture/proto_names.h"

#include "core/vm/definition.h"

#include <errno.h>

static Extra *extra_of(Walk *walk, const Proto *proto) {
    ObjectIndex index = addresses_index(&walk->addresses, proto);
    return index == NO_ID ? NULL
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

static void describe_protos(Walk *walk) {
    for (size_t i = 0; i < walk->protos.count; i++) {
        const Proto *proto = walk->protos.items[i];
        Extra *extra = extra_of(walk, proto);
        ShortString scratch = {0};
        extra->source = add_caption(walk, vm_proto_source(proto, &scratch));
        extra->line = (uint32_t)vm_proto_first_line(proto);
        vm_each_definition(proto, name_child, walk);
    }
}

static void mark_string(const Graph *graph, ObjectIndex object, uint8_t *is_name) {
    if (object != NO_ID && object_type(graph, object) == TYPE_STRING)
        is_name[object] = true;
}

static void keep_marked(Walk *walk, uint8_t *is_name) {
    AddressCursor cursor = {0};
    const void *string;
    for (ObjectIndex object = STATE + 1; (string = addresses_next(&walk->addresses, &cursor));
         object++) {
        if (is_name[object] && object_text_is_cut(walk->graph, object))
            walk_keep_text(walk, object, string, KEPT_OF_A_NAME);
        is_name[object] = false;
    }
}

static void mark_pointer_fields(const Graph *graph, ObjectIndex table, uint8_t *is_name) {
    EACH_EDGE (graph, table, edge) {
        if (edge_kind(graph, edge) == EDGE_POINTER)
            mark_string(graph, edge_target(graph, edge), is_name);
    }
}

/* A table with a metamethod or the like may be a class, and then its name is not data. */
static void mark_class_names(const Graph *graph, ObjectIndex table, uint8_t *is_name) {
    EACH_EDGE (graph, table, edge) {
        Span key = object_text(graph, edge_kind(graph, edge) == EDGE_KEY ? edge_target(graph, edge)
                                                                         : NO_ID);
        if (key.size > 2 && key.bytes[0] == '_' && key.bytes[1] == '_') {
            mark_string(graph, object_field(graph, table, "__name"), is_name);
            mark_string(graph, object_field(graph, table, "_name"), is_name);
            mark_string(graph, object_field(graph, table, "name"), is_name);
            mark_string(graph, object_field(graph, table, "__type"), is_name);
            mark_pointer_fields(graph, table, is_name);
            return;
        }
    }
}

static void keep_names(Walk *walk, uint8_t *is_name) {
    const Graph *graph = walk->graph;
    for (EdgeIndex edge = 0; edge < graph->edges.count; edge++) {
        if (edge_kind(graph, edge) == EDGE_KEY)
            mark_string(graph, edge_target(graph, edge), is_name);
        else if (edge_kind(graph, edge) == EDGE_UPVALUE)
            mark_string(graph, edge_name(graph, edge), is_name);
    }
    for (size_t i = 0; i < graph->stack_slots.count; i++)
        mark_string(graph, graph->stack_slots.items[i].variable, is_name);
    keep_marked(walk, is_name);
    for (ObjectIndex object = 0; object < graph->objects.count; object++)
        mark_class_names(graph, object, is_name);
    keep_marked(walk, is_name);
}

Status captions_add(Walk *walk) {
    describe_protos(walk);
    if (walk->kept_text >= KEPT_OF_A_NAME)
        return walk->status;
    uint8_t *is_name = calloc(walk->graph->objects.count, 1);
    if (!is_name)
        return ENOMEM;
    keep_names(walk, is_name);
    free(is_name);
    return walk->status;
}
