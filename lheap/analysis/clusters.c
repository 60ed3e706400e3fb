#include "lheap/analysis/clusters.h"

#include <errno.h>

enum { ANCESTORS_TRIED = 4 };

/* A set of (cluster, field) pairs, in constant space: its least member and a Bloom filter. */
typedef struct {
    uint64_t filter;
    uint32_t least;
} __attribute__((packed)) Holders;

typedef struct {
    uint32_t parent;
    StringId class_id;
    uint64_t field;
} Lineage;

typedef struct {
    const Snapshot *snapshot;
    Clusters *result;
    Ids of;
    VEC(Holders) holders;
    VEC(Lineage) lineages;
    Map ids;
    bool out_of_memory;
} Builder;

static bool is_plain(const Snapshot *snapshot, ObjectIndex object) {
    return object_type(&snapshot->graph, object) == TYPE_TABLE &&
           !(snapshot->classes.traits.items[object] &
             (TRAIT_INSTANCE | TRAIT_CLASS | TRAIT_METATABLE)) &&
           snapshot->shortest_paths.steps.items[object].from != STATE;
}

/* What a live object's edge holds, looking through upvalues; NO_ID if nothing. */
static ObjectIndex held_by(const Snapshot *snapshot, EdgeIndex edge) {
    const Graph *graph = &snapshot->graph;
    bool counts = edge_retains(graph, &snapshot->shortest_paths, edge) &&
                  edge_kind(graph, edge) != EDGE_VALUE;
    return counts ? edge_value(graph, edge) : NO_ID;
}

static Holders holders_of_one(uint32_t pair) {
    uint64_t bits = hash_word(0, pair);
    Holders holders = {.least = pair};
    for (int i = 0; i < 4; i++, bits >>= 6)
        holders.filter |= (uint64_t)1 << bits % 64;
    return holders;
}

/* Adds `from` to the holders of the plain tables that it refers to. */
static void announce(Builder *builder, ObjectIndex from, bool only_deeper) {
    const Snapshot *snapshot = builder->snapshot;
    const uint32_t *costs = snapshot->shortest_paths.costs.items;
    EACH_EDGE (&snapshot->graph, from, edge) {
        ObjectIndex held = held_by(snapshot, edge);
        if (held == NO_ID || !is_plain(snapshot, held) ||
            (only_deeper ? costs[held] <= costs[from]
                         : builder->of.items[held] == builder->of.items[from]))
            continue;
        Holders one = holders_of_one(
            (uint32_t)hash_word(edge_signature(snapshot, from, edge), builder->of.items[from]));
        Holders *holders = &builder->holders.items[held];
        holders->least = holders->filter && holders->least < one.least ? holders->least : one.least;
        holders->filter |= one.filter;
    }
}

static uint32_t cluster_for(Builder *builder, uint64_t key, ObjectIndex object, Lineage lineage) {
    uint32_t id = map_get(&builder->ids, key);
    if (id != NO_ID)
        return id;
    id = (uint32_t)builder->lineages.count;
    if (!VEC_PUSH(&builder->lineages, lineage) || !VEC_PUSH(&builder->result->examples, object) ||
        !map_put(&builder->ids, key, id)) {
        builder->out_of_memory = true;
        return 0;
    }
    return id;
}

static uint64_t key_of_holders(uint64_t salt, Holders holders) {
    return hash_word(hash_word(hash_word(1, salt), holders.filter), holders.least);
}

static uint32_t place_plain(Builder *builder, ObjectIndex table) {
    const Snapshot *snapshot = builder->snapshot;
    Step step = snapshot_last_step(snapshot, table);
    Holders holders = builder->holders.items[table];
    Lineage lineage = {builder->of.items[step.from], snapshot->classes.of.items[table],
                       edge_signature(snapshot, step.from, step.edge)};
    /* A recursive structure comes back to a cluster that it has been through. */
    uint32_t ancestor =
        holders.filter == holders_of_one(holders.least).filter ? lineage.parent : NO_ID;
    for (int i = 0; i < ANCESTORS_TRIED && ancestor != NO_ID; i++) {
        const Lineage *earlier = &builder->lineages.items[ancestor];
        if (earlier->class_id != NO_ID && earlier->field == lineage.field &&
            (earlier->class_id == lineage.class_id ||
             classes_are_kin(pool_get(&snapshot->classes.names, earlier->class_id),
                             class_name(&snapshot->classes, table))))
            return ancestor;
        ancestor = earlier->parent;
    }
    return cluster_for(builder, key_of_holders(lineage.class_id, holders), table, lineage);
}

