#include "lheap/model/union.h"

#include <errno.h>

/* Half of the largest size of a header that a file can hold. */
enum { LARGEST_HEADER = 1 << 23 };

/* A part, and what is added to its indices to give those of the whole. */
typedef struct {
    Graph *whole;
    const Graph *part;
    uint32_t objects;
    uint32_t literals;
    uint32_t stack_slots;
    Status status;
} Shift;

static void require(Shift *shift, bool stored) {
    shift->status = shift->status || stored ? shift->status : ENOMEM;
}

static ObjectIndex shift_object(const Shift *shift, ObjectIndex object) {
    return object == NO_ID || object == STATE ? object : object + shift->objects;
}

static StringId copy_caption(Shift *shift, StringId caption) {
    StringId id = pool_intern(&shift->whole->captions, pool_get(&shift->part->captions, caption));
    require(shift, id != NO_ID);
    return id;
}

static void copy_edges(Shift *shift, ObjectIndex object) {
    const Graph *part = shift->part;
    EACH_EDGE (part, object, index) {
        Edge edge = part->edges.items[index];
        Naming naming = EDGE_NAMINGS[edge_kind(part, index)];
        edge.target = shift_object(shift, edge.target);
        if (naming == NAMED_BY_STRING || naming == NAMED_BY_OBJECT)
            edge.name = shift_object(shift, edge.name);
        edge.name += naming == NAMED_BY_LITERAL ? shift->literals : 0;
        edge.name += naming == NAMED_BY_SLOT ? shift->stack_slots : 0;
        require(shift, VEC_PUSH(&shift->whole->edges, edge) &&
                           VEC_PUSH(&shift->whole->edge_kinds, part->edge_kinds.items[index]));
    }
}

static void copy_object(Shift *shift, ObjectIndex index) {
    Graph *whole = shift->whole;
    Object object = shift->part->objects.items[index];
    Span text = object_text(shift->part, index);
    if (object.type == TYPE_STRING) {
        object.text.start = whole->text.count & 0xFFFFFFFFFF;
        require(shift, !text.size || !sink_to_vec(&whole->text.any, text));
    } else if (type_has_extra((ObjectType)object.type)) {
        Extra extra = *object_extra(shift->part, index);
        extra.name = copy_caption(shift, extra.name);
        extra.source = copy_caption(shift, extra.source);
        extra.owner = copy_caption(shift, extra.owner);
        object.extra = whole->extras.count;
        require(shift, VEC_PUSH(&whole->extras, extra));
    }
    copy_edges(shift, index);
    require(shift, VEC_PUSH(&whole->objects, object) &&
                       VEC_PUSH(&whole->first_edges, (uint32_t)whole->edges.count));
}

static void copy_names(Shift *shift, const GivenNames *from, GivenNames *to) {
    for (size_t i = 0; i < from->count; i++) {
        GivenName given = {shift_object(shift, from->items[i].object),
                           copy_caption(shift, from->items[i].name)};
        require(shift, VEC_PUSH(to, given));
    }
}

static void copy_tables(Shift *shift) {
    const Graph *part = shift->part;
    Graph *whole = shift->whole;
    for (size_t i = 0; i < part->literals.count; i++)
        require(shift, VEC_PUSH(&whole->literals, part->literals.items[i]));
    for (size_t i = 0; i < part->stack_slots.count; i++) {
        StackSlot slot = part->stack_slots.items[i];
        slot.variable = shift_object(shift, slot.variable);
        slot.proto = shift_object(shift, slot.proto);
        require(shift, VEC_PUSH(&whole->stack_slots, slot));
    }
    for (size_t i = 0; i < part->externals.count && !shift->status; i++) {
        External external = part->externals.items[i];
        external.object = shift_object(shift, external.object);
        shift->status = graph_add_external(whole, external);
    }
    copy_names(shift, &part->given_names, &whole->given_names);
    copy_names(shift, &part->environments, &whole->environments);
    require(shift, !warnings_add_all(&whole->warnings, &part->warnings));
}

static void add_to_root(Shift *shift) {
    Graph *whole = shift->whole;
    const Graph *part = shift->part;
    Object *root = &whole->objects.items[STATE];
    root->bytes = (root->bytes + part->objects.items[STATE].bytes) & (MAX_HEAP_BYTES - 1);
    whole->extras.items[0].storage.sizes[0] += object_extra(part, STATE)->storage.sizes[0];
    whole->extras.items[0].storage.unused[0] += object_extra(part, STATE)->storage.unused[0];
    if (whole->sizes.headers[TYPE_STATE] < LARGEST_HEADER)
        whole->sizes.headers[TYPE_STATE] += part->sizes.headers[TYPE_STATE] % LARGEST_HEADER;
    whole->bytes += part->bytes;
    whole->gc_bytes += part->gc_bytes;
    copy_edges(shift, STATE);
}

