#include "lheap/capture/walk.h"

#include "core/vm/scan_table.h"
#include "lheap/capture/object_list.h"

#include <errno.h>

static void fail(Walk *walk, Status status) {
    if (!walk->status)
        walk->status = status;
}

static ObjectIndex index_of(Walk *walk, const void *object) {
    return addresses_index(&walk->addresses, object);
}

static uint32_t add_stack_slot(Walk *walk, const void *variable) {
    StackSlot slot = {index_of(walk, variable), index_of(walk, walk->scanner.frame_proto),
                      walk->scanner.frame_is_passing};
    uint64_t key = (uint64_t)slot.variable << 32 | slot.proto << 1 | slot.passing;
    uint32_t id = map_get(&walk->stack_slot_ids, key);
    if (id == NO_ID) {
        id = (uint32_t)walk->graph->stack_slots.count;
        if (!VEC_PUSH(&walk->graph->stack_slots, slot) || !map_put(&walk->stack_slot_ids, key, id))
            fail(walk, ENOMEM);
    }
    return id;
}

static uint32_t translate_name(Walk *walk, Naming naming, uintptr_t name) {
    if (naming == NAMED_BY_STRING || naming == NAMED_BY_OBJECT)
        return index_of(walk, (const void *)name);
    if (naming == NAMED_BY_SLOT)
        return add_stack_slot(walk, (const void *)name);
    if (naming != NAMED_BY_LITERAL)
        return (uint32_t)name;
    if (!VEC_PUSH(&walk->graph->literals, name))
        fail(walk, ENOMEM);
    return (uint32_t)walk->graph->literals.count - 1;
}

static bool reserve_edges(Walk *walk, size_t count) {
    Graph *graph = walk->graph;
    if (vec_reserve(&graph->edges.any, count * sizeof(Edge)) &&
        vec_reserve(&graph->edge_kinds.any, count))
        walk->edge_capacity = count;
    else
        fail(walk, ENOMEM);
    return walk->edge_capacity == count;
}

static inline void push_edge(Walk *walk, unsigned kind, Edge edge) {
    Graph *graph = walk->graph;
    size_t at = graph->edges.count;
    graph->edges.items[at] = edge;
    graph->edges.count = graph->edge_kinds.count = at + 1;
    graph->edge_kinds.items[at] = (uint8_t)kind;
}

static void add_reference(Scanner *scanner, unsigned kind, const void *target, uintptr_t name) {
    Walk *walk = (Walk *)scanner;
    Naming naming = EDGE_NAMINGS[kind & EDGE_KIND_MASK];
    Edge edge = {index_of(walk, target), translate_name(walk, naming, name)};
    /* Objects made since the walk began are not part of it. */
    if (edge.target == NO_ID || (naming == NAMED_BY_OBJECT && edge.name == NO_ID) ||
        (walk->graph->edges.count == walk->edge_capacity &&
         !reserve_edges(walk, 2 * walk->edge_capacity)))
        return;
    push_edge(walk, kind, edge);
    if (kind & EDGE_WHILE_KEY_LIVES &&
        !VEC_PUSH(&walk->ephemerons, ((Ephemeron){edge.name, edge.target, walk->scanned})))
        fail(walk, ENOMEM);
}

static inline ObjectIndex popular_index(Walk *walk, const void *address) {
    KnownIndex *known = &walk->popular[(uintptr_t)address / 16 % COUNT_OF(walk->popular)];
    if (known->address != address)
        *known = (KnownIndex){address, index_of(walk, address)};
    return known->index;
}

/* Inlined with a constant kind, this makes no call. */
__attribute__((always_inline)) static inline void
add_usual_reference(Scanner *scanner, unsigned kind, const void *target, uintptr_t name) {
    Walk *walk = (Walk *)scanner;
    bool popular = kind == EDGE_KEY || kind == EDGE_METATABLE;
    Edge edge = {popular ? popular_index(walk, target)
                         : addresses_recent_index(&walk->addresses, target),
                 kind == EDGE_FIELD ? popular_index(walk, (const void *)name) : (uint32_t)name};
    if (edge.target == NO_ID || walk->graph->edges.count == walk->edge_capacity)
        add_reference(scanner, kind, target, name);
    else
        push_edge(walk, kind, edge);
}

static void note_long_name(Walk *walk, const void *string, ObjectIndex class_table) {
    if (!VEC_PUSH(&walk->long_names, ((LongName){string, class_table})))
        fail(walk, ENOMEM);
}