static uint32_t place(Builder *builder, ObjectIndex object) {
    const Snapshot *snapshot = builder->snapshot;
    if (is_plain(snapshot, object))
        return place_plain(builder, object);
    bool closure = object_type(&snapshot->graph, object) == TYPE_FUNCTION;
    uint64_t proto = closure ? object_follow(&snapshot->graph, object, EDGE_PROTOTYPE) : 0;
    return cluster_for(builder, proto << 32 | snapshot->classes.of.items[object], object,
                       (Lineage){NO_ID, NO_ID});
}

/* Splits off the tables that something else holds as well, such as a container that leaks. */
static void refine(Builder *builder) {
    const Ids *order = &builder->snapshot->shortest_paths.order;
    memset(builder->holders.items, 0, builder->holders.count * sizeof(Holders));
    for (size_t i = 0; i < order->count; i++)
        announce(builder, order->items[i], false);
    for (size_t i = 0; i < order->count && !builder->out_of_memory; i++) {
        ObjectIndex object = order->items[i];
        uint32_t *cluster = &builder->of.items[object];
        if (is_plain(builder->snapshot, object))
            *cluster = cluster_for(
                builder, key_of_holders(~(uint64_t)*cluster, builder->holders.items[object]),
                object, (Lineage){0});
    }
}

static void assign(Builder *builder) {
    const ShortestPaths *shortest_paths = &builder->snapshot->shortest_paths;
    for (size_t i = 0; i < shortest_paths->order.count && !builder->out_of_memory; i++) {
        builder->of.items[shortest_paths->order.items[i]] =
            place(builder, shortest_paths->order.items[i]);
        announce(builder, shortest_paths->order.items[i], true);
    }
    if (!builder->out_of_memory)
        refine(builder);
    for (ObjectIndex object = 0; object < builder->of.count && !builder->out_of_memory; object++) {
        if (!is_live(shortest_paths, object))
            builder->of.items[object] = cluster_for(builder, UINT64_MAX, object, (Lineage){0});
    }
}

static void count_reference(Builder *builder, ObjectIndex from, EdgeIndex edge, ObjectIndex held) {
    Clusters *result = builder->result;
    Retention retention = {builder->of.items[held], builder->of.items[from], {from, edge}, 1};
    uint64_t key = hash_word(edge_signature(builder->snapshot, from, edge),
                             (uint64_t)retention.held << 32 | retention.holder);
    uint32_t id = map_get(&builder->ids, key);
    if (id != NO_ID)
        result->retentions.items[id].references++;
    else if (!VEC_PUSH(&result->retentions, retention) ||
             !map_put(&builder->ids, key, (uint32_t)result->retentions.count - 1))
        builder->out_of_memory = true;
}

static int compare_retentions(const void *left, const void *right) {
    const Retention *a = left;
    const Retention *b = right;
    int order = descending(b->held, a->held);
    order = order ? order : descending(a->references, b->references);
    return order ? order : descending(b->example.edge, a->example.edge);
}

static void count_references(Builder *builder) {
    const Snapshot *snapshot = builder->snapshot;
    const Graph *graph = &snapshot->graph;
    Clusters *result = builder->result;
    map_free(&builder->ids);
    for (ObjectIndex from = 0; from < graph->objects.count && !builder->out_of_memory; from++) {
        EACH_EDGE (graph, from, edge) {
            if (!is_live(&snapshot->shortest_paths, from))
                break;
            ObjectIndex held = held_by(snapshot, edge);
            EdgeKind kind = edge_kind(graph, edge);
            /* Every record refers to the names of its fields, so those references are not
             * counted. */
            if (held != NO_ID &&
                !(kind == EDGE_KEY && key_is_fixed(&snapshot->classes, from, held)))
                count_reference(builder, from, edge, held);
            if (kind == EDGE_UPVALUE)
                count_reference(builder, from, edge, edge_target(graph, edge));
        }
    }
    VEC_SORT(&result->retentions, compare_retentions);
    builder->out_of_memory |= !VEC_EXTEND(&result->first_retentions, result->examples.count + 1);
    for (uint32_t cluster = 0, at = 0; cluster < result->first_retentions.count; cluster++) {
        while (at < result->retentions.count && result->retentions.items[at].held < cluster)
            at++;
        result->first_retentions.items[cluster] = at;
    }
}

