/* Chrome DevTools' .heapprofile. */
#include "core/profile/export/writers.h"
#include "core/profile/sites.h"

static void put_nodes(const Profile *profile, const SiteTree *sites, size_t metric, Data *data) {
    const Branch *branches = sites->outline.items;
    for (size_t i = 0; i < sites->outline.count; i++) {
        Site site = i ? sites->sites.items[branches[i].function] : (Site){NO_ID, 0};
        data_open(data, i ? NULL : "head", '{');
        put_call_frame(data, profile, site.function, site.line);
        data_integer(data, "selfSize", sites_amount(sites, branches[i].node, metric));
        data_integer(data, "id", (int64_t)i + 1);
        data_open(data, "children", '[');
        for (size_t closed = outline_closed_after(&sites->outline, i); closed; closed--) {
            data_close(data, ']');
            data_close(data, '}');
        }
    }
}

static void put_samples(const SiteTree *sites, size_t metric, Data *data) {
    data_open(data, "samples", '[');
    for (size_t i = 1; i < sites->outline.count; i++) {
        int64_t size = sites_amount(sites, sites->outline.items[i].node, metric);
        if (!size)
            continue;
        data_open(data, NULL, '{');
        data_integer(data, "size", size);
        data_integer(data, "nodeId", (int64_t)i + 1);
        data_integer(data, "ordinal", (int64_t)i);
        data_close(data, '}');
    }
    data_close(data, ']');
}

void write_heapprofile(const Report *report, Sink *sink) {
    size_t metric = report->metric < METRIC_LIVE_BYTES ? METRIC_BYTES : METRIC_LIVE_BYTES;
    metric = report->metric == METRIC_PEAK_BYTES ? METRIC_PEAK_BYTES : metric;
    SiteTree sites = {0};
    Data data = {.sink = sink};
    sink_fail(sink, sites_build(report->profile, &sites));
    if (!sink->status && metric == METRIC_PEAK_BYTES) {
        sites.outline.count = 0;
        sink_fail(sink, query_outline_of_tree(&sites.tree, metric, &sites.outline));
    }
    if (!sink->status) {
        data_open(&data, NULL, '{');
        put_nodes(report->profile, &sites, metric, &data);
        put_samples(&sites, metric, &data);
        data_close(&data, '}');
        sink_char(sink, '\n');
    }
    sites_free(&sites);
}
