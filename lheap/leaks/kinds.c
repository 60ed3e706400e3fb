#include "lheap/leaks/kinds.h"

#include "lheap/analysis/describe.h"

bool kinds_init(Kinds *kinds, const Snapshot *snapshot) {
    *kinds = (Kinds){.snapshot = snapshot, .latest_proto = NO_ID};
    return VEC_EXTEND(&kinds->by_class, pool_count(&snapshot->classes.names));
}

void kinds_free(Kinds *kinds) {
    VEC_FREE(&kinds->by_class);
    map_free(&kinds->large_ids);
    VEC_FREE(&kinds->large);
}

/* A record's name shows only some of its keys. Those alone count, so that all records of one name
 * are of one kind. */
static uint64_t spelled_keys(const Snapshot *snapshot, ObjectIndex table, Span record_name) {
    const Graph *graph = &snapshot->graph;
    const uint8_t *traits = snapshot->classes.traits.items;
    uint64_t bits = 0;
    if (traits[table] & TRAIT_DICTIONARY)
        return 0;
    EACH_EDGE (graph, table, edge) {
        if (edge_kind(graph, edge) != EDGE_KEY ||
            !(traits[edge_target(graph, edge)] & TRAIT_CONSTANT))
            continue;
        Span key = object_text(graph, edge_target(graph, edge));
        if (!record_name.size || span_contains(record_name, key))
            bits |= (uint64_t)1 << hash_span(0, key) % 64;
    }
    return bits;
}

ObjectIndex code_run_by(const Graph *graph, ObjectIndex object) {
    if (object == NO_ID || object_type(graph, object) != TYPE_THREAD)
        return object_proto(graph, object);
    ObjectIndex outermost = NO_ID;
    EACH_EDGE (graph, object, edge) {
        if (edge_frame(graph, edge) != NO_ID)
            outermost = edge_frame(graph, edge);
        else if (outermost == NO_ID)
            outermost = edge_waiting_body(graph, edge);
    }
    return outermost;
}

static Kind kind_of_code(Kinds *kinds, ObjectIndex object) {
    const Graph *graph = &kinds->snapshot->graph;
    ObjectIndex proto = code_run_by(graph, object);
    if (proto == NO_ID)
        return (Kind){object_type(graph, object)};
    if (proto != kinds->latest_proto) {
        const Extra *extra = object_extra(graph, proto);
        kinds->latest_proto = proto;
        kinds->latest_code.name = hash_span(extra->line, pool_get(&graph->captions, extra->source));
    }
    return (Kind){kinds->latest_code.name + object_type(graph, object)};
}

/* Works out a kind that needs a look at every reference. The kinds of large objects are remembered,
 * since many objects may lead to one of them. */
static Kind examine(Kinds *kinds, ObjectIndex object) {
    enum { MANY_REFERENCES = 64 };
    const Graph *graph = &kinds->snapshot->graph;
    bool is_large = object_edge_count(graph, object) > MANY_REFERENCES;
    uint32_t id = is_large ? map_get(&kinds->large_ids, object) : NO_ID;
    if (id != NO_ID)
        return kinds->large.items[id];
    Kind kind = object_type(graph, object) == TYPE_TABLE
                    ? (Kind){TYPE_TABLE, spelled_keys(kinds->snapshot, object, span_of(""))}
                    : kind_of_code(kinds, object);
    if (is_large && VEC_PUSH(&kinds->large, kind)) /* only saves time, so it may fail */
        (void)map_put(&kinds->large_ids, object, (uint32_t)kinds->large.count - 1);
    return kind;
}

Kind broad_kind_of(Kinds *kinds, ObjectIndex object) {
    const Snapshot *snapshot = kinds->snapshot;
    ObjectType type = object_type(&snapshot->graph, object);
    if (type == TYPE_FUNCTION || type == TYPE_THREAD)
        return examine(kinds, object);
    if (!is_instance(snapshot, object))
        return (Kind){type};
    Kind *known = &kinds->by_class.items[snapshot->classes.of.items[object]];
    if (known->name < TYPE_COUNT)
        *known = (Kind){hash_span(0, class_name(&snapshot->classes, object))};
    return *known;
}

Kind kind_of(Kinds *kinds, ObjectIndex object) {
    const Snapshot *snapshot = kinds->snapshot;
    if (object_type(&snapshot->graph, object) != TYPE_TABLE || is_instance(snapshot, object))
        return broad_kind_of(kinds, object);
    Kind *known = &kinds->by_class.items[snapshot->classes.of.items[object]];
    if (known->name == TYPE_TABLE)
        return *known;
    Span name = class_name(&snapshot->classes, object);
    if (span_is(name, TYPE_NAMES[TYPE_TABLE]))
        return examine(kinds, object);
    bool is_record = span_starts_with(name, span_of("{"));
    return *known = (Kind){TYPE_TABLE, is_record ? spelled_keys(snapshot, object, name) : 0};
}

bool kinds_are_kin(Kind a, Kind b) {
    int shared = __builtin_popcountll(a.keys & b.keys);
    return a.name == b.name &&
           (a.keys == b.keys || (shared && (3 * shared >= 2 * __builtin_popcountll(a.keys) ||
                                            3 * shared >= 2 * __builtin_popcountll(b.keys))));
}