/* `nearest` is the cluster's first member in the order of paths, so the clusters that have a lead
 * by now are those nearer the roots. Its own last step serves if no such retention was counted. */
static Retention choose_lead(const Builder *builder, uint32_t cluster, ObjectIndex nearest) {
    const Clusters *result = builder->result;
    const uint32_t *first = &result->first_retentions.items[cluster];
    for (uint32_t at = first[0]; at < first[1]; at++) {
        uint32_t holder = result->retentions.items[at].holder;
        if (holder == ROOT_CLUSTER || result->leads.items[holder].holder != NO_ID)
            return result->retentions.items[at];
    }
    Step step = snapshot_last_step(builder->snapshot, nearest);
    return (Retention){cluster, builder->of.items[step.from], step, 1};
}

static void choose_leads(Builder *builder) {
    const Ids *order = &builder->snapshot->shortest_paths.order;
    Clusters *result = builder->result;
    builder->out_of_memory |= !VEC_EXTEND(&result->leads, result->examples.count);
    for (size_t cluster = 0; cluster < result->leads.count; cluster++)
        result->leads.items[cluster].holder = NO_ID;
    for (size_t i = 0; i < order->count && !builder->out_of_memory; i++) {
        uint32_t cluster = builder->of.items[order->items[i]];
        if (cluster != ROOT_CLUSTER && result->leads.items[cluster].holder == NO_ID)
            result->leads.items[cluster] = choose_lead(builder, cluster, order->items[i]);
    }
}

Status clusters_compute(const Snapshot *snapshot, Clusters *clusters) {
    size_t count = snapshot->graph.objects.count;
    Builder builder = {snapshot, clusters};
    builder.out_of_memory = !VEC_LARGE(&builder.of, count) || !VEC_LARGE(&builder.holders, count);
    assign(&builder);
    VEC_FREE(&builder.holders);
    count_references(&builder);
    choose_leads(&builder);
    Status status =
        builder.out_of_memory
            ? ENOMEM
            : dominators_total_groups(&snapshot->graph, &snapshot->dominators, builder.of.items,
                                      clusters->examples.count, &clusters->totals);
    VEC_FREE(&builder.lineages);
    map_free(&builder.ids);
    if (!status)
        status =
            cluster_origins_find(snapshot, builder.of.items, &clusters->examples, &clusters->sites);
    VEC_FREE(&builder.of);
    return status;
}

void clusters_free(Clusters *clusters) {
    VEC_FREE(&clusters->totals);
    VEC_FREE(&clusters->examples);
    VEC_FREE(&clusters->sites);
    VEC_FREE(&clusters->retentions);
    VEC_FREE(&clusters->first_retentions);
    VEC_FREE(&clusters->leads);
}

Status cluster_name(const Snapshot *snapshot, const Clusters *clusters, uint32_t cluster,
                    Bytes *text) {
    ObjectIndex example = clusters->examples.items[cluster];
    ObjectType type = object_type(&snapshot->graph, example);
    ShortString scratch = {0};
    Span name = type == TYPE_FUNCTION ? describe_object(snapshot, example, &scratch)
                                      : class_name(&snapshot->classes, example);
    if (!is_live(&snapshot->shortest_paths, example))
        return sink_to_vec(&text->any, span_of("(garbage)"));
    if (type == TYPE_STATE || type == TYPE_PROTO)
        name = span_of(type == TYPE_STATE ? "(roots)" : "(code)");
    Status status = sink_to_vec(&text->any, name);
    if (status || !is_plain(snapshot, example))
        return status;
    status = sink_to_vec(&text->any, span_of(" at "));
    return status ? status : path_brief_text_of(snapshot, example, true, text);
}

Status retention_holder(const Snapshot *snapshot, const Clusters *clusters,
                        const Retention *retention, Bytes *text) {
    if (retention->holder == retention->held)
        return sink_to_vec(&text->any, span_of("(self)"));
    return cluster_name(snapshot, clusters, retention->holder, text);
}
