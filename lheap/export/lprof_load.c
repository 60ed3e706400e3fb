/* Reads a snapshot from a .lprof file, which may be damaged. docs/formats.md has the grammar. */
#include "core/profile/export/lprof_parts.h"
#include "core/profile/export/writers.h"
#include "lheap/export/circumstances.h"
#include "lheap/export/lprof_file.h"
#include "lheap/export/report.h"

#include <errno.h>

enum { SIZE_LIMIT = 1 << 24 };
#define SERIAL_LIMIT ((uint64_t)1 << 60)

typedef struct {
    Reader *reader;
    Graph *graph;
    size_t count; /* of objects, as the file claims */
} Loader;

static uint32_t get_word(Loader *loader) {
    return reader_id(loader->reader, (uint64_t)UINT32_MAX + 1);
}

static StringId get_caption(Loader *loader) {
    return reader_id(loader->reader, pool_count(&loader->graph->captions));
}

static ObjectIndex get_optional(Loader *loader) {
    return reader_id(loader->reader, loader->count + 1) - 1;
}

static void get_names(Loader *loader, GivenNames *names) {
    EACH_ITEM (loader->reader, NO_ID) {
        GivenName given = {.object = reader_id(loader->reader, loader->count)};
        given.name = get_caption(loader);
        reader_stored(loader->reader, VEC_PUSH(names, given));
    }
}

static void get_externals(Loader *loader) {
    ObjectIndex next = 0;
    EACH_ITEM (loader->reader, NO_ID) {
        External external = {.object = next + reader_id(loader->reader, loader->count - next)};
        external.bytes = (int64_t)reader_uint(loader->reader, MAX_EXTERNAL_TOTAL);
        next = external.object + 1;
        reader_fail(loader->reader, graph_add_external(loader->graph, external));
    }
}

static void get_sites(Loader *loader) {
    Reader *reader = loader->reader;
    if (!reader_id(reader, 2))
        return;
    Profile *profile = profile_new((ProfileFacts){0});
    reader_stored(reader, profile);
    if (!profile)
        return;
    profile_get_content(reader, profile);
    reader_expect(reader, profile->facts.kind == PROFILE_ALLOC && !profile->facts.is_diff);
    if (!reader_ok(reader)) {
        profile_release(profile);
        return;
    }
    reader_fail(reader, graph_take_allocations(loader->graph, profile));
    for (size_t i = 0; i < loader->count && reader_ok(reader); i++)
        reader_stored(reader, VEC_PUSH(&loader->graph->sites,
                                       reader_id(reader, profile->tree.cells.count + 1) - 1));
}

static void get_tables(Loader *loader) {
    Reader *reader = loader->reader;
    Graph *graph = loader->graph;
    EACH_ITEM (reader, NO_ID) {
        uint64_t low = get_word(loader);
        reader_stored(reader, VEC_PUSH(&graph->literals, (uint64_t)get_word(loader) << 32 | low));
    }
    EACH_ITEM (reader, NO_ID) {
        StackSlot slot = {.variable = get_optional(loader)};
        slot.proto = get_optional(loader);
        slot.passing = reader_id(reader, 2);
        reader_stored(reader, VEC_PUSH(&graph->stack_slots, slot));
    }
    get_names(loader, &graph->given_names);
    get_names(loader, &graph->environments);
    get_externals(loader);
}

static Extra get_extra(Loader *loader) {
    Extra extra;
    for (size_t i = 0; i < COUNT_OF(extra.storage.sizes); i++)
        extra.storage.sizes[i] = reader_uint(loader->reader, MAX_HEAP_BYTES);
    for (size_t i = 0; i < COUNT_OF(extra.storage.unused); i++)
        extra.storage.unused[i] = reader_uint(loader->reader, MAX_HEAP_BYTES);
    extra.name = get_caption(loader);
    extra.source = get_caption(loader);
    extra.owner = get_caption(loader);
    extra.line = get_word(loader);
    return extra;
}

static void get_detail(Loader *loader, Object *object) {
    enum { HASH_ORDERS = 33 };
    Reader *reader = loader->reader;
    Graph *graph = loader->graph;
    if (object->type == TYPE_STRING) {
        size_t start = graph->text.count;
        EACH_ITEM (reader, MAX_KEPT_TEXT + 1) {
            reader_stored(reader, VEC_PUSH(&graph->text, (char)reader_byte(reader)));
        }
        object->text.start = start & 0xFFFFFFFFFF;
        object->text.size = (graph->text.count - start) & 0xFFFFFF;
        object->text_is_cut = size_says_cut(graph, object);
    } else if (object->type == TYPE_TABLE) {
        object->hash_order = reader_id(reader, HASH_ORDERS) & 0x7F;
        object->unused_slots[0] = get_word(loader);
        object->unused_slots[1] = get_word(loader);
    } else if (type_has_extra((ObjectType)object->type)) {
        object->extra = graph->extras.count;
        reader_stored(reader, VEC_PUSH(&graph->extras, get_extra(loader)));
    } else {
        object->payload = reader_uint(reader, MAX_HEAP_BYTES);
    }
}

