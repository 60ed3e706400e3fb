/* Writes a snapshot as the content of a .lprof file. docs/formats.md has the grammar. */
#include "lheap/export/lprof_file.h"

#include "core/profile/coarse.h"
#include "core/profile/export/lprof_parts.h"
#include "core/profile/export/writers.h"
#include "lheap/export/circumstances.h"
#include "lheap/export/report.h"

static uint32_t optional(ObjectIndex object) {
    return object + 1;
}

static void put_detail(const Graph *graph, ObjectIndex index, Sink *sink) {
    const Object *object = &graph->objects.items[index];
    if (object->type == TYPE_STRING) {
        sink_varint(sink, object->text.size);
        sink_span(sink, object_text(graph, index));
    } else if (object->type == TYPE_TABLE) {
        CONTAINER_PUT(sink, object->hash_order, object->unused_slots[0], object->unused_slots[1]);
    } else if (type_has_extra(object_type(graph, index))) {
        const Extra *extra = object_extra(graph, index);
        container_put_all(sink, extra->storage.sizes, COUNT_OF(extra->storage.sizes));
        container_put_all(sink, extra->storage.unused, COUNT_OF(extra->storage.unused));
        CONTAINER_PUT(sink, extra->name, extra->source, extra->owner, extra->line);
    } else {
        sink_varint(sink, object->payload);
    }
}

static void put_object(const Graph *graph, ObjectIndex object, Sink *sink) {
    CONTAINER_PUT(sink, object_type(graph, object), graph->objects.items[object].bytes);
    put_detail(graph, object, sink);
    sink_varint(sink, object_edge_count(graph, object));
    EACH_EDGE (graph, object, edge) {
        Naming naming = EDGE_NAMINGS[edge_kind(graph, edge)];
        sink_char(sink, (char)graph->edge_kinds.items[edge]);
        container_put_int(sink, (int64_t)edge_target(graph, edge) - object);
        if (naming != NAMED_BY_NOTHING)
            sink_varint(sink, names_an_object(naming) ? optional(edge_name(graph, edge))
                                                      : edge_name(graph, edge));
    }
}

static void put_names(const GivenNames *names, Sink *sink) {
    CONTAINER_PUT(sink, names->count);
    for (size_t i = 0; i < names->count; i++)
        CONTAINER_PUT(sink, names->items[i].object, names->items[i].name);
}

static void put_externals(const Graph *graph, Sink *sink) {
    CONTAINER_PUT(sink, graph->externals.count);
    for (size_t i = 0; i < graph->externals.count; i++) {
        const External *external = &graph->externals.items[i];
        CONTAINER_PUT(sink, external->object - (i ? external[-1].object + 1 : 0),
                      (uint64_t)external->bytes);
    }
}

static void put_sites(const Graph *graph, Sink *sink) {
    CONTAINER_PUT(sink, graph->allocations != NULL);
    if (graph->allocations)
        profile_put_body(graph->allocations, &graph->sites, sink);
}

static void put_callers(const void *document, Sink *sink) {
    const Graph *graph = document;
    profile_put_callers_of(graph->allocations, &graph->sites, sink);
}

static void put_graph(const void *document, Sink *sink) {
    const Graph *graph = document;
    container_put_pool(sink, &graph->captions);
    CONTAINER_PUT(sink, graph->title, graph->gc_bytes);
    for (ObjectType type = 0; type < TYPE_COUNT; type++)
        CONTAINER_PUT(sink, graph->sizes.headers[type]);
    CONTAINER_PUT(sink, graph->sizes.array_slot, graph->sizes.hash_slot, graph->objects.count,
                  graph->literals.count);
    for (size_t i = 0; i < graph->literals.count; i++)
        CONTAINER_PUT(sink, (uint32_t)graph->literals.items[i], graph->literals.items[i] >> 32);
    CONTAINER_PUT(sink, graph->stack_slots.count);
    for (size_t i = 0; i < graph->stack_slots.count; i++) {
        const StackSlot *slot = &graph->stack_slots.items[i];
        CONTAINER_PUT(sink, optional(slot->variable), optional(slot->proto), slot->passing);
    }
    put_names(&graph->given_names, sink);
    put_names(&graph->environments, sink);
    put_externals(graph, sink);
    for (ObjectIndex object = 0; object < graph->objects.count && !sink->status; object++)
        put_object(graph, object, sink);
    CONTAINER_PUT(sink, graph->first_serial, graph->serials.count);
    container_put_all(sink, graph->serials.items, graph->serials.count);
    put_sites(graph, sink);
}

static bool size_misleads(const Graph *graph, ObjectIndex index) {
    const Object *object = &graph->objects.items[index];
    return object->type == TYPE_STRING && object->text_is_cut != size_says_cut(graph, object);
}

static void put_addendum(const void *document, Sink *sink) {
    const Graph *graph = document;
    size_t count = 0;
    for (ObjectIndex object = 0; object < graph->objects.count; object++)
        count += size_misleads(graph, object);
    CONTAINER_PUT(sink, graph->sizes.array_extra, graph->sizes.hash_extra,
                  graph->sizes.hash_extra_from, count);
    for (ObjectIndex object = 0, next = 0; count && object < graph->objects.count; object++) {
        if (size_misleads(graph, object)) {
            sink_varint(sink, object - next);
            next = object + 1;
        }
    }
}

void heap_write_lprof_file(const HeapReport *report, Sink *sink) {
    const Graph *graph = &report->snapshot->graph;
    bool has_callers = graph->allocations && profile_has_callers(graph->allocations);
    const Section sections[] = {
        {SECTION_BODY, put_graph, graph},
        {SECTION_ADDENDUM, put_addendum, graph},
        {SECTION_CIRCUMSTANCES, circumstances_put_section, graph},
        {SECTION_CALLERS, has_callers ? put_callers : NULL, graph},
    };
    container_write_sections(CONTENT_SNAPSHOT, sections, COUNT_OF(sections), &graph->warnings,
                             sink);
}
