#include "lheap/capture/key_names.h"

#include "lheap/model/union.h"

#include <errno.h>

/* In pieces, since a reader of another process limits their size. What it cannot read is zeros. */
static Span copy_text(const void *string, size_t from, size_t size, char *into) {
    size_t done = 0;
    for (Span piece = {"", 1}; done < size && piece.size; done += piece.size) {
        piece = read_span(field_at(string_bytes(string), from + done), size - done);
        memcpy(into + done, piece.bytes, piece.size);
    }
    memset(into + done, 0, size - done);
    return (Span){into, size};
}

static size_t copy_abbreviation(const void *string, size_t start_size, char *into) {
    char start[DIGESTED_OF_AN_END];
    char end[DIGESTED_OF_AN_END];
    size_t length = string_length(string);
    size_t digested = length < sizeof start ? length : sizeof start;
    TextEnds ends = {copy_text(string, 0, digested, start),
                     copy_text(string, length - digested, digested, end), length};
    size_t size = text_whole_characters(copy_text(string, 0, start_size, into)).size;
    return size + abbreviation_finish(ends, END_OF_A_NAME, into + size);
}

/* Replaces a string's cut text with the whole, or with its abbreviation. */
static void keep_name(Walk *walk, ObjectIndex index, const void *string) {
    enum { ENDING = LONGEST_NAME - START_OF_A_NAME };
    Graph *graph = walk->graph;
    if (walk->status || index == NO_ID || object_type(graph, index) != TYPE_STRING ||
        !object_text_is_cut(graph, index) || name_is_abbreviated(object_text(graph, index)))
        return;
    size_t room = (walk->kept_text > KEPT_OF_A_NAME ? walk->kept_text : KEPT_OF_A_NAME) + ENDING;
    room = room < MAX_KEPT_TEXT ? room : MAX_KEPT_TEXT;
    size_t length = string_length(string);
    if (!vec_reserve(&graph->text.any, graph->text.count + (length < room ? length : room))) {
        walk->status = ENOMEM;
        return;
    }
    char *into = graph->text.items + graph->text.count;
    size_t size = length <= room ? copy_text(string, 0, length, into).size
                                 : copy_abbreviation(string, room - ENDING, into);
    Object *object = &graph->objects.items[index];
    object->text_is_cut = length > room;
    object->text.start = graph->text.count & 0xFFFFFFFFFF;
    object->text.size = size & 0xFFFFFF;
    graph->text.count += size;
}

static void keep_string(Walk *walk, const void *string) {
    keep_name(walk, addresses_index(&walk->addresses, string), string);
}

static void mark_string(const Graph *graph, ObjectIndex object, uint8_t *is_name) {
    if (object != NO_ID && object_type(graph, object) == TYPE_STRING)
        is_name[object] = true;
}

static void keep_marked(Walk *walk, uint8_t *is_name) {
    AddressCursor cursor = {0};
    const void *string;
    for (ObjectIndex object = STATE + 1; (string = addresses_next(&walk->addresses, &cursor));
         object++) {
        if (is_name[object])
            keep_name(walk, object, string);
        is_name[object] = false;
    }
}

/* A table with a key such as `__index` may be a class, so the strings that may name it are kept. */
static bool may_be_a_class(const Graph *graph, ObjectIndex table) {
    EACH_EDGE (graph, table, edge) {
        Span key = object_text(graph, edge_kind(graph, edge) == EDGE_KEY ? edge_target(graph, edge)
                                                                         : NO_ID);
        if ((key.size > 2 && key.bytes[0] == '_' && key.bytes[1] == '_') ||
            class_link_of(key) == LINK_TO_MEMBERS)
            return true;
    }
    return false;
}

static void mark_class_names(const Graph *graph, ObjectIndex table, uint8_t *is_name) {
    if (!may_be_a_class(graph, table))
        return;
    EACH_EDGE (graph, table, edge) {
        if (class_fields_add(&(ClassFields){0}, edge_class_field(graph, table, edge)))
            mark_string(graph, edge_target(graph, edge), is_name);
    }
}

/* If little was kept of each string, any name may have been cut. */
static void keep_all_names(Walk *walk) {
    const Graph *graph = walk->graph;
    uint8_t *is_name = calloc(graph->objects.count, 1);
    if (!is_name) {
        walk->status = ENOMEM;
        return;
    }
    for (EdgeIndex edge = 0; edge < graph->edges.count; edge++) {
        if (edge_kind(graph, edge) == EDGE_KEY)
            mark_string(graph, edge_target(graph, edge), is_name);
        else if (edge_kind(graph, edge) == EDGE_UPVALUE)
            mark_string(graph, edge_name(graph, edge), is_name);
    }
    for (size_t i = 0; i < graph->stack_slots.count; i++)
        mark_string(graph, graph->stack_slots.items[i].variable, is_name);
    keep_marked(walk, is_name);
    for (ObjectIndex object = 0; object < graph->objects.count; object++)
        mark_class_names(graph, object, is_name);
    keep_marked(walk, is_name);
    free(is_name);
}

static void keep_variables(Walk *walk, const Proto *proto) {
    for (size_t i = 0; i < proto_upvalue_count(proto); i++)
        keep_string(walk, proto_upvalue_name(proto, i));
    for (int i = 0; i < proto_local_count(proto); i++)
        keep_string(walk, proto_local(proto, i).name);
}

/* Otherwise only long strings were, and the scan has listed those that tables use as names. */
static void keep_long_names(Walk *walk) {
    for (size_t i = 0; i < walk->long_names.count; i++) {
        LongName name = walk->long_names.items[i];
        if (name.class_table == NO_ID || may_be_a_class(walk->graph, name.class_table))
            keep_string(walk, name.string);
    }
    for (size_t i = 0; i < walk->protos.count; i++)
        keep_variables(walk, walk->protos.items[i]);
}

Status key_names_keep(Walk *walk) {
    (walk->kept_text < KEPT_OF_A_NAME ? keep_all_names : keep_long_names)(walk);
    return VM_SHARES_OBJECTS && !walk->status ? graph_merge_equal_keys(walk->graph) : walk->status;
}
