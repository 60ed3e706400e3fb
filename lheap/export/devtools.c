/* Chrome DevTools' .heapsnapshot. Its reader needs the keys in this order.
 *
 * Node 0 is a synthetic root, and object n is node n + 1. With a root of any other kind, DevTools
 * would move sizes from some nodes to their owners. Garbage hangs under a last node of its own,
 * since DevTools warns of a node that nothing holds. */
#include "core/base/hints.h"
#include "core/format/escape.h"
#include "lheap/analysis/describe.h"
#include "lheap/export/report.h"
#include "lheap/export/traces.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static const char META[] =
    "{\"snapshot\":{\"meta\":{"
    "\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\",\"trace_node_id\"],"
    "\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\","
    "\"number\",\"native\",\"synthetic\",\"concatenated string\",\"sliced string\",\"symbol\","
    "\"bigint\",\"object shape\"],\"string\",\"number\",\"number\",\"number\",\"number\"],"
    "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
    "\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\","
    "\"weak\"],\"string_or_number\",\"node\"],"
    "\"trace_function_info_fields\":[\"function_id\",\"name\",\"script_name\",\"script_id\","
    "\"line\",\"column\"],"
    "\"trace_node_fields\":[\"id\",\"function_info_index\",\"count\",\"size\",\"children\"]}";

enum { NODE_FIELDS = 6, ROOT_ID = 1, GARBAGE_ID = 3 };
enum { HIDDEN = 0, STRING = 2, OBJECT = 3, CODE = 4, CLOSURE = 5, NATIVE = 8, SYNTHETIC = 9 };
enum { CONTEXT = 0, ELEMENT = 1, PROPERTY = 2, INTERNAL = 3, WEAK = 6 };

static const uint8_t NODE_TYPES[TYPE_COUNT] = {
    [TYPE_STATE] = SYNTHETIC,  [TYPE_TABLE] = OBJECT,       [TYPE_STRING] = STRING,
    [TYPE_FUNCTION] = CLOSURE, [TYPE_C_FUNCTION] = CLOSURE, [TYPE_UPVALUE] = HIDDEN,
    [TYPE_USERDATA] = NATIVE,  [TYPE_THREAD] = OBJECT,      [TYPE_PROTO] = CODE,
};

/* The strings are the classes' names, then the string objects, then `captions`. */
typedef struct {
    const Snapshot *snapshot;
    const Graph *graph;
    Sink *sink;
    Ids names; /* by object */
    uint32_t first_caption;
    Pool captions;
    uint32_t kind_names[EDGE_KIND_COUNT];
    char separator;
    SiteTree sites;
} Export;

static uint32_t add_caption(void *context, Span text) {
    Export *export = context;
    StringId id = pool_intern(&export->captions, text);
    sink_fail(export->sink, id == NO_ID ? ENOMEM : STATUS_OK);
    return export->first_caption + id;
}

static void name_objects(Export *export) {
    const Graph *graph = export->graph;
    uint32_t *names = export->names.items;
    export->first_caption = (uint32_t)pool_count(&export->snapshot->classes.names);
    for (ObjectIndex object = 0; object < graph->objects.count; object++) {
        bool is_string = object_type(graph, object) == TYPE_STRING;
        names[object] =
            is_string ? export->first_caption++ : export->snapshot->classes.of.items[object];
    }
    names[STATE] = add_caption(export, span_of("(GC roots)"));
    for (ObjectIndex object = 0; object < graph->objects.count; object++) {
        if (object_type(graph, object) == TYPE_PROTO) {
            ShortString scratch = {0};
            names[object] =
                add_caption(export, describe_object(export->snapshot, object, &scratch));
        }
    }
    for (EdgeKind kind = 0; kind < EDGE_KIND_COUNT; kind++)
        export->kind_names[kind] = add_caption(export, span_of(EDGE_KIND_NAMES[kind]));
}

/* Writes into the sink's buffer through a pointer of its own, which stays in a register. */
typedef struct {
    Sink *sink;
    char *at;
    const char *limit; /* up to here there is room for a record */
} Pen;

enum { LONGEST_RECORD = NODE_FIELDS * (MOST_DIGITS + 1) };

static inline Pen pen_on(Sink *sink) {
    return (Pen){sink, sink_room(sink, LONGEST_RECORD),
                 sink->buffer + SINK_CAPACITY - LONGEST_RECORD};
}

/* Every number gets a comma before it. */
ALWAYS_INLINE void put_record(Pen *pen, const uint64_t *numbers, size_t count) {
    if (UNLIKELY(pen->at > pen->limit)) {
        sink_commit(pen->sink, pen->at);
        *pen = pen_on(pen->sink);
    }
#pragma GCC unroll 6
    for (size_t i = 0; i < count; i++) {
        *pen->at = ',';
        pen->at = put_digits(pen->at + 1, numbers[i]);
    }
}

