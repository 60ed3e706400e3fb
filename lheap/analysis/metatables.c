#include "lheap/analysis/metatables.h"

#include "core/base/class_name.h"

#include <ctype.h>
#include <errno.h>

/* Keys of `holders`, besides an object's own index. */
#define GIVEN_NAME(metatable) ((uint64_t)1 << 32 | (metatable))
#define CLASS_OF_INSTANCES(metatable) ((uint64_t)3 << 32 | (metatable))
#define MIDDLECLASS_OF(metatable) ((uint64_t)2 << 32 | (metatable))

/* Fields are found by a linear search, so a huge table is not taken for a class. */
enum { MOST_CLASS_EDGES = 4096 };

static ObjectIndex field(const Graph *graph, ObjectIndex table, const char *key) {
    bool small = table != NO_ID && object_edge_count(graph, table) <= MOST_CLASS_EDGES;
    return small ? object_field(graph, table, key) : NO_ID;
}

/* 0 for a name that says nothing of the class; higher is better. */
static int merit(Span name) {
    static const char *const VAGUE[] = {"self", "class",  "cls", "klass", "super",
                                        "base", "parent", "mt",  "meta",  "metatable"};
    for (size_t i = 0; i < COUNT_OF(VAGUE); i++) {
        if (span_is(name, VAGUE[i]))
            return 0;
    }
    if (name.size < 2 || name.bytes[0] == '_')
        return 0;
    return isupper((unsigned char)name.bytes[0]) ? 2 : 1;
}

static bool is_better(Span name, Span known) {
    if (merit(name) != merit(known))
        return merit(name) > merit(known);
    return name.size != known.size ? name.size < known.size : span_compare(name, known) < 0;
}

static bool note_holder(const Graph *graph, Classes *classes, ObjectIndex held, EdgeIndex edge) {
    EdgeIndex known = map_get(&classes->holders, held);
    Span name = edge_variable(graph, edge);
    if (!name.size || (known != NO_ID && !is_better(name, edge_variable(graph, known))))
        return true;
    return map_put(&classes->holders, held, edge);
}

static ObjectIndex find_string(const Graph *graph, const char *text) {
    Span wanted = span_of(text);
    for (ObjectIndex object = 0; object < graph->objects.count; object++) {
        if (span_equal(object_text(graph, object), wanted) && !object_text_is_cut(graph, object))
            return object;
    }
    return NO_ID;
}

typedef struct {
    ObjectIndex index;
    ObjectIndex middleclass;
    ObjectIndex class;
} TellingKeys;

static bool mark_by_field(const Graph *graph, Classes *classes, const TellingKeys *keys,
                          ObjectIndex table, EdgeIndex edge) {
    ObjectIndex key = edge_name(graph, edge);
    ObjectIndex value = edge_target(graph, edge);
    if (key == keys->index && object_type(graph, value) == TYPE_TABLE)
        classes->traits.items[value] |= TRAIT_CLASS;
    if (key == keys->class && value == object_follow(graph, table, EDGE_METATABLE))
        return map_put(&classes->holders, CLASS_OF_INSTANCES(value), 0);
    if (key != keys->middleclass)
        return true;
    classes->traits.items[table] |= TRAIT_CLASS;
    return map_put(&classes->holders, MIDDLECLASS_OF(value), table);
}

static bool mark_classes(const Graph *graph, Classes *classes) {
    TellingKeys keys = {find_string(graph, "__index"), find_string(graph, "__instanceDict"),
                        find_string(graph, "class")};
    for (ObjectIndex object = 0; object < graph->objects.count; object++) {
        EACH_EDGE (graph, object, edge) {
            EdgeKind kind = edge_kind(graph, edge);
            if (kind == EDGE_CONSTANT || kind == EDGE_METATABLE)
                classes->traits.items[edge_target(graph, edge)] |=
                    kind == EDGE_CONSTANT ? TRAIT_CONSTANT : TRAIT_METATABLE;
            else if (kind == EDGE_FIELD && !mark_by_field(graph, classes, &keys, object, edge))
                return false;
        }
    }
    return true;
}

static bool find_holders(const Graph *graph, Classes *classes) {
    for (EdgeIndex edge = 0; edge < graph->edges.count; edge++) {
        EdgeKind kind = edge_kind(graph, edge);
        ObjectIndex held = kind == EDGE_FIELD || kind == EDGE_UPVALUE || kind == EDGE_LOCAL
                               ? edge_value(graph, edge)
                               : NO_ID;
        if (held == NO_ID)
            continue;
        if (object_type(graph, held) == TYPE_FUNCTION)
            held = object_follow(graph, held, EDGE_PROTOTYPE);
        else if (!(classes->traits.items[held] & (TRAIT_METATABLE | TRAIT_CLASS)))
            continue;
        if (held != NO_ID && !note_holder(graph, classes, held, edge))
            return false;
    }
    return true;
}

