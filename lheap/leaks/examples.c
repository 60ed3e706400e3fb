#include "lheap/leaks/examples.h"

static bool is_made_at_origin(const Graph *graph, const Leak *leak, ObjectIndex object) {
    Site site = object_site(graph, object);
    return leak->origin_count && site.function == leak->origins[0].own.site.function &&
           site.line == leak->origins[0].own.site.line;
}

/* Old and new objects share a path. The line that made one tells them apart, as do tracked ids. */
static bool is_likelier_new(const Graph *graph, const Leak *leak, ObjectIndex a, ObjectIndex b) {
    bool is_from_origin = is_made_at_origin(graph, leak, a);
    if (is_from_origin != is_made_at_origin(graph, leak, b))
        return is_from_origin;
    return graph->serials.count && object_serial(graph, a) > object_serial(graph, b);
}

/* Without evidence it is the last at its path, as in an array that is appended to. */
void examples_find(Verdict *verdict) {
    const Census *census = &verdict->books.last;
    const Graph *graph = &census->snapshot->graph;
    for (Leak *leak = verdict->rows.items; leak < verdict->rows.items + verdict->rows.count;
         leak++) {
        ObjectIndex last = books_example(&verdict->books, leak->described);
        leak->example = last == NO_ID ? STATE : last;
    }
    bool has_evidence = verdict->rows.count && (graph->allocations || graph->serials.count);
    for (ObjectIndex object = 0; has_evidence && object < graph->objects.count; object++) {
        PathId node = census->node_of.items[object];
        uint32_t row = node == NO_ID ? NO_ID : verdict->row_of.items[node];
        Leak *leak = row == NO_ID ? NULL : &verdict->rows.items[row];
        if (leak && leak->described == node && object_type(graph, object) != TYPE_UPVALUE &&
            is_likelier_new(graph, leak, object, leak->example))
            leak->example = object;
    }
}