/* Writes the first record of a list, with the list's bracket in place of its first comma. */
static Pen begin_records(Sink *sink, const char *before, const uint64_t *numbers, size_t count) {
    sink_text(sink, before);
    Pen pen = pen_on(sink);
    char *first = pen.at;
    put_record(&pen, numbers, count);
    *first = '[';
    return pen;
}

static void put_nodes(Export *export, size_t garbage) {
    const Graph graph = *export->graph; /* a copy, which the pen's stores cannot change */
    const uint32_t *names = export->names.items;
    Pen pen = begin_records(
        export->sink, ",\n\"nodes\":",
        (uint64_t[]){SYNTHETIC, add_caption(export, span_of("")), ROOT_ID, 0, 2, 0}, NODE_FIELDS);
    for (ObjectIndex object = 0; object < graph.objects.count; object++) {
        ObjectType type = object_type(&graph, object);
        ObjectIndex proto =
            type == TYPE_FUNCTION ? object_follow(&graph, object, EDGE_PROTOTYPE) : NO_ID;
        uint64_t bytes = (uint64_t)object_bytes(&graph, object);
        if (UNLIKELY(graph.externals.count) && type == TYPE_STRING)
            bytes += (uint64_t)object_external(export->graph, object);
        uint32_t trace =
            traces_node_id(&export->sites, graph.allocations ? graph.sites.items[object] : NO_ID);
        put_record(&pen,
                   (uint64_t[]){NODE_TYPES[type], names[proto == NO_ID ? object : proto],
                                object_id(&graph, object), bytes < UINT32_MAX ? bytes : UINT32_MAX,
                                object_edge_count(&graph, object), trace},
                   NODE_FIELDS);
    }
    put_record(&pen,
               (uint64_t[]){SYNTHETIC, add_caption(export, span_of("(garbage)")), GARBAGE_ID, 0,
                            garbage, 0},
               NODE_FIELDS);
    sink_commit(pen.sink, pen.at);
}

/* An edge as DevTools sees it, without its target. */
typedef struct {
    uint32_t type;
    uint32_t name;
} Reference;

/* Where an object's fields begin in the list of nodes. */
static inline uint64_t position_of(uint64_t object) {
    return (object + 1) * NODE_FIELDS;
}

ALWAYS_INLINE void put_edge(Pen *pen, Reference reference, size_t target) {
    put_record(pen, (uint64_t[]){reference.type, reference.name, position_of(target)}, 3);
}

/* DevTools pairs the key's edge with the table's by this name, and then ignores the table's. */
static uint32_t name_ephemeron(Export *export, ObjectIndex key, ObjectIndex value,
                               ObjectIndex table) {
    const Graph *graph = export->graph;
    char name[256];
    (void)snprintf(name, sizeof name,
                   "1 / part of key (%s @%" PRIu64 ") -> value (%s @%" PRIu64
                   ") pair in WeakMap (table @%" PRIu64 ")",
                   TYPE_NAMES[object_type(graph, key)], object_id(graph, key),
                   TYPE_NAMES[object_type(graph, value)], object_id(graph, value),
                   object_id(graph, table));
    return key == table ? export->kind_names[EDGE_EPHEMERON] : add_caption(export, span_of(name));
}

static uint32_t name_edge(Export *export, ObjectIndex source, EdgeIndex edge) {
    const Graph *graph = export->graph;
    EdgeKind kind = edge_kind(graph, edge);
    uint32_t name = edge_name(graph, edge);
    if (EDGE_NAMINGS[kind] == NAMED_BY_STRING && name != NO_ID)
        return export->names.items[name];
    if (EDGE_NAMINGS[kind] == NAMED_BY_NOTHING || kind == EDGE_CONSTANT)
        return export->kind_names[kind];
    ShortString words = describe_edge(export->snapshot, source, edge, false);
    return add_caption(export, short_string_span(&words));
}

NEVER_INLINE static Reference describe_reference(Export *export, ObjectIndex source,
                                                 EdgeIndex edge) {
    const Graph *graph = export->graph;
    const ShortestPaths *shortest_paths = &export->snapshot->shortest_paths;
    EdgeKind kind = edge_kind(graph, edge);
    ObjectIndex target = edge_target(graph, edge);
    uint32_t name = edge_name(graph, edge);
    bool live = is_live(shortest_paths, source);
    if (live && edge_is_conditional(graph, edge) && is_live(shortest_paths, name))
        return (Reference){INTERNAL, name_ephemeron(export, name, target, source)};
    if (!live || !edge_retains(graph, shortest_paths, edge))
        return (Reference){WEAK, name_edge(export, source, edge)};
    if (kind == EDGE_EPHEMERON)
        return (Reference){INTERNAL, name_ephemeron(export, source, target, name)};
    if (kind == EDGE_INDEX || kind == EDGE_REF)
        return (Reference){ELEMENT, name};
    if (kind == EDGE_UPVALUE || kind == EDGE_LOCAL)
        return (Reference){CONTEXT, name_edge(export, source, edge)};
    return (Reference){kind < EDGE_REF ? PROPERTY : INTERNAL, name_edge(export, source, edge)};
}