/* The keys of a large table are not read, since each would cost a cache miss. */
static void note_long_strings(Scanner *scanner, const void *table, Value key, Value value) {
    Walk *walk = (Walk *)scanner;
    if (vm_is_long_string(key))
        note_long_name(walk, key.pointer, NO_ID);
    else if (vm_node_count(table) <= MOST_CLASS_EDGES &&
             class_field_may_name((ClassField){vm_text(key), vm_type(key) == LUA_TLIGHTUSERDATA}))
        note_long_name(walk, value.pointer, walk->scanned);
}

static void keep_text(Walk *walk, ObjectIndex index, const void *string) {
    Span text = vm_string(string);
    Bytes *kept = &walk->graph->text;
    size_t size = text.size < walk->kept_text ? text.size : walk->kept_text;
    if (size < string_length(string)) {
        walk->graph->objects.items[index].text_is_cut = true;
        size = text_whole_characters((Span){text.bytes, size}).size;
    }
    if (kept->count + size > kept->any.capacity_bytes &&
        !vec_reserve(&kept->any, kept->count + size)) {
        fail(walk, ENOMEM);
    } else if (size) {
        Object *object = &walk->graph->objects.items[index];
        object->text.start = kept->count & 0xFFFFFFFFFF;
        object->text.size = size & 0xFFFFFF;
        memcpy(kept->items + kept->count, text.bytes, size);
        kept->count += size;
    }
}

__attribute__((always_inline)) static inline void add_object(Walk *walk, const void *address,
                                                             const Measure *measure) {
    Graph *graph = walk->graph;
    const Storage *storage = &measure->storage;
    Object object = {.bytes = measure->bytes & (MAX_HEAP_BYTES - 1), .type = measure->type & 0xFF};
    if (measure->type == TYPE_TABLE) {
        /* The hash part's size is its slot's size times a power of two. */
        if (storage->sizes[1])
            object.hash_order = (unsigned)(__builtin_ctzll(storage->sizes[1]) -
                                           __builtin_ctz(vm_heap_sizes().hash_slot) + 1) &
                                0x7F;
        object.unused_slots[0] = (uint32_t)(storage->unused[0] / vm_heap_sizes().array_slot);
        object.unused_slots[1] = (uint32_t)(storage->unused[1] / vm_heap_sizes().hash_slot);
    } else if (type_has_extra(measure->type)) {
        object.extra = graph->extras.count;
        if (!VEC_PUSH(&graph->extras, ((Extra){.storage = *storage})) ||
            (measure->type == TYPE_PROTO && !measure->dead && !VEC_PUSH(&walk->protos, address)))
            fail(walk, ENOMEM);
    } else {
        object.payload = storage->sizes[0];
    }
    graph->objects.items[walk->scanned] = object;
    if (measure->type == TYPE_STRING)
        keep_text(walk, walk->scanned, address);
    if (measure->external)
        fail(walk,
             graph_add_external(graph, (External){walk->scanned, (int64_t)measure->external}));
    graph->bytes += measure->bytes;
    graph->first_edges.items[++walk->scanned] = (uint32_t)graph->edges.count;
}

void walk_begin(Walk *walk, Graph *graph, const lua_State *L, size_t kept_text,
                const void *asked_about) {
    *walk = (Walk){.scanner = {.reference = add_reference,
                               .long_string_entry = note_long_strings,
                               .running = L,
                               .asked_about = asked_about},
                   .graph = graph,
                   .kept_text = kept_text};
    graph->sizes = vm_heap_sizes();
    graph->bytes_before = graph->gc_bytes = vm_heap_bytes(L);
    if (!object_list_fill(L, &walk->addresses, &walk->bare_upvalues) ||
        (VM_SHARES_OBJECTS && !object_list_add_shared(L, &walk->addresses, &walk->borrowed)))
        fail(walk, ENOMEM);
    size_t count = addresses_rank(&walk->addresses, STATE + 1);
    fail(walk, count <= MAX_OBJECTS ? STATUS_OK : STATUS_TOO_LARGE);
    if (!walk->status &&
        (!VEC_LARGE(&graph->objects, count) || !VEC_LARGE(&graph->first_edges, count + 1)))
        fail(walk, ENOMEM);
    if (walk->status)
        return;
    /* Reserve generously: growing later would split huge pages, and untouched pages cost
     * nothing. */
    reserve_edges(walk, 3 * count);
    for (size_t i = 1; i <= LOOK_AHEAD; i++)
        walk->upcoming[i % LOOK_AHEAD] = addresses_next(&walk->addresses, &walk->cursor);
    if (walk->status)
        return;
    Measure measure;
    vm_scan_roots(&walk->scanner, &measure);
    add_object(walk, NULL, &measure);
}

