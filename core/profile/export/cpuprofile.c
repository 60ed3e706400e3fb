/* Chrome DevTools' .cpuprofile. There a sample lasts until the next one, so timestamps are running
 * sums of the weights rather than wall time. Time that the timeline does not cover is laid out
 * first, node by node. Suspended time comes last, since it may be thousands of times the rest. */
#include "core/base/units.h"
#include "core/format/data.h"
#include "core/profile/export/writers.h"
#include "core/profile/query.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* Beyond this many, samples without a time of their own are joined into longer ones. */
enum { MOST_SAMPLES = 1 << 20 };

/* Firefox's profiler ignores the lengths of samples. It counts those that come at least 500
 * microseconds after the last that it counted. So wall time, in which one sample may be a long
 * wait, is also cut at even steps that are just longer than that. */
#define SHORTEST_STEP (501 * NS_PER_MICROSECOND)

typedef struct {
    NodeId first_child;
    NodeId next_sibling;
    CellId first_cell_plus_one;
    int64_t hits;
    int64_t untimed[2]; /* by metric: what the timeline does not cover */
} Links;

typedef struct {
    NodeId node;
    int64_t start;
} Sample;

/* Of the nodes that have time outside the timeline. */
typedef struct {
    int64_t nodes;
    int64_t samples;
    int64_t time;
} Budget;

typedef struct {
    const Profile *profile;
    Data data;
    VEC(Links) links;
    VEC(CellId) next_cell_plus_one;
    VEC(Sample) samples;
    int64_t end;
    int64_t step; /* 0 unless time is cut at steps */
    Budget left;
} Export;

static void link_tree(Export *export) {
    const CallTree *tree = &export->profile->tree;
    Links *links = export->links.items;
    for (NodeId id = (NodeId)tree->nodes.count - 1; id > ROOT; id--) {
        links[id].next_sibling = links[tree->nodes.items[id].parent].first_child;
        links[tree->nodes.items[id].parent].first_child = id;
    }
    for (CellId id = 0; id < tree->cells.count; id++) {
        const Cell *cell = &tree->cells.items[id];
        export->next_cell_plus_one.items[id] = links[cell->node].first_cell_plus_one;
        links[cell->node].first_cell_plus_one = id + 1;
        links[cell->node].hits += cell->values[METRIC_SAMPLES];
        links[cell->node].untimed[METRIC_SAMPLES] += cell->values[METRIC_SAMPLES];
        links[cell->node].untimed[METRIC_TIME] += cell->values[METRIC_TIME];
    }
    for (size_t i = 0; i < export->profile->timeline.count; i++) {
        const Moment *moment = &export->profile->timeline.items[i];
        int64_t *untimed = links[tree->cells.items[moment->cell].node].untimed;
        untimed[METRIC_SAMPLES]--;
        untimed[METRIC_TIME] -= moment->weight;
    }
}

static void add_sample(Export *export, NodeId node, int64_t weight) {
    int64_t start = export->end;
    export->end += weight;
    do {
        if (!VEC_PUSH(&export->samples, ((Sample){node, start})))
            sink_fail(export->data.sink, ENOMEM);
        start = export->step ? (start / export->step + 1) * export->step : export->end;
    } while (start < export->end);
}

static NodeId next_in_preorder(const Export *export, NodeId id) {
    if (export->links.items[id].first_child)
        return export->links.items[id].first_child;
    while (id != ROOT && !export->links.items[id].next_sibling)
        id = export->profile->tree.nodes.items[id].parent;
    return export->links.items[id].next_sibling;
}

/* DevTools gives the last sample the average length, so it must start that long before the end,
 * after another sample of the same node. */
static void end_samples(Export *export) {
    size_t count = export->samples.count;
    if (!count)
        return;
    NodeId node = export->samples.items[count - 1].node;
    if (count == 1 || export->samples.items[count - 2].node != node)
        add_sample(export, node, 0);
    count = export->samples.count;
    if (count < 2) /* out of memory */
        return;
    Sample *last = &export->samples.items[count - 1];
    int64_t start = export->end - export->end / (int64_t)count;
    last->start = start > last[-1].start ? start : last[-1].start;
}

static Budget budget_of(const Export *export) {
    int64_t joined = 1 + export->profile->totals[METRIC_SAMPLES] / MOST_SAMPLES;
    Budget budget = {0};
    for (size_t id = 0; id < export->links.count; id++) {
        const int64_t *untimed = export->links.items[id].untimed;
        if (untimed[METRIC_TIME] > 0) {
            budget.nodes++;
            budget.samples += export->step ? 1 : larger(untimed[METRIC_SAMPLES] / joined, 1);
            budget.time += untimed[METRIC_TIME];
        }
    }
    return budget;
}

/* Samples are shared out by time, so that a reader that counts them gets the same shares. */
static void add_untimed(Export *export, NodeId node, int64_t time) {
    Budget *left = &export->left;
    int64_t fair = llround((double)time / (double)left->time * (double)left->samples);
    int64_t count = smaller(larger(fair, 1), left->samples - left->nodes + 1);
    *left = (Budget){left->nodes - 1, left->samples - count, left->time - time};
    for (; time > 0; count--) {
        add_sample(export, node, time / count);
        time -= time / count;
    }
}

