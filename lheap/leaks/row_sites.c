#include "lheap/leaks/row_sites.h"

#include "core/base/units.h"

static const double LEAST_SHARE = 0.1;

typedef struct {
    uint32_t row;
    Site site;   /* these two are set only if the last snapshot has them */
    Site caller; /* its function is NO_ID in the sum over all callers */
    double growth;
} Source;

typedef struct {
    Verdict *verdict;
    Ids row_at; /* by node: the row whose site it helps to tell, or NO_ID */
    VEC(Source) sources;
    Map source_ids;
} Tracer;

/* A sampled object stands for those that were passed over. A table is sampled by its header. */
static double weigh(const Graph *graph, ObjectIndex object) {
    int64_t bytes = object_amount(graph, object).bytes;
    int64_t block =
        object_type(graph, object) == TYPE_TABLE ? graph->sizes.headers[TYPE_TABLE] : bytes;
    int64_t interval = graph->allocations->facts.interval;
    return (double)bytes * (block > 0 && interval > block ? (double)interval / (double)block : 1);
}

/* The same in every snapshot. */
static uint64_t digest_site(uint64_t digest, const Graph *graph, Site site) {
    Function function = profile_function(graph->allocations, site.function);
    return hash_span(
        hash_word(digest, site.line),
        profile_string(graph->allocations, site.line ? function.source : function.name));
}

/* The last snapshot is added first, and only it makes new sources. */
static bool add_source(Tracer *tracer, uint64_t key, Source source) {
    uint32_t id = map_get(&tracer->source_ids, key);
    if (id != NO_ID)
        tracer->sources.items[id].growth += source.growth;
    return id != NO_ID || source.growth <= 0 ||
           (map_put(&tracer->source_ids, key, (uint32_t)tracer->sources.count) &&
            VEC_PUSH(&tracer->sources, source));
}

static bool add_sources(Tracer *tracer, const Census *census, int sign) {
    const Graph *graph = &census->snapshot->graph;
    for (ObjectIndex object = 0; graph->allocations && object < graph->objects.count; object++) {
        PathId node = census->node_of.items[object];
        if (graph->sites.items[object] == NO_ID || node == NO_ID ||
            tracer->row_at.items[node] == NO_ID)
            continue;
        Source source = {tracer->row_at.items[node],
                         object_site(graph, object),
                         {NO_ID, 0},
                         sign * weigh(graph, object)};
        if (source.site.function == NO_ID)
            continue;
        uint64_t key = digest_site(hash_word(0, source.row), graph, source.site);
        if (!add_source(tracer, key, source))
            return false;
        source.caller = sites_caller(graph->allocations, graph->sites.items[object]);
        if (source.caller.function != NO_ID &&
            !add_source(tracer, digest_site(key, graph, source.caller), source))
            return false;
    }
    return true;
}

/* By row; then the sums before their callers; then the largest first. */
static int compare_sources(const void *left, const void *right) {
    const Source *a = left;
    const Source *b = right;
    int order = descending(b->row, a->row);
    order = order ? order : descending(a->caller.function == NO_ID, b->caller.function == NO_ID);
    order = order ? order : descending((int64_t)a->growth, (int64_t)b->growth);
    order = order ? order : descending(b->site.line, a->site.line);
    return order ? order : descending(b->caller.line, a->caller.line);
}

static void add_caller(const Graph *graph, Leak *leak, const Source *source, double share) {
    for (size_t i = 0; i < leak->origin_count; i++) {
        LeakOrigin *origin = &leak->origins[i];
        if (origin->caller_count < MOST_SITES &&
            digest_site(0, graph, origin->own.site) == digest_site(0, graph, source->site))
            origin->callers[origin->caller_count++] = (SiteShare){source->caller, share};
    }
}

/* Takes the sources of one row, and returns how many those are. */
static size_t fill_row(Tracer *tracer, const Source *sources, size_t most) {
    const Graph *graph = &tracer->verdict->books.last.snapshot->graph;
    Leak *leak = &tracer->verdict->rows.items[sources[0].row];
    double whole = 0;
    size_t count = 0;
    for (; count < most && sources[count].row == sources[0].row; count++)
        whole += sources[count].caller.function == NO_ID && sources[count].growth > 0
                     ? sources[count].growth
                     : 0;
    for (size_t i = 0; i < count && whole > 0; i++) {
        double share = sources[i].growth < whole ? sources[i].growth / whole : 1;
        if (i && share < LEAST_SHARE)
            continue;
        if (sources[i].caller.function != NO_ID)
            add_caller(graph, leak, &sources[i], share);
        else if (leak->origin_count < MOST_SITES)
            leak->origins[leak->origin_count++].own = (SiteShare){sources[i].site, share};
    }
    return count;
}

/* The objects that describe a row, and their parts. */
static bool choose_nodes(Tracer *tracer) {
    const Verdict *verdict = tracer->verdict;
    if (!VEC_EXTEND(&tracer->row_at, verdict->row_of.count))
        return false;
    uint32_t *row_at = tracer->row_at.items;
    for (PathId node = 0; node < verdict->row_of.count; node++) {
        uint32_t row = verdict->row_of.items[node];
        const Leak *leak = row == NO_ID ? NULL : &verdict->rows.items[row];
        bool tells = leak && (leak->described == leak->head || leak->described == node ||
                              row_at[verdict->books.tree.nodes.items[node].parent] == row);
        row_at[node] = tells ? row : NO_ID;
    }
    return true;
}

bool row_sites_find(Verdict *verdict) {
    if (!verdict->books.last.snapshot->graph.allocations)
        return true;
    Tracer tracer = {verdict};
    bool done = choose_nodes(&tracer) && add_sources(&tracer, &verdict->books.last, 1) &&
                add_sources(&tracer, &verdict->books.first, -1);
    VEC_SORT(&tracer.sources, compare_sources);
    for (size_t at = 0; done && at < tracer.sources.count;)
        at += fill_row(&tracer, &tracer.sources.items[at], tracer.sources.count - at);
    VEC_FREE(&tracer.row_at);
    VEC_FREE(&tracer.sources);
    map_free(&tracer.source_ids);
    return done;
}
