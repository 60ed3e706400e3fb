/* The clusters of a snapshot's page. Each comes after those on its way to the roots, so that way is
 * whole wherever the room ends. The viewer ranks them. */
#include "lheap/analysis/clusters.h"
#include "lheap/export/html_objects.h"

#include <errno.h>

enum { MOST_RETAINERS = 12, ROOM_FOR_CLUSTERS = 2 * ROOM_FOR_A_TABLE };

/* Of a longer chain of clusters, only the inner end is written. The viewer links its last one
 * straight to the roots. */
enum { LONGEST_WAY = 200 };

typedef struct {
    const GroupTotal *total; /* NULL if it has only the stubs of a filtered snapshot */
    bool is_written;
} ClusterRow;

typedef struct {
    HeapPage *writer;
    Clusters clusters;
    VEC(ClusterRow) rows; /* by cluster */
    size_t shown;         /* of those that have a total */
    size_t end;
} Lister;

static void put_retainer(Lister *lister, const Retention *retention, bool leads) {
    HeapPage *writer = lister->writer;
    Data *data = &writer->page->data;
    ShortString field = retention_field(writer->snapshot, retention);
    data_open(data, NULL, '{');
    heap_html_put_built(
        writer, "name",
        retention_holder(writer->snapshot, &lister->clusters, retention, &writer->text));
    page_text(writer->page, "field", short_string_span(&field));
    data_integer(data, "references", retention->references);
    data_integer(data, "cluster", retention->holder);
    data_integer(data, "object", heap_html_mention(writer, retention->example.from));
    if (leads)
        data_boolean(data, "leads", true);
    data_close(data, '}');
}

static void put_retainers(Lister *lister, uint32_t cluster) {
    const Clusters *clusters = &lister->clusters;
    const Retention *lead = &clusters->leads.items[cluster];
    const uint32_t *first = &clusters->first_retentions.items[cluster];
    size_t left_out = 0;
    page_open_list(lister->writer->page, "retainers", 0);
    if (lead->holder != NO_ID)
        put_retainer(lister, lead, true);
    for (uint32_t at = first[0]; at < first[1]; at++) {
        const Retention *retention = &clusters->retentions.items[at];
        if (retention->holder == lead->holder && retention->example.edge == lead->example.edge)
            continue;
        if (at - first[0] < MOST_RETAINERS)
            put_retainer(lister, retention, false);
        else
            left_out++;
    }
    page_close_list(lister->writer->page, left_out);
}

static void put_cluster(Lister *lister, uint32_t cluster) {
    HeapPage *writer = lister->writer;
    const Clusters *clusters = &lister->clusters;
    Data *data = &writer->page->data;
    ClusterRow *row = &lister->rows.items[cluster];
    GroupTotal total = row->total ? *row->total : (GroupTotal){0};
    ObjectIndex example = clusters->examples.items[cluster];
    row->is_written = true;
    lister->shown += row->total != NULL;
    data_open(data, NULL, '{');
    data_integer(data, "id", cluster);
    heap_html_put_built(writer, "name",
                        cluster_name(writer->snapshot, clusters, cluster, &writer->text));
    heap_html_put_total(data, &total);
    heap_html_put_origin(writer, example, total.count > 1, clusters->sites.items[cluster]);
    data_integer(data, "object", heap_html_admit(writer, example));
    put_retainers(lister, cluster);
    data_close(data, '}');
}

static void put_with_way(Lister *lister, uint32_t cluster) {
    uint32_t way[LONGEST_WAY];
    size_t length = 0;
    for (; cluster != NO_ID && !lister->rows.items[cluster].is_written && length < LONGEST_WAY;
         cluster = lister->clusters.leads.items[cluster].holder)
        way[length++] = cluster;
    while (length && heap_html_is_before(lister->writer, lister->end))
        put_cluster(lister, way[--length]);
}

void heap_html_put_clusters(HeapPage *writer) {
    Lister lister = {writer};
    const GroupTotals *totals = &lister.clusters.totals;
    bool ready = page_fail(writer->page, clusters_compute(writer->snapshot, &lister.clusters)) &&
                 VEC_EXTEND(&lister.rows, lister.clusters.examples.count);
    lister.end = heap_html_open_list(writer, "clusters", ROOM_FOR_CLUSTERS);
    if (page_fail(writer->page, ready ? STATUS_OK : ENOMEM)) {
        for (size_t i = 0; i < totals->count; i++)
            lister.rows.items[totals->items[i].group].total = &totals->items[i];
        put_cluster(&lister, ROOT_CLUSTER);
    }
    for (size_t i = 0; has_room(writer, lister.end, i, totals->count); i++)
        put_with_way(&lister, totals->items[i].group);
    page_close_list(writer->page, totals->count - lister.shown);
    clusters_free(&lister.clusters);
    VEC_FREE(&lister.rows);
}
