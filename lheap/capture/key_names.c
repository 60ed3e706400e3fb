#include "lheap/capture/key_names.h"

#include "lheap/model/union.h"

#include <errno.h>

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

static void mark_name_fields(const Graph *graph, ObjectIndex table, uint8_t *is_name) {
    EACH_EDGE (graph, table, edge) {
        if (class_fields_add(&(ClassFields){0}, edge_class_field(graph, table, edge)))
            mark_string(graph, edge_target(graph, edge), is_name);
    }
}

/* A table with a key such as `__index` may be a class, so the strings that may name it are kept. */
static void mark_class_names(const Graph *graph, ObjectIndex table, uint8_t *is_name) {
    EACH_EDGE (graph, table, edge) {
        Span key = object_text(graph, edge_kind(graph, edge) == EDGE_KEY ? edge_target(graph, edge)
                                                                         : NO_ID);
        if (key.size > 2 && key.bytes[0] == '_' && key.bytes[1] == '_') {
            mark_name_fields(graph, table, is_name);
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

Status key_names_keep(Walk *walk) {
    if (walk->kept_text < KEPT_OF_A_NAME) {
        uint8_t *is_name = calloc(walk->graph->objects.count, 1);
        if (!is_name)
            return ENOMEM;
        keep_names(walk, is_name);
        free(is_name);
    }
    return VM_SHARES_OBJECTS && !walk->status ? graph_merge_equal_keys(walk->graph) : walk->status;
}
