#include "lheap/analysis/paths.h"

#include "core/base/units.h"

#include <errno.h>

/* Reports make a general path for every row, so its walk is limited however deep the heap is. */
enum { FARTHEST_GENERAL_WALK = 20000, INNER_STEPS = LONGEST_PATH / 2 };

static bool are_alike(const Snapshot *snapshot, Step a, Step b, bool general) {
    const Graph *graph = &snapshot->graph;
    if (general)
        return edge_signature(snapshot, a.from, a.edge) == edge_signature(snapshot, b.from, b.edge);
    return edge_kind(graph, a.edge) == edge_kind(graph, b.edge) &&
           edge_name(graph, a.edge) == edge_name(graph, b.edge);
}

/* Once the path is full, a step is dropped from its middle. */
void path_prepend(const Snapshot *snapshot, Path *path, PathStep step) {
    PathStep *newest = path->count ? &path->steps[path->count - 1] : NULL;
    path->length += step.repeats;
    path->unnamed |= edge_is_unnamed(&snapshot->graph, step.step.edge);
    if (newest && are_alike(snapshot, newest->step, step.step, path->general)) {
        newest->step = step.step;
        newest->repeats += step.repeats;
        return;
    }
    if (path->count == LONGEST_PATH) {
        path->left_out += path->steps[INNER_STEPS].repeats;
        memmove(&path->steps[INNER_STEPS], &path->steps[INNER_STEPS + 1],
                (--path->count - INNER_STEPS) * sizeof step);
    }
    path->steps[path->count++] = step;
}

void path_finish(Path *path) {
    path->gap = path->count - INNER_STEPS;
    for (size_t i = 0; i < path->count / 2; i++) {
        PathStep inner = path->steps[i];
        path->steps[i] = path->steps[path->count - 1 - i];
        path->steps[path->count - 1 - i] = inner;
    }
}

/* The best path to `last.from`, then `last`, which leads to `object`. */
static void path_build(const Snapshot *snapshot, ObjectIndex object, Step last, bool general,
                       Path *path) {
    const Step *steps = snapshot->shortest_paths.steps.items;
    *path = (Path){.general = general};
    for (Step step = last; step.from != NO_ID; object = step.from, step = steps[step.from]) {
        if (edge_kind(&snapshot->graph, step.edge) == EDGE_VALUE && step.from != STATE)
            step = steps[step.from];
        path_prepend(snapshot, path, (PathStep){step, object, 1});
        if (general && path->length == FARTHEST_GENERAL_WALK)
            break;
    }
    path_finish(path);
}

typedef struct {
    const Snapshot *snapshot;
    Bytes *text;
    Status status;
} Writer;

static void put(Writer *writer, Span text) {
    if (!writer->status)
        writer->status = sink_to_vec(&writer->text->any, text);
}

static void put_count(Writer *writer, const char *before, size_t count, const char *after) {
    ShortString number = units_count((int64_t)count);
    put(writer, span_of(before));
    put(writer, short_string_span(&number));
    put(writer, span_of(after));
}

static void put_path(Writer *writer, const Path *path, bool nested);

/* An ephemeron needs its key and its table, so the step names both: `KEYS[*] -> CACHE[key]`. */
/* NOLINTNEXTLINE(misc-no-recursion): one level deep */
static void put_ephemeron(Writer *writer, ObjectIndex table, bool general, bool nested) {
    if (nested) {
        put(writer, span_of("weak table"));
    } else {
        Path path;
        path_build(writer->snapshot, table, writer->snapshot->shortest_paths.steps.items[table],
                   general, &path);
        put_path(writer, &path, true);
    }
    put(writer, span_of("[key]"));
}

static ShortString step_words(const Writer *writer, const Path *path, size_t index) {
    const PathStep *step = &path->steps[index];
    return step->any_key
               ? (ShortString){sizeof "[*]" - 1, "[*]"}
               : describe_edge(writer->snapshot, step->step.from, step->step.edge, path->general);
}

/* Whether the first step, `_G` or `main thread`, is obvious from the second and can be left out. */
static bool is_implied(const Writer *writer, const Path *path) {
    if (path->count < 2)
        return false;
    const Graph *graph = &writer->snapshot->graph;
    Step next = path->steps[1].step;
    ShortString words = step_words(writer, path, 1);
    EdgeKind root = edge_kind(graph, path->steps[0].step.edge);
    return (root == EDGE_GLOBALS && words.bytes[0] == '.') ||
           (root == EDGE_MAIN_THREAD && describe_frame(writer->snapshot, next.edge).size);
}

/* NOLINTNEXTLINE(misc-no-recursion): one level deep */
static void put_path(Writer *writer, const Path *path, bool nested) {
    size_t first = is_implied(writer, path);
    bool cut = path->lead.size || (path->count && path->steps[0].step.from != STATE);
    put(writer, path->lead.size ? path->lead : span_of(cut ? "..." : ""));
    for (size_t i = first; i < path->count; i++) {
        const PathStep *step = &path->steps[i];
        if (path->left_out && i == path->gap)
            put_count(writer, " ... (", path->left_out, " steps) ... ");
        ObjectIndex table = ephemeron_table(&writer->snapshot->graph, step->step.edge);
        ShortString words = step_words(writer, path, i);
        bool suffix =
            table == NO_ID && edge_kind(&writer->snapshot->graph, step->step.edge) <= EDGE_REF;
        for (uint32_t repeat = 0; repeat < (step->repeats <= 3 ? step->repeats : 1); repeat++) {
            bool leads = i == first && !repeat && !cut;
            size_t dot = leads && suffix && words.bytes[0] == '.';
            put(writer, span_of(leads || suffix ? "" : " -> "));
            if (table != NO_ID)
                put_ephemeron(writer, table, path->general, nested);
            else
                put(writer, (Span){words.bytes + dot, words.size - dot});
        }
        if (step->repeats > 3)
            put_count(writer, " (x", step->repeats, ")");
    }
}

