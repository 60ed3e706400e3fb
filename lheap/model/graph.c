#include "lheap/model/graph.h"

#include <errno.h>

const uint8_t EDGE_NAMINGS[EDGE_KIND_COUNT] = {
    [EDGE_FIELD] = NAMED_BY_STRING,     [EDGE_INDEX] = NAMED_BY_NUMBER,
    [EDGE_INTEGER] = NAMED_BY_LITERAL,  [EDGE_FLOAT] = NAMED_BY_LITERAL,
    [EDGE_BOOLEAN] = NAMED_BY_NUMBER,   [EDGE_POINTER] = NAMED_BY_LITERAL,
    [EDGE_ENTRY] = NAMED_BY_OBJECT,     [EDGE_REF] = NAMED_BY_NUMBER,
    [EDGE_EPHEMERON] = NAMED_BY_OBJECT, [EDGE_UPVALUE] = NAMED_BY_STRING,
    [EDGE_C_UPVALUE] = NAMED_BY_NUMBER, [EDGE_USER_VALUE] = NAMED_BY_NUMBER,
    [EDGE_CONSTANT] = NAMED_BY_NUMBER,  [EDGE_LOCAL] = NAMED_BY_SLOT,
    [EDGE_VARARG] = NAMED_BY_SLOT,      [EDGE_TEMPORARY] = NAMED_BY_SLOT,
    [EDGE_CALL] = NAMED_BY_SLOT,        [EDGE_TYPE_METATABLE] = NAMED_BY_NUMBER,
};

const char *const EDGE_KIND_NAMES[EDGE_KIND_COUNT] = {
    [EDGE_FIELD] = "field",
    [EDGE_INDEX] = "index",
    [EDGE_INTEGER] = "index",
    [EDGE_FLOAT] = "entry",
    [EDGE_BOOLEAN] = "entry",
    [EDGE_POINTER] = "entry",
    [EDGE_ENTRY] = "entry",
    [EDGE_REF] = "ref",
    [EDGE_KEY] = "key",
    [EDGE_EPHEMERON] = "ephemeron",
    [EDGE_METATABLE] = "metatable",
    [EDGE_UPVALUE] = "upvalue",
    [EDGE_VALUE] = "value",
    [EDGE_C_UPVALUE] = "upvalue",
    [EDGE_USER_VALUE] = "user value",
    [EDGE_CONSTANT] = "constant",
    [EDGE_PROTOTYPE] = "prototype",
    [EDGE_DEBUG_INFO] = "debug info",
    [EDGE_LOCAL] = "local",
    [EDGE_VARARG] = "vararg",
    [EDGE_TEMPORARY] = "temporary",
    [EDGE_CALL] = "function",
    [EDGE_OPEN_UPVALUE] = "open upvalue",
    [EDGE_GLOBALS] = "globals",
    [EDGE_REGISTRY] = "registry",
    [EDGE_MAIN_THREAD] = "main thread",
    [EDGE_RUNNING_THREAD] = "running thread",
    [EDGE_TYPE_METATABLE] = "metatable",
    [EDGE_FINALIZING] = "awaiting finalization",
    [EDGE_FIXED] = "reserved word",
    [EDGE_OUTSIDE] = "(outside)",
};

const char *const TYPE_NAMES[TYPE_COUNT] = {
    "state", "table", "string", "function", "cfunction", "upvalue", "userdata", "thread", "proto"};

Status graph_init(Graph *graph, Span title) {
    *graph = (Graph){.objects.any.source = MEMORY_PAGES,
                     .first_edges.any.source = MEMORY_PAGES,
                     .edges.any.source = MEMORY_PAGES,
                     .edge_kinds.any.source = MEMORY_PAGES,
                     .text.any.source = MEMORY_PAGES,
                     .serials.any.source = MEMORY_PAGES};
    bool ready = pool_intern(&graph->captions, span_of("")) != NO_ID;
    graph->title = pool_intern(&graph->captions, title);
    return ready && graph->title != NO_ID ? STATUS_OK : ENOMEM;
}

void graph_free(Graph *graph) {
    VEC_FREE(&graph->objects);
    VEC_FREE(&graph->first_edges);
    VEC_FREE(&graph->edges);
    VEC_FREE(&graph->edge_kinds);
    VEC_FREE(&graph->text);
    pool_free(&graph->captions);
    pool_free(&graph->warnings);
    VEC_FREE(&graph->extras);
    VEC_FREE(&graph->literals);
    VEC_FREE(&graph->stack_slots);
    VEC_FREE(&graph->given_names);
    VEC_FREE(&graph->environments);
    VEC_FREE(&graph->externals);
    profile_release(graph->allocations);
    free(graph->line_owners);
    VEC_FREE(&graph->sites);
    VEC_FREE(&graph->serials);
    *graph = (Graph){0};
}

Status graph_add_external(Graph *graph, External external) {
    if (external.bytes < 0 || external.bytes > (int64_t)MAX_EXTERNAL_TOTAL - graph->external_bytes)
        return STATUS_TOO_LARGE;
    graph->external_bytes += external.bytes;
    return VEC_PUSH(&graph->externals, external) ? STATUS_OK : ENOMEM;
}

Status graph_take_allocations(Graph *graph, Profile *allocations) {
    graph->allocations = allocations;
    graph->line_owners = query_line_owners(allocations);
    return graph->line_owners ? STATUS_OK : ENOMEM;
}

size_t graph_count_objects(const Graph *graph) {
    size_t count = 0;
    for (ObjectIndex object = 0; object < graph->objects.count; object++)
        count += object_bytes(graph, object) != 0;
    return count;
}

static int compare_with_external(const void *object, const void *external) {
    return descending(((const External *)external)->object, *(const ObjectIndex *)object);
}

