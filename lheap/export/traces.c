#include "lheap/export/traces.h"

#include "core/format/data.h"

static void put_function(Data *data, size_t id, uint32_t name, uint32_t source, uint32_t line) {
    const int64_t fields[] = {(int64_t)id, name, source, source, line, line != 0};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        data_integer(data, NULL, fields[i]);
}

/* DevTools reads sizes and counts as 32-bit numbers. */
static void put_amount(Data *data, const SiteTree *sites, NodeId node, size_t metric) {
    int64_t amount = sites_amount(sites, node, metric);
    data_integer(data, NULL, amount < UINT32_MAX ? amount : UINT32_MAX);
}

void traces_write(const Profile *profile, const SiteTree *sites, StringIndexer index, void *context,
                  Sink *sink) {
    Data data = {.sink = sink, .after_value = true};
    data_open(&data, "trace_function_infos", '[');
    if (sites->outline.count)
        put_function(&data, 0, index(context, span_of("(root)")), index(context, span_of("")), 0);
    for (size_t i = 0; i < sites->sites.count; i++) {
        Function function = profile_function(profile, sites->sites.items[i].function);
        uint32_t name = index(context, profile_string(profile, function.name));
        put_function(&data, i + 1, name, index(context, profile_string(profile, function.source)),
                     sites->sites.items[i].line);
    }
    data_close(&data, ']');
    data_open(&data, "trace_tree", '[');
    for (size_t i = 0; i < sites->outline.count; i++) {
        const Branch *branch = &sites->outline.items[i];
        data_integer(&data, NULL, branch->node + 1);
        data_integer(&data, NULL, (FunctionId)(branch->function + 1));
        put_amount(&data, sites, branch->node, METRIC_COUNT);
        put_amount(&data, sites, branch->node, METRIC_BYTES);
        data_open(&data, NULL, '[');
        for (size_t closed = outline_closed_after(&sites->outline, i); closed; closed--)
            data_close(&data, ']');
    }
    data_close(&data, ']');
}
