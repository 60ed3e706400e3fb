/* The functions and the call tree of an HTML page. What does not fit is folded into its caller;
 * the amounts of what does fit stay exact. */
#include "core/profile/export/html.h"

#include <errno.h>

typedef struct {
    int64_t self[MAX_METRICS];
    int64_t total[MAX_METRICS];
} Amounts;

typedef struct {
    VEC(Amounts) amounts; /* by id */
    Weights ranking;      /* by id until it is ranked */
} Measures;

static bool measures_init(Measures *measures, size_t count) {
    if (!VEC_EXTEND(&measures->amounts, count) || !VEC_EXTEND(&measures->ranking, count))
        return false;
    for (uint32_t id = 0; id < count; id++)
        measures->ranking.items[id].id = id;
    return true;
}

static void measures_free(Measures *measures) {
    VEC_FREE(&measures->amounts);
    VEC_FREE(&measures->ranking);
}

/* Gives extra weight to nodes that take much of a slow host frame, so that they get on the page
 * even if they are a tiny part of the whole profile. */
static void weigh_host_frames(const Profile *profile, Weighed *nodes) {
    const double host_frame_weight = 0.01;
    for (size_t i = 0; i < profile->host_frames.count; i++) {
        const HostFrame *frame = &profile->host_frames.items[i];
        for (size_t at = 0; at < frame->share_count && frame->totals[0] > 0; at++) {
            const Share *share = &profile->shares.items[frame->first_share + at];
            nodes[profile->tree.cells.items[share->cell].node].weight +=
                host_frame_weight * (double)llabs(share->values[0]) / (double)frame->totals[0];
        }
    }
}

static void measure_nodes(const ProfilePage *writer, Measures *nodes) {
    const Profile *profile = writer->profile;
    const CallTree *tree = &profile->tree;
    Amounts *amounts = nodes->amounts.items;
    Weighed *weights = nodes->ranking.items;
    for (size_t i = 0; i < tree->cells.count; i++) {
        const Cell *cell = &tree->cells.items[i];
        weights[cell->node].weight +=
            html_weigh(writer, cell->values, writer->suspended_nodes[cell->node]);
        for (size_t metric = 0; metric < MAX_METRICS; metric++) {
            amounts[cell->node].self[metric] += cell->values[metric];
            amounts[cell->node].total[metric] += cell->values[metric];
        }
    }
    weigh_host_frames(profile, weights);
    for (size_t node = tree->nodes.count - 1; node > ROOT; node--) {
        NodeId parent = tree->nodes.items[node].parent;
        weights[parent].weight += weights[node].weight;
        for (size_t metric = 0; metric < MAX_METRICS; metric++)
            amounts[parent].total[metric] += amounts[node].total[metric];
    }
}

static Status measure_functions(const ProfilePage *writer, const Measures *nodes,
                                Measures *functions) {
    const CallTree *tree = &writer->profile->tree;
    Status status = STATUS_OK;
    for (NodeId node = 1; node < tree->nodes.count; node++)
        functions->ranking.items[tree->nodes.items[node].function].weight +=
            nodes->ranking.items[node].weight;
    for (size_t metric = 0; metric < writer->metrics && !status; metric++) {
        Rows rows = {0};
        status = query_functions(writer->profile, metric, &rows);
        for (size_t i = 0; i < rows.count && !status; i++) {
            Amounts *amounts = &functions->amounts.items[rows.items[i].function];
            amounts->self[metric] = rows.items[i].self;
            amounts->total[metric] = rows.items[i].total;
        }
        VEC_FREE(&rows);
    }
    return status;
}

static void put_amounts(const ProfilePage *writer, const Amounts *amounts) {
    page_numbers(writer->page, amounts->self, writer->metrics);
    page_numbers(writer->page, amounts->total, writer->metrics);
}

