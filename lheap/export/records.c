/* Records about the heap as a whole. */
#include "lheap/export/records.h"

#include "lheap/analysis/clusters.h"
#include "lheap/analysis/ownership.h"
#include "lheap/export/circumstances.h"

void heap_put_text(Data *data, const char *key, Status status, Bytes *text) {
    sink_fail(data->sink, status);
    data_string(data, key, bytes_span(text));
    text->count = 0;
}

static void put_by_part(Data *data, const char *key, const int64_t *sizes) {
    data_open(data, key, '{');
    for (Part part = 0; part < PART_COUNT; part++) {
        if (sizes[part])
            data_integer(data, PART_NAMES[part], sizes[part]);
    }
    data_close(data, '}');
}

void heap_put_parts(Data *data, const Parts *parts) {
    put_by_part(data, "parts", parts->sizes);
    put_by_part(data, "unused", parts->unused);
}

void heap_open_site(Data *data, const char *key, const Graph *graph, Site site) {
    Function function = profile_function(graph->allocations, site.function);
    data_open(data, key, '{');
    data_string(data, "name", profile_string(graph->allocations, function.name));
    data_string(data, "source", profile_string(graph->allocations, function.source));
    data_integer(data, "line", site.line);
}

void heap_put_site(Data *data, const Graph *graph, Site site) {
    if (site.function == NO_ID)
        return;
    heap_open_site(data, "site", graph, site);
    data_close(data, '}');
}

void heap_put_amounts(Data *data, int64_t count, int64_t bytes, int64_t external) {
    data_integer(data, "count", count);
    data_integer(data, "bytes", bytes);
    data_integer(data, "external", external);
}

void heap_record_info(const void *report, Data *data, const char *key) {
    const Graph *graph = &((const HeapReport *)report)->snapshot->graph;
    data_open(data, key, '{');
    data_string(data, "title", pool_get(&graph->captions, graph->title));
    data_integer(data, "objects", (int64_t)graph_count_objects(graph));
    data_integer(data, "edges", (int64_t)graph->edges.count);
    data_integer(data, "bytes", (int64_t)graph->bytes);
    data_integer(data, "gc_bytes", (int64_t)graph->gc_bytes);
    data_integer(data, "external_bytes", graph->external_bytes);
    circumstances_put_data(graph, data);
    warnings_put_data(&graph->warnings, data);
    data_close(data, '}');
}

void heap_record_types(const void *subject, Data *data, const char *key) {
    const HeapReport *report = subject;
    TypeRow rows[TYPE_COUNT];
    size_t count = parts_by_type(&report->snapshot->graph, rows);
    data_open(data, key, '[');
    for (size_t i = 0; i < count && i < report->limit; i++) {
        data_open(data, NULL, '{');
        data_text(data, "name", TYPE_NAMES[rows[i].type]);
        heap_put_amounts(data, rows[i].parts.count, rows[i].parts.bytes, rows[i].external);
        heap_put_parts(data, &rows[i].parts);
        data_close(data, '}');
    }
    data_close(data, ']');
}

static void put_group(Data *data, const GroupTotal *total) {
    data_integer(data, "count", total->count);
    data_integer(data, "bytes", total->bytes);
    data_integer(data, "retained", total->retained);
    data_integer(data, "external", total->external);
}

void heap_record_classes(const void *subject, Data *data, const char *key) {
    const HeapReport *report = subject;
    GroupTotals totals = {0};
    sink_fail(data->sink, snapshot_total_classes(report->snapshot, &totals));
    data_open(data, key, '[');
    for (size_t i = 0; i < totals.count && i < report->limit; i++) {
        data_open(data, NULL, '{');
        data_string(data, "name",
                    pool_get(&report->snapshot->classes.names, totals.items[i].group));
        put_group(data, &totals.items[i]);
        data_close(data, '}');
    }
    data_close(data, ']');
    VEC_FREE(&totals);
}

void heap_record_owners(const void *subject, Data *data, const char *key) {
    const HeapReport *report = subject;
    GroupTotals totals = {0};
    sink_fail(data->sink, ownership_total(report->snapshot, &totals));
    data_open(data, key, '[');
    for (size_t i = 0; i < totals.count && i < report->limit; i++) {
        const GroupTotal *total = &totals.items[i];
        data_open(data, NULL, '{');
        data_string(data, "name", ownership_name(&report->snapshot->graph, total->group));
        heap_put_amounts(data, total->count, total->bytes, total->external);
        data_close(data, '}');
    }
    data_close(data, ']');
    VEC_FREE(&totals);
}

static void put_retainers(const HeapReport *report, const Clusters *clusters, uint32_t cluster,
                          Data *data, Bytes *text) {
    const uint32_t *first = &clusters->first_retentions.items[cluster];
    data_open(data, "retainers", '[');
    for (uint32_t at = first[0]; at < first[1] && at - first[0] < report->limit; at++) {
        const Retention *retention = &clusters->retentions.items[at];
        ShortString field = retention_field(report->snapshot, retention);
        data_open(data, NULL, '{');
        heap_put_text(data, "name", retention_holder(report->snapshot, clusters, retention, text),
                      text);
        data_string(data, "field", short_string_span(&field));
        data_integer(data, "references", retention->references);
        data_close(data, '}');
    }
    data_close(data, ']');
}

void heap_record_clusters(const void *subject, Data *data, const char *key) {
    const HeapReport *report = subject;
    Clusters clusters = {0};
    Bytes text = {0};
    if (heap_prepare(report, NEED_ALL, data->sink))
        sink_fail(data->sink, clusters_compute(report->snapshot, &clusters));
    data_open(data, key, '[');
    for (size_t i = 0; i < clusters.totals.count && i < report->limit && !data->sink->status; i++) {
        const GroupTotal *total = &clusters.totals.items[i];
        data_open(data, NULL, '{');
        heap_put_text(data, "name", cluster_name(report->snapshot, &clusters, total->group, &text),
                      &text);
        heap_put_id(data, "id", &report->snapshot->graph, clusters.examples.items[total->group]);
        put_group(data, total);
        put_retainers(report, &clusters, total->group, data, &text);
        data_close(data, '}');
    }
    data_close(data, ']');
    VEC_FREE(&text);
    clusters_free(&clusters);
}

void heap_write_json(const HeapReport *report, Sink *sink) {
    enum { DEFAULT_ROWS = 1000 };
    HeapReport limited = *report;
    limited.limit = report->limit ? report->limit : DEFAULT_ROWS;
    Data data = {.sink = sink};
    data_open(&data, NULL, '{');
    heap_record_info(&limited, &data, "info");
    if (report->base) {
        heap_put_growth(&limited, &data);
    } else if (report->view == HEAP_TREE) {
        heap_record_tree(&limited, &data, "tree");
    } else if (report->view == HEAP_FIND) {
        heap_record_found(&limited, &data, "objects");
    } else if (report->view == HEAP_OBJECT) {
        heap_record_object(&limited, &data, "object");
        heap_record_paths(
            &(HeapReport){report->snapshot, .limit = DEFAULT_PATHS, .object = report->object},
            &data, "paths");
    } else {
        heap_record_types(&limited, &data, "types");
        heap_record_classes(&limited, &data, "classes");
        heap_record_clusters(&limited, &data, "clusters");
        heap_record_owners(&limited, &data, "owners");
        heap_record_objects(&limited, &data, "objects");
    }
    data_close(&data, '}');
    sink_char(sink, '\n');
}
