#include "lheap/export/circumstances.h"

#include "core/base/units.h"

void circumstances_put_text(const Graph *graph, Sink *sink) {
    int64_t before = (int64_t)graph->bytes_before;
    int64_t freed = before - (int64_t)graph->gc_bytes;
    int64_t other = (int64_t)graph->rss - before;
    if (graph->rss) {
        sink_text(sink, graph->process ? "The process" : "The processes");
        sink_between(sink, " had ", units_bytes((int64_t)graph->rss), " resident");
        sink_text(sink, graph->at_exit ? " at exit" : "");
        if (before && other > 0)
            sink_between(sink, "; ", units_bytes(other),
                         " of it is code, native memory or free space");
        sink_text(sink, ".\n");
    }
    if (before && freed > 0) {
        sink_between(sink, "Lua held ", units_bytes(before), " before the snapshot's collection");
        sink_between(sink, ", which freed ", units_bytes(freed), ".\n");
    }
}

void circumstances_put_data(const Graph *graph, Data *data) {
    if (graph->bytes_before) {
        data_integer(data, "bytes_before", (int64_t)graph->bytes_before);
        data_boolean(data, "at_exit", graph->at_exit);
    }
    if (graph->rss)
        data_integer(data, "rss", (int64_t)graph->rss);
}

void circumstances_put_section(const void *document, Sink *sink) {
    const Graph *graph = document;
    CONTAINER_PUT(sink, graph->bytes_before, graph->rss, graph->process, graph->collected,
                  graph->at_exit);
}

void circumstances_get_section(Reader *reader, void *result) {
    Graph *graph = result;
    graph->bytes_before = reader_uint(reader, MAX_HEAP_BYTES);
    graph->rss = reader_uint(reader, MAX_HEAP_BYTES);
    graph->process = reader_id(reader, (uint64_t)UINT32_MAX + 1);
    graph->collected = reader_id(reader, 2);
    graph->at_exit = reader_id(reader, 2);
}