Status metatables_survey(const Graph *graph, Classes *classes) {
    bool done = mark_classes(graph, classes) && find_holders(graph, classes);
    for (size_t i = 0; done && i < graph->given_names.count; i++) {
        const GivenName *given = &graph->given_names.items[i];
        classes->traits.items[given->object] |= TRAIT_CLASS;
        done = map_put(&classes->holders, GIVEN_NAME(given->object), given->name);
    }
    return done ? STATUS_OK : ENOMEM;
}

static ClassFields read_class(const Graph *graph, ObjectIndex table) {
    ClassFields fields = {0};
    if (table == NO_ID || object_edge_count(graph, table) > MOST_CLASS_EDGES)
        return fields;
    EACH_EDGE (graph, table, edge)
        class_fields_add(&fields, edge_class_field(graph, table, edge));
    return fields;
}

static Span declared_name(const Graph *graph, const Classes *classes, ObjectIndex table) {
    StringId given = map_get(&classes->holders, GIVEN_NAME(table));
    if (given != NO_ID)
        return pool_get(&graph->captions, given);
    ClassFields fields = read_class(graph, table);
    const ObjectIndex parents[] = {object_follow(graph, table, EDGE_METATABLE),
                                   field(graph, table, "super"), field(graph, table, "_base")};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        ClassFields parent = read_class(graph, parents[i] == table ? NO_ID : parents[i]);
        class_fields_drop_inherited(&fields, &parent);
    }
    /* middleclass keeps the name in the class, and gives instances a metatable apart from it. */
    ObjectIndex middleclass = map_get(&classes->holders, MIDDLECLASS_OF(table));
    if (middleclass != NO_ID) {
        fields.name.size = 0;
        return class_fields_name(&fields, read_class(graph, middleclass).plain_name);
    }
    bool means_its_name = map_get(&classes->holders, CLASS_OF_INSTANCES(table)) != NO_ID ||
                          field(graph, table, "__instanceDict") != NO_ID;
    return class_fields_name(&fields, means_its_name ? fields.plain_name : span_of(""));
}

static Span holder_name(const Graph *graph, const Classes *classes, ObjectIndex table) {
    EdgeIndex edge = map_get(&classes->holders, table);
    return edge == NO_ID ? span_of("") : edge_variable(graph, edge);
}

/* A prototype of one of the table's functions, or NO_ID. */
static ObjectIndex some_method(const Graph *graph, ObjectIndex table) {
    ObjectIndex first = NO_ID;
    EACH_EDGE (graph, table, edge) {
        ObjectIndex proto = object_proto(graph, edge_target(graph, edge));
        if (proto != NO_ID &&
            (first == NO_ID || object_extra(graph, proto)->line < object_extra(graph, first)->line))
            first = proto;
        if (edge - graph->first_edges.items[table] > MOST_CLASS_EDGES)
            break;
    }
    return first;
}

static bool only_makes_weak(const Graph *graph, ObjectIndex metatable) {
    enum { FIELD_AND_KEY = 2 };
    return object_edge_count(graph, metatable) == FIELD_AND_KEY &&
           field(graph, metatable, "__mode") != NO_ID;
}

/* The base name of a source; for an init.lua, with its directory. */
static Span file_name(Span source) {
    Span name = span_after_last(source, "/");
    if (!span_is(name, "init.lua") || name.size == source.size)
        return name;
    Span directory = span_after_last((Span){source.bytes, source.size - name.size - 1}, "/");
    return (Span){directory.bytes, directory.size + 1 + name.size};
}

void metatable_name(const Graph *graph, const Classes *classes, ObjectIndex metatable,
                    ShortString *name) {
    ObjectIndex methods = field(graph, metatable, "__index");
    if (methods == NO_ID || object_type(graph, methods) != TYPE_TABLE)
        methods = metatable;
    Span found = declared_name(graph, classes, metatable);
    if (!found.size && only_makes_weak(graph, metatable))
        return;
    Span held_as = holder_name(graph, classes, metatable);
    if (!found.size && merit(held_as) < 2)
        found = declared_name(graph, classes, methods);
    Span methods_held_as = holder_name(graph, classes, methods);
    /* `Point` rather than `Point_mt`, but `Dog` rather than the `Animal` that it indexes. */
    bool extends = methods_held_as.size < held_as.size &&
                   span_equal(methods_held_as, (Span){held_as.bytes, methods_held_as.size});
    if (merit(methods_held_as) > merit(held_as) || (extends && merit(methods_held_as)))
        held_as = methods_held_as;
    if (!found.size && merit(held_as))
        found = held_as;
    short_string_add(name, found);
    ObjectIndex method = found.size ? NO_ID : some_method(graph, methods);
    if (method != NO_ID) {
        short_string_add(name, span_of("<"));
        short_string_add(
            name, file_name(pool_get(&graph->captions, object_extra(graph, method)->source)));
        short_string_add(name, span_of(">"));
    }
}