static void copy_all_but_root(Shift *shift) {
    copy_tables(shift);
    for (ObjectIndex object = STATE + 1; object < shift->part->objects.count && !shift->status;
         object++)
        copy_object(shift, object);
}

static Status for_each_part(Graph *whole, const Graph *const *parts, size_t count,
                            void (*copy)(Shift *shift)) {
    Shift shift = {whole};
    for (size_t i = 0; i < count && !shift.status; i++) {
        shift.part = parts[i];
        if (shift.objects + shift.part->objects.count > MAX_OBJECTS ||
            whole->edges.count + shift.part->edges.count > MAX_EDGES)
            return STATUS_TOO_LARGE;
        copy(&shift);
        shift.objects += (uint32_t)shift.part->objects.count - 1;
        shift.literals += (uint32_t)shift.part->literals.count;
        shift.stack_slots += (uint32_t)shift.part->stack_slots.count;
    }
    return shift.status;
}

/* The states of a process share its resident size, so only the largest reading counts. */
static uint64_t sum_resident_sizes(const Graph *const *parts, size_t count) {
    Map largest_parts = {0};
    uint64_t sum = 0;
    bool known = true;
    for (size_t i = 0; i < count && known; i++) {
        uint32_t largest = map_get(&largest_parts, parts[i]->process);
        uint64_t counted = largest == NO_ID ? 0 : parts[largest]->rss;
        known = parts[i]->rss;
        if (parts[i]->rss > counted) {
            sum += parts[i]->rss - counted;
            known = map_put(&largest_parts, parts[i]->process, (uint32_t)i);
        }
    }
    map_free(&largest_parts);
    return known && sum < MAX_HEAP_BYTES ? sum : 0;
}

/* What is said of the whole must be true of every part. */
static void unite_circumstances(Graph *whole, const Graph *const *parts, size_t count) {
    bool counts_are_known = true;
    whole->collected = whole->at_exit = true;
    whole->process = parts[0]->process;
    for (size_t i = 0; i < count; i++) {
        counts_are_known &= parts[i]->bytes_before != 0;
        whole->bytes_before += parts[i]->bytes_before;
        whole->collected &= parts[i]->collected;
        whole->at_exit &= parts[i]->at_exit;
        whole->process = whole->process == parts[i]->process ? whole->process : 0;
    }
    whole->bytes_before =
        counts_are_known && whole->bytes_before < MAX_HEAP_BYTES ? whole->bytes_before : 0;
    whole->rss = sum_resident_sizes(parts, count);
}

Status graph_unite(Graph *whole, const Graph *const *parts, size_t count) {
    unite_circumstances(whole, parts, count);
    whole->sizes = parts[0]->sizes;
    whole->sizes.headers[TYPE_STATE] = 0;
    if (!VEC_PUSH(&whole->objects, ((Object){.type = TYPE_STATE})) ||
        !VEC_PUSH(&whole->extras, (Extra){0}) || !VEC_PUSH(&whole->first_edges, 0))
        return ENOMEM;
    Status status = for_each_part(whole, parts, count, add_to_root);
    if (!status && !VEC_PUSH(&whole->first_edges, (uint32_t)whole->edges.count))
        status = ENOMEM;
    if (!status)
        status = for_each_part(whole, parts, count, copy_all_but_root);
    graph_trim(whole);
    return status ? status : graph_merge_equal_keys(whole);
}

Status graph_merge_equal_keys(Graph *graph) {
    Map first_by_text = {0};
    bool done = true;
    for (ObjectIndex object = (ObjectIndex)graph->objects.count; done && object-- > 0;) {
        if (object_type(graph, object) == TYPE_STRING && !object_text_is_cut(graph, object))
            done = map_put(&first_by_text, hash_span(0, object_text(graph, object)), object);
    }
    for (EdgeIndex edge = 0; done && edge < graph->edges.count; edge++) {
        ObjectIndex key = edge_kind(graph, edge) == EDGE_FIELD ? edge_name(graph, edge) : NO_ID;
        if (key != NO_ID && !object_text_is_cut(graph, key))
            graph->edges.items[edge].name =
                map_get(&first_by_text, hash_span(0, object_text(graph, key)));
    }
    map_free(&first_by_text);
    return done ? STATUS_OK : ENOMEM;
}
