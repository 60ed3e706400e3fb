#include "lheap/leaks/examples.h"

static bool is_made_at_origin(const Graph *graph, const Leak *leak, ObjectIndex object) {
    Site site = object_site(graph, object);
    return leak->origin_count && site.function == leak->origins[0].own.site.function &&
           site.line == leak->origins[0].own.site.line;
}

static bool has_row_class(const Snapshot *snapshot, const Leak *leak, ObjectIndex object) {
    return span_equal(class_name(&snapshot->classes, object), leak->class_name);
}

/* The end of a list may lack a key, and so the row's class. Old and new objects share a path; the
 * line that made one tells them apart, as do tracked ids. */
static bool is_better(const Snapshot *snapshot, const Leak *leak, ObjectIndex a, ObjectIndex b) {
    const Graph *graph = &snapshot->graph;
    if (has_row_class(snapshot, leak, a) != has_row_class(snapshot, leak, b))
        return has_row_class(snapshot, leak, a);
    if (is_made_at_origin(graph, leak, a) != is_made_at_origin(graph, leak, b))
        return is_made_at_origin(graph, leak, a);
    return graph->serials.count && object_serial(graph, a) > object_serial(graph, b);
}

/* If nothing tells old objects from new ones, the example is the last at its path, which is right
 * for an array that is appended to. */
void examples_find(Verdict *verdict) {
    const Census *census = &verdict->books.last;
    const Graph *graph = &census->snapshot->graph;
    bool may_improve = false;
    for (size_t at = 0; at < verdict->rows.count; at++) {
        Leak *leak = &verdict->rows.items[at];
        ObjectIndex last = books_example(&verdict->books, leak->described);
        leak->example = last == NO_ID ? STATE : last;
        may_improve |= graph->allocations || graph->serials.count ||
                       !has_row_class(census->snapshot, leak, leak->example);
    }
    for (ObjectIndex object = 0; may_improve && object < graph->objects.count; object++) {
        PathId node = census->node_of.items[object];
        uint32_t row = node == NO_ID ? NO_ID : verdict->row_of.items[node];
        Leak *leak = row == NO_ID ? NULL : &verdict->rows.items[row];
        if (leak && leak->described == node && object_type(graph, object) != TYPE_UPVALUE &&
            is_better(census->snapshot, leak, object, leak->example))
            leak->example = object;
    }
}