int64_t object_external(const Graph *graph, ObjectIndex object) {
    const External *found = graph->externals.count
                                ? bsearch(&object, graph->externals.items, graph->externals.count,
                                          sizeof *found, compare_with_external)
                                : NULL;
    return found ? found->bytes : 0;
}

Site object_site(const Graph *graph, ObjectIndex object) {
    if (!graph->allocations || graph->sites.items[object] == NO_ID)
        return (Site){NO_ID, 0};
    const CallTree *tree = &graph->allocations->tree;
    const Cell *cell = &tree->cells.items[graph->sites.items[object]];
    NodeId node = graph->line_owners[cell->node];
    return (Site){tree->nodes.items[node == ROOT ? cell->node : node].function, cell->line};
}

void graph_trim(Graph *graph) {
    VEC_TRIM(&graph->objects);
    VEC_TRIM(&graph->first_edges);
    VEC_TRIM(&graph->edges);
    VEC_TRIM(&graph->edge_kinds);
    VEC_TRIM(&graph->text);
    VEC_TRIM(&graph->extras);
    VEC_TRIM(&graph->literals);
    VEC_TRIM(&graph->serials);
}

ObjectIndex graph_find_id(const Graph *graph, uint64_t id) {
    uint64_t guess = (id - 5) / 2 - graph->first_serial;
    if (guess < graph->objects.count && object_id(graph, (ObjectIndex)guess) == id)
        return (ObjectIndex)guess;
    for (ObjectIndex object = 0; object < graph->serials.count; object++) {
        if (object_id(graph, object) == id)
            return object;
    }
    return NO_ID;
}

ObjectIndex edge_variable_string(const Graph *graph, EdgeIndex edge) {
    Naming naming = EDGE_NAMINGS[edge_kind(graph, edge)];
    uint32_t name = edge_name(graph, edge);
    if (naming == NAMED_BY_SLOT)
        return graph->stack_slots.items[name].variable;
    return naming == NAMED_BY_STRING ? name : NO_ID;
}

Span edge_variable(const Graph *graph, EdgeIndex edge) {
    return object_text(graph, edge_variable_string(graph, edge));
}

ClassField edge_class_field(const Graph *graph, ObjectIndex table, EdgeIndex edge) {
    EdgeKind kind = edge_kind(graph, edge);
    ObjectIndex target = edge_target(graph, edge);
    if (kind == EDGE_KEY)
        return (ClassField){.key = object_text(graph, target)};
    return (ClassField){object_text(graph, kind == EDGE_FIELD ? edge_name(graph, edge) : NO_ID),
                        kind == EDGE_POINTER, object_text(graph, target), target == table};
}

ObjectIndex edge_source(const Graph *graph, EdgeIndex edge) {
    size_t low = 0;
    size_t high = graph->objects.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (graph->first_edges.items[middle] <= edge)
            low = middle;
        else
            high = middle;
    }
    return (ObjectIndex)low;
}

ObjectIndex object_field(const Graph *graph, ObjectIndex table, const char *key) {
    if (table == NO_ID)
        return NO_ID;
    Span wanted = span_of(key);
    EACH_EDGE (graph, table, edge) {
        if (edge_kind(graph, edge) == EDGE_FIELD &&
            span_equal(object_text(graph, edge_name(graph, edge)), wanted))
            return edge_target(graph, edge);
    }
    return NO_ID;
}

ObjectIndex object_proto(const Graph *graph, ObjectIndex object) {
    if (object != NO_ID && object_type(graph, object) == TYPE_FUNCTION)
        object = object_follow(graph, object, EDGE_PROTOTYPE);
    return object != NO_ID && object_type(graph, object) == TYPE_PROTO ? object : NO_ID;
}

ObjectIndex edge_frame(const Graph *graph, EdgeIndex edge) {
    bool on_stack = EDGE_NAMINGS[edge_kind(graph, edge)] == NAMED_BY_SLOT;
    return on_stack ? object_proto(graph, graph->stack_slots.items[edge_name(graph, edge)].proto)
                    : NO_ID;
}

static bool has_possible_sizes(const Graph *graph, ObjectIndex index) {
    const Object *object = &graph->objects.items[index];
    if (!type_has_extra((ObjectType)object->type))
        return object->type != TYPE_USERDATA || object->payload < MAX_HEAP_BYTES;
    const Storage *storage = &object_extra(graph, index)->storage;
    return (storage->sizes[0] | storage->sizes[1] | storage->sizes[2] | storage->unused[0] |
            storage->unused[1]) < MAX_HEAP_BYTES;
}

/* A null pointer that the walk has met looks like the state, which nothing refers to. */
static bool is_possible_edge(const Graph *graph, EdgeIndex edge) {
    Naming naming = EDGE_NAMINGS[edge_kind(graph, edge)];
    bool is_named_by_an_object = naming == NAMED_BY_STRING || naming == NAMED_BY_OBJECT;
    return edge_target(graph, edge) != STATE &&
           !(is_named_by_an_object && edge_name(graph, edge) == STATE);
}

Status graph_check(const Graph *graph) {
    bool possible = graph->bytes < MAX_HEAP_BYTES && graph->gc_bytes < MAX_HEAP_BYTES;
    for (ObjectIndex object = 0; possible && object < graph->objects.count; object++)
        possible = has_possible_sizes(graph, object) &&
                   (object_type(graph, object) == TYPE_STATE) == (object == STATE);
    for (EdgeIndex edge = 0; possible && edge < graph->edges.count; edge++)
        possible = is_possible_edge(graph, edge);
    for (size_t i = 0; possible && i < graph->externals.count; i++)
        possible = !i || graph->externals.items[i - 1].object < graph->externals.items[i].object;
    return possible ? STATUS_OK : STATUS_HEAP_UNREADABLE;
}