static void lay_out_untimed(Export *export, bool suspended) {
    const Profile *profile = export->profile;
    bool is_suspended = false;
    for (NodeId id = next_in_preorder(export, ROOT); id != ROOT;
         id = next_in_preorder(export, id)) {
        Node node = profile->tree.nodes.items[id];
        if (node.parent == ROOT)
            is_suspended = profile_function_is(profile, node.function, SUSPENDED_NAME);
        int64_t time = export->links.items[id].untimed[METRIC_TIME];
        if (time > 0 && is_suspended == suspended)
            add_untimed(export, id, time);
    }
}

static void lay_out_samples(Export *export) {
    const Profile *profile = export->profile;
    if (profile->facts.kind == PROFILE_WALL)
        export->step = larger(profile->totals[METRIC_TIME] / MOST_SAMPLES, SHORTEST_STEP);
    export->left = budget_of(export);
    lay_out_untimed(export, false);
    for (size_t i = 0; i < profile->timeline.count; i++) {
        const Moment *moment = &profile->timeline.items[i];
        add_sample(export, profile->tree.cells.items[moment->cell].node, moment->weight);
    }
    lay_out_untimed(export, true);
    end_samples(export);
}

/* Renames two of our entries. In V8, those with our usual names have no callers, so speedscope and
 * DevTools put them on the stack of the sample before. Ours have their true callers. */
static Span name_of(const Profile *profile, FunctionId id) {
    if (id == NO_ID)
        return span_of("(root)");
    if (profile->facts.kind != PROFILE_ALLOC && profile_function_is(profile, id, COLLECTOR_NAME))
        return span_of("(garbage collection)");
    if (profile->facts.kind != PROFILE_ALLOC && profile_function_is(profile, id, PROGRAM_NAME))
        return span_of("(host program)");
    return profile_string(profile, profile_function(profile, id).name);
}

void put_call_frame(Data *data, const Profile *profile, FunctionId id, uint32_t line) {
    Function function =
        id == NO_ID ? (Function){.kind = FUNCTION_VM} : profile_function(profile, id);
    bool is_lua = function.kind == FUNCTION_LUA;
    ShortString script = units_decimal(is_lua ? (int64_t)function.source + 1 : 0, 0);
    data_open(data, "callFrame", '{');
    data_string(data, "functionName", name_of(profile, id));
    data_string(data, "scriptId", short_string_span(&script));
    data_string(data, "url", is_lua ? profile_string(profile, function.source) : span_of(""));
    data_integer(data, "lineNumber", (int64_t)line - 1);
    data_integer(data, "columnNumber", line || function.variant ? (int64_t)function.variant : -1);
    data_close(data, '}');
}

static void put_line_ticks(Export *export, NodeId id) {
    const Profile *profile = export->profile;
    Data *data = &export->data;
    if (id == ROOT ||
        profile_function(profile, profile->tree.nodes.items[id].function).kind != FUNCTION_LUA)
        return;
    data_open(data, "positionTicks", '[');
    for (CellId next = export->links.items[id].first_cell_plus_one; next;
         next = export->next_cell_plus_one.items[next - 1]) {
        const Cell *cell = &profile->tree.cells.items[next - 1];
        if (!cell->line)
            continue;
        data_open(data, NULL, '{');
        data_integer(data, "line", cell->line);
        data_integer(data, "ticks", cell->values[METRIC_SAMPLES]);
        data_close(data, '}');
    }
    data_close(data, ']');
}

static void put_node(Export *export, NodeId id) {
    Data *data = &export->data;
    const Links *links = export->links.items;
    data_open(data, NULL, '{');
    data_integer(data, "id", id + 1);
    FunctionId function = export->profile->tree.nodes.items[id].function;
    put_call_frame(data, export->profile, function,
                   id == ROOT ? 0 : profile_function(export->profile, function).line);
    data_integer(data, "hitCount", links[id].hits);
    data_open(data, "children", '[');
    for (NodeId child = links[id].first_child; child; child = links[child].next_sibling)
        data_integer(data, NULL, child + 1);
    data_close(data, ']');
    put_line_ticks(export, id);
    data_close(data, '}');
}

static void put_document(Export *export) {
    /* DevTools takes a start of zero to mean that there is none. */
    enum { START = 1 };
    Data *data = &export->data;
    data_open(data, NULL, '{');
    data_open(data, "nodes", '[');
    for (NodeId id = ROOT; id < export->links.count; id++)
        put_node(export, id);
    data_close(data, ']');
    data_integer(data, "startTime", START);
    data_integer(data, "endTime", START + export->end / NS_PER_MICROSECOND);
    data_open(data, "samples", '[');
    for (size_t i = 0; i < export->samples.count; i++)
        data_integer(data, NULL, export->samples.items[i].node + 1);
    data_close(data, ']');
    data_open(data, "timeDeltas", '[');
    int64_t previous = 0;
    for (size_t i = 0; i < export->samples.count; i++) {
        int64_t stamp = export->samples.items[i].start / NS_PER_MICROSECOND;
        data_integer(data, NULL, stamp - previous);
        previous = stamp;
    }
    data_close(data, ']');
    data_close(data, '}');
    sink_char(data->sink, '\n');
}

void write_cpuprofile(const Report *report, Sink *sink) {
    const CallTree *tree = &report->profile->tree;
    Export export = {.profile = report->profile, .data.sink = sink};
    if (VEC_EXTEND(&export.links, tree->nodes.count) &&
        VEC_EXTEND(&export.next_cell_plus_one, tree->cells.count)) {
        link_tree(&export);
        lay_out_samples(&export);
        put_document(&export);
    } else {
        sink_fail(sink, ENOMEM);
    }
    VEC_FREE(&export.links);
    VEC_FREE(&export.next_cell_plus_one);
    VEC_FREE(&export.samples);
}