/* A shared object is in the graph so that names can refer to it. It has size 0, since its bytes are
 * not this state's. */
static void scan_shared(Walk *walk, const void *object) {
    Measure measure = {TYPE_TABLE};
    if (!vm_is_table(object))
        vm_scan_object(&walk->scanner, object, &measure);
    add_object(walk, object, &(Measure){measure.type});
}

/* The branches repeat add_object so that each inlined copy is specialized for one type. */
static inline void scan_object(Walk *walk, const void *object) {
    if (VM_UPVALUES_ARE_UNLISTED && addresses_has(&walk->bare_upvalues, object)) {
        Measure measure;
        vm_scan_upvalue(&walk->scanner, object, &measure);
        add_object(walk, object, &measure);
    } else if (vm_is_shared(object) && addresses_has(&walk->borrowed, object)) {
        scan_shared(walk, object);
    } else if (vm_is_table(object)) {
        Measure measure = vm_scan_table(&walk->scanner, object, add_usual_reference);
        add_object(walk, object, &measure);
    } else if (vm_is_string(object)) {
        Measure measure = vm_measure_string(walk->scanner.running, object);
        add_object(walk, object, &measure);
    } else {
        Measure measure;
        vm_scan_object(&walk->scanner, object, &measure);
        add_object(walk, object, &measure);
    }
}

bool walk_continue(Walk *walk, size_t count) {
    walk->scanner.last_metatable = NULL;
    for (; count && !walk->status; count--) {
        const char **slot = &walk->upcoming[walk->scanned % LOOK_AHEAD];
        const void *object = *slot;
        if (!object)
            return false;
        *slot = addresses_next(&walk->addresses, &walk->cursor);
        __builtin_prefetch(*slot);
        __builtin_prefetch((const void *)((uintptr_t)*slot + 48));
        const void *soon = walk->upcoming[(walk->scanned + LOOK_AHEAD / 2) % LOOK_AHEAD];
        if (soon)
            vm_prefetch_parts(soon);
        scan_object(walk, object);
    }
    return !walk->status;
}

static int compare_ephemerons(const void *left, const void *right) {
    const Ephemeron *a = left;
    const Ephemeron *b = right;
    return a->key != b->key ? descending(b->key, a->key) : descending(b->table, a->table);
}

/* Gives each ephemeron's key an edge to the value, by moving the edges up from the end. */
static Status insert_ephemerons(Walk *walk) {
    Graph *graph = walk->graph;
    size_t left = walk->ephemerons.count;
    if (graph->edges.count + left > MAX_EDGES)
        return STATUS_TOO_LARGE;
    if (!VEC_EXTEND(&graph->edges, left) || !VEC_EXTEND(&graph->edge_kinds, left))
        return ENOMEM;
    VEC_SORT(&walk->ephemerons, compare_ephemerons);
    uint32_t *first = graph->first_edges.items;
    for (size_t object = graph->objects.count - 1; left; object--) {
        size_t end = first[object + 1];
        first[object + 1] += (uint32_t)left;
        for (; left && walk->ephemerons.items[left - 1].key == object; left--) {
            const Ephemeron *pair = &walk->ephemerons.items[left - 1];
            graph->edges.items[end + left - 1] = (Edge){pair->value, pair->table};
            graph->edge_kinds.items[end + left - 1] = EDGE_EPHEMERON;
        }
        for (size_t edge = end; edge-- > first[object];) {
            graph->edges.items[edge + left] = graph->edges.items[edge];
            graph->edge_kinds.items[edge + left] = graph->edge_kinds.items[edge];
        }
    }
    return STATUS_OK;
}

static void add_compilers_buffers(Graph *graph) {
    uint64_t buffers = graph->gc_bytes > graph->bytes ? graph->gc_bytes - graph->bytes : 0;
    graph->objects.items[STATE].bytes =
        (graph->objects.items[STATE].bytes + buffers) & (MAX_HEAP_BYTES - 1);
    graph->bytes += buffers;
}

Status walk_finish(Walk *walk) {
    if (!walk->status && walk->scanner.saw_unfinished_chunk)
        add_compilers_buffers(walk->graph);
    if (!walk->status)
        fail(walk, insert_ephemerons(walk));
    return walk->status;
}

void walk_free(Walk *walk) {
    addresses_free(&walk->addresses);
    addresses_free(&walk->bare_upvalues);
    addresses_free(&walk->borrowed);
    map_free(&walk->stack_slot_ids);
    VEC_FREE(&walk->ephemerons);
    VEC_FREE(&walk->protos);
    VEC_FREE(&walk->long_names);
}