Status path_text(const Snapshot *snapshot, const Path *path, Bytes *text) {
    Writer writer = {snapshot, text};
    put(&writer, span_of(path->count || path->lead.size ? "" : "(roots)"));
    put_path(&writer, path, false);
    return writer.status;
}

/* The file is named only before an upvalue, since a step in a call already names its function. */
ShortString path_lead_before(const Snapshot *snapshot, Step first) {
    ShortString lead = {0};
    short_string_add(&lead, span_of("..."));
    if (edge_kind(&snapshot->graph, first.edge) == EDGE_UPVALUE) {
        short_string_add(&lead, span_of(" -> <"));
        proto_place(&snapshot->graph, step_code(&snapshot->graph, first), &lead);
        short_string_add(&lead, span_of(">"));
    }
    return lead;
}

/* How many of the outermost steps a brief path leaves out. */
static size_t count_framework_steps(const Graph *graph, const Path *path) {
    ObjectIndex anchor = NO_ID;
    size_t count = 0;
    for (size_t at = path->count; at-- > (path->left_out ? path->gap : 0);) {
        ObjectIndex code = step_code(graph, path->steps[at].step);
        if (code == NO_ID)
            continue;
        if (anchor != NO_ID &&
            object_extra(graph, code)->source != object_extra(graph, anchor)->source)
            return count >= SHORTEST_PREFIX_CUT ? count : 0;
        anchor = code;
        count = at;
    }
    return 0;
}

static Status put_best_path(const Snapshot *snapshot, ObjectIndex object, bool general,
                            bool is_brief, Bytes *text) {
    if (!is_live(&snapshot->shortest_paths, object))
        return sink_to_vec(&text->any, span_of("(garbage)"));
    Path path;
    path_build(snapshot, object, snapshot->shortest_paths.steps.items[object], general, &path);
    size_t skipped = is_brief ? count_framework_steps(&snapshot->graph, &path) : 0;
    ShortString lead =
        skipped ? path_lead_before(snapshot, path.steps[skipped].step) : (ShortString){0};
    path.lead = short_string_span(&lead);
    path.count -= skipped;
    path.left_out = skipped ? 0 : path.left_out;
    memmove(path.steps, path.steps + skipped, path.count * sizeof *path.steps);
    return path_text(snapshot, &path, text);
}

Status path_text_of(const Snapshot *snapshot, ObjectIndex object, bool general, Bytes *text) {
    return put_best_path(snapshot, object, general, false, text);
}

Status path_brief_text_of(const Snapshot *snapshot, ObjectIndex object, bool general, Bytes *text) {
    return put_best_path(snapshot, object, general, true, text);
}

typedef struct {
    Step step;
    uint32_t cost;
} Candidate;

typedef VEC(Candidate) Candidates;

static int compare_candidates(const void *left, const void *right) {
    const Candidate *a = left;
    const Candidate *b = right;
    return a->cost != b->cost ? descending(b->cost, a->cost)
                              : descending(b->step.edge, a->step.edge);
}

/* Skips a retainer whose own best path leads through the object: it does not explain why the object
 * is alive. */
static Status find_candidates(const Snapshot *snapshot, ObjectIndex object,
                              Candidates *candidates) {
    const Graph *graph = &snapshot->graph;
    const ShortestPaths *shortest_paths = &snapshot->shortest_paths;
    uint8_t *beyond = calloc(graph->objects.count, 1);
    Status status = beyond ? STATUS_OK : ENOMEM;
    for (size_t i = 0; i < shortest_paths->order.count && !status; i++) {
        ObjectIndex from = shortest_paths->order.items[i];
        beyond[from] =
            from == object || (from != STATE && beyond[shortest_paths->steps.items[from].from]);
        EACH_EDGE (graph, from, edge) {
            if (beyond[from])
                break;
            /* Each closure that shares an upvalue is a way to its value. */
            if (edge_kind(graph, edge) == EDGE_VALUE ||
                !edge_retains(graph, shortest_paths, edge) ||
                (edge_target(graph, edge) != object && edge_value(graph, edge) != object))
                continue;
            Candidate candidate = {
                {from, edge}, shortest_paths->costs.items[from] + shortest_paths_toll(graph, edge)};
            status = VEC_PUSH(candidates, candidate) ? status : ENOMEM;
        }
    }
    free(beyond);
    VEC_SORT(candidates, compare_candidates);
    return status;
}

static bool comes_after(const Path *a, const Path *b) {
    return a->unnamed != b->unnamed ? a->unnamed : a->length > b->length;
}

Status paths_find(const Snapshot *snapshot, ObjectIndex object, size_t limit, Paths *paths) {
    enum { LEAST_CONSIDERED = 16 };
    Candidates candidates = {0};
    Status status = find_candidates(snapshot, object, &candidates);
    for (size_t i = 0; i < candidates.count && (i < limit || i < LEAST_CONSIDERED) && !status;
         i++) {
        Path path;
        path_build(snapshot, object, candidates.items[i].step, false, &path);
        if (!VEC_EXTEND(paths, 1)) {
            status = ENOMEM;
            break;
        }
        /* Candidates are nearly in order already. */
        size_t at = paths->count - 1;
        for (; at && comes_after(&paths->items[at - 1], &path); at--)
            paths->items[at] = paths->items[at - 1];
        paths->items[at] = path;
    }
    paths->count = paths->count < limit ? paths->count : limit;
    VEC_FREE(&candidates);
    return status;
}