static uint32_t get_edge_name(Loader *loader, Naming naming) {
    if (naming == NAMED_BY_LITERAL)
        return reader_id(loader->reader, loader->graph->literals.count);
    if (naming == NAMED_BY_SLOT)
        return reader_id(loader->reader, loader->graph->stack_slots.count);
    if (!names_an_object(naming))
        return naming == NAMED_BY_NUMBER ? get_word(loader) : 0;
    ObjectIndex name = get_optional(loader);
    reader_expect(loader->reader, name != STATE && (name != NO_ID || naming == NAMED_BY_STRING));
    return name;
}

static void get_edge(Loader *loader, ObjectIndex source, ObjectType type) {
    Graph *graph = loader->graph;
    uint8_t bits = reader_byte(loader->reader);
    EdgeKind kind = bits & EDGE_KIND_MASK;
    uint64_t target = (uint64_t)reader_int(loader->reader) + source;
    reader_expect(loader->reader,
                  kind < EDGE_KIND_COUNT && target != STATE && target < loader->count &&
                      (kind != EDGE_VALUE || type == TYPE_UPVALUE) &&
                      (!(bits & EDGE_WHILE_KEY_LIVES) || (bits & EDGE_WEAK && kind == EDGE_ENTRY)));
    if (!reader_ok(loader->reader))
        return;
    Edge edge = {(ObjectIndex)target, get_edge_name(loader, EDGE_NAMINGS[kind])};
    reader_stored(loader->reader,
                  VEC_PUSH(&graph->edges, edge) && VEC_PUSH(&graph->edge_kinds, bits));
}

static void get_object(Loader *loader, ObjectIndex index) {
    Reader *reader = loader->reader;
    Graph *graph = loader->graph;
    Object object = {.type = (uint8_t)reader_id(reader, TYPE_COUNT)};
    object.bytes = reader_uint(reader, MAX_HEAP_BYTES - graph->bytes) & (MAX_HEAP_BYTES - 1);
    graph->bytes += object.bytes;
    reader_expect(reader, (object.type == TYPE_STATE) == (index == STATE));
    get_detail(loader, &object);
    EACH_ITEM (reader, MAX_EDGES - graph->edges.count) {
        get_edge(loader, index, (ObjectType)object.type);
    }
    reader_stored(reader, VEC_PUSH(&graph->objects, object) &&
                              VEC_PUSH(&graph->first_edges, (uint32_t)graph->edges.count));
}

static void get_graph(Reader *reader, void *result) {
    Graph *graph = result;
    Loader loader = {reader, graph};
    pool_free(&graph->captions);
    reader_pool(reader, &graph->captions);
    graph->title = get_caption(&loader);
    graph->gc_bytes = reader_uint(reader, MAX_HEAP_BYTES);
    for (ObjectType type = 0; type < TYPE_COUNT; type++)
        graph->sizes.headers[type] = reader_id(reader, SIZE_LIMIT);
    graph->sizes.array_slot = reader_id(reader, SIZE_LIMIT);
    graph->sizes.hash_slot = reader_id(reader, SIZE_LIMIT);
    loader.count = reader_id(reader, MAX_OBJECTS + 1);
    get_tables(&loader);
    reader_stored(reader, VEC_PUSH(&graph->first_edges, 0));
    for (ObjectIndex object = 0; object < loader.count && reader_ok(reader); object++)
        get_object(&loader, object);
    graph->first_serial = reader_uint(reader, SERIAL_LIMIT);
    EACH_ITEM (reader, loader.count + 1) {
        reader_stored(reader, VEC_PUSH(&graph->serials, reader_uint(reader, SERIAL_LIMIT)));
    }
    reader_expect(reader,
                  loader.count && (!graph->serials.count || graph->serials.count == loader.count));
    get_sites(&loader);
}

static void get_addendum(Reader *reader, void *result) {
    Graph *graph = result;
    graph->sizes.array_extra = reader_id(reader, SIZE_LIMIT);
    graph->sizes.hash_extra = reader_id(reader, SIZE_LIMIT);
    graph->sizes.hash_extra_from = reader_id(reader, SIZE_LIMIT);
    ObjectIndex next = 0;
    EACH_ITEM (reader, NO_ID) {
        next += reader_id(reader, graph->objects.count - next);
        if (reader_ok(reader))
            graph->objects.items[next++].text_is_cut ^= 1;
    }
}

static void get_callers(Reader *reader, void *result) {
    Graph *graph = result;
    profile_get_callers(reader, graph->allocations, &graph->sites);
}

Status snapshot_load(const char *path, Snapshot **snapshot) {
    static const Consumer CONSUMERS[SECTION_TAG_LIMIT] = {
        [SECTION_BODY] = get_graph,
        [SECTION_ADDENDUM] = get_addendum,
        [SECTION_CIRCUMSTANCES] = circumstances_get_section,
        [SECTION_CALLERS] = get_callers,
    };
    Snapshot *loaded = snapshot_new();
    Status status = loaded ? graph_init(&loaded->graph, span_of("")) : ENOMEM;
    if (!status)
        status = container_load_sections(path, CONTENT_SNAPSHOT, CONSUMERS, &loaded->graph,
                                         &loaded->graph.warnings);
    if (status) {
        snapshot_release(loaded);
        return status;
    }
    graph_trim(&loaded->graph);
    *snapshot = loaded;
    return STATUS_OK;
}