void html_put_common(const ProfilePage *writer, Map *numbers, StringId string) {
    HtmlPage *page = writer->page;
    uint32_t number = map_get(numbers, string);
    if (number != NO_ID) {
        data_integer(&page->data, NULL, number);
        return;
    }
    page_text(page, NULL, string == NO_ID ? span_of("") : profile_string(writer->profile, string));
    page_fail(page, map_put(numbers, string, (uint32_t)numbers->count) ? STATUS_OK : ENOMEM);
}

static void put_functions(ProfilePage *writer, const Measures *functions) {
    HtmlPage *page = writer->page;
    Map numbers = {0};
    size_t omitted = 0;
    size_t end = page_open_list(page, "functions", html_take_room(writer, ROOM_FOR_FUNCTIONS));
    for (size_t i = 0; i < functions->ranking.count; i++) {
        Weighed ranked = functions->ranking.items[i];
        bool shown = ranked.weight > 0 && page_room(page, end);
        writer->function_rows.items[ranked.id] = shown ? (uint32_t)i : NO_ID;
        omitted += !shown && ranked.weight > 0;
        if (!shown)
            continue;
        Function function = profile_function(writer->profile, ranked.id);
        data_open(&page->data, NULL, '[');
        page_text(page, NULL, profile_string(writer->profile, function.name));
        html_put_common(writer, &numbers, function.source);
        html_put_common(writer, &numbers, function.owner);
        data_text(&page->data, NULL, FUNCTION_KIND_NAMES[function.kind]);
        data_integer(&page->data, NULL, function.line);
        put_amounts(writer, &functions->amounts.items[ranked.id]);
        data_close(&page->data, ']');
        page_fail(page, VEC_PUSH(&writer->functions, ranked.id) ? STATUS_OK : ENOMEM);
    }
    page_close_list(page, omitted);
    map_free(&numbers);
}

static void put_nodes(ProfilePage *writer, const Measures *nodes) {
    HtmlPage *page = writer->page;
    uint32_t *rows = writer->node_rows.items;
    uint32_t count = 1;
    size_t omitted = 0;
    size_t end = page_open_list(page, "nodes", html_take_room(writer, ROOM_FOR_NODES));
    page_numbers(page, (int64_t[]){-1, -1}, 2);
    put_amounts(writer, &nodes->amounts.items[ROOT]);
    for (size_t i = 1; i < nodes->ranking.count; i++) {
        Weighed ranked = nodes->ranking.items[i];
        Node node = writer->profile->tree.nodes.items[ranked.id];
        uint32_t function = writer->function_rows.items[node.function];
        bool shown = ranked.weight > 0 && function != NO_ID && !writer->folded.items[node.parent] &&
                     page_room(page, end);
        writer->folded.items[ranked.id] = !shown;
        rows[ranked.id] = shown ? count++ : rows[node.parent];
        omitted += !shown && ranked.weight > 0;
        if (!shown)
            continue;
        page_numbers(page, (int64_t[]){rows[node.parent], function}, 2);
        put_amounts(writer, &nodes->amounts.items[ranked.id]);
    }
    page_close_list(page, omitted);
}

void html_put_tree(ProfilePage *writer) {
    size_t node_count = writer->profile->tree.nodes.count;
    size_t function_count = pool_count(&writer->profile->functions);
    Measures nodes = {0};
    Measures functions = {0};
    Status status = ENOMEM;
    if (measures_init(&nodes, node_count) && measures_init(&functions, function_count) &&
        VEC_EXTEND(&writer->node_rows, node_count) && VEC_EXTEND(&writer->folded, node_count) &&
        VEC_EXTEND(&writer->function_rows, function_count)) {
        measure_nodes(writer, &nodes);
        status = measure_functions(writer, &nodes, &functions);
    }
    page_fail(writer->page, status);
    if (!status) {
        page_rank(&functions.ranking);
        page_rank(&nodes.ranking);
        put_functions(writer, &functions);
        put_nodes(writer, &nodes);
    }
    measures_free(&nodes);
    measures_free(&functions);
}