/* The same, without a call for the strong edges of a live table, which most edges are. */
ALWAYS_INLINE Reference reference_of(Export *export, const Graph *graph, ObjectIndex source,
                                     bool live, EdgeIndex edge) {
    unsigned kind = graph->edge_kinds.items[edge];
    uint32_t name = edge_name(graph, edge);
    if (live && kind == EDGE_INDEX)
        return (Reference){ELEMENT, name};
    if (live && kind == EDGE_FIELD && name != NO_ID)
        return (Reference){PROPERTY, export->names.items[name]};
    if (live && (kind == EDGE_KEY || kind == EDGE_METATABLE))
        return (Reference){INTERNAL, export->kind_names[kind]};
    return describe_reference(export, source, edge);
}

static void put_edges(Export *export, size_t garbage) {
    const Graph graph = *export->graph;
    const ShortestPaths *shortest_paths = &export->snapshot->shortest_paths;
    Pen pen = begin_records(export->sink,
                            "],\n\"edges\":", (uint64_t[]){ELEMENT, 1, position_of(STATE)}, 3);
    put_edge(&pen, (Reference){ELEMENT, 2}, graph.objects.count);
    for (ObjectIndex object = 0; object < graph.objects.count && !pen.sink->status; object++) {
        bool live = is_live(shortest_paths, object);
        EdgeIndex end = graph.first_edges.items[object + 1];
        for (EdgeIndex edge = graph.first_edges.items[object]; edge < end; edge++)
            put_edge(&pen, reference_of(export, &graph, object, live, edge),
                     edge_target(&graph, edge));
    }
    for (ObjectIndex object = 0, position = 0; position < garbage; object++) {
        if (!is_live(shortest_paths, object))
            put_edge(&pen, (Reference){ELEMENT, ++position}, object);
    }
    sink_commit(pen.sink, pen.at);
}

static void put_string(Export *export, Span text) {
    sink_char(export->sink, export->separator);
    export->separator = ',';
    escape_json(export->sink, text);
}

static void put_pool(Export *export, const Pool *pool) {
    for (StringId id = 0; id < pool_count(pool); id++)
        put_string(export, pool_get(pool, id));
}

/* Marks a string that was cut. `scratch` is reused. */
static void put_text_of(Export *export, ObjectIndex string, Bytes *scratch) {
    Span text = object_text(export->graph, string);
    if (object_text_lacks_its_end(export->graph, string)) {
        scratch->count = 0;
        sink_fail(export->sink, sink_to_vec(&scratch->any, text));
        sink_fail(export->sink, sink_to_vec(&scratch->any, span_of("...")));
        text = bytes_span(scratch);
    }
    put_string(export, text);
}

static void put_strings(Export *export) {
    Bytes scratch = {0};
    sink_text(export->sink, ",\n\"strings\":");
    export->separator = '[';
    put_pool(export, &export->snapshot->classes.names);
    for (ObjectIndex object = 0; object < export->graph->objects.count; object++) {
        if (object_type(export->graph, object) == TYPE_STRING)
            put_text_of(export, object, &scratch);
    }
    VEC_FREE(&scratch);
    put_pool(export, &export->captions);
}

static void put_document(Export *export) {
    const Graph *graph = export->graph;
    Sink *sink = export->sink;
    size_t garbage = graph->objects.count - export->snapshot->shortest_paths.order.count;
    name_objects(export);
    sink_text(sink, META);
    sink_text(sink, ",\"node_count\":");
    sink_integer(sink, (int64_t)graph->objects.count + 2);
    sink_text(sink, ",\"edge_count\":");
    sink_integer(sink, (int64_t)(graph->edges.count + garbage + 2));
    sink_text(sink, ",\"trace_function_count\":");
    sink_integer(sink, (int64_t)traces_function_count(&export->sites));
    sink_char(sink, '}');
    put_nodes(export, garbage);
    put_edges(export, garbage);
    sink_char(sink, ']');
    traces_write(graph->allocations, &export->sites, add_caption, export, sink);
    put_strings(export);
    sink_text(sink, "]}\n");
}

void heap_write_devtools(const HeapReport *report, Sink *sink) {
    Export export = {report->snapshot, &report->snapshot->graph, sink};
    sink_fail(sink, VEC_LARGE(&export.names, export.graph->objects.count) ? STATUS_OK : ENOMEM);
    if (export.graph->allocations)
        sink_fail(sink, sites_build(export.graph->allocations, &export.sites));
    if (heap_prepare(report, NEED_SHORTEST_PATHS | NEED_CLASSES, sink))
        put_document(&export);
    sites_free(&export.sites);
    VEC_FREE(&export.names);
    pool_free(&export.captions);
}
