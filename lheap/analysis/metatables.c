#include "lheap/analysis/metatables.h"

#include "lheap/analysis/class_survey.h"

static ClassFields read_class(const Graph *graph, ObjectIndex table) {
    ClassFields fields = {0};
    if (table == NO_ID || object_edge_count(graph, table) > MOST_CLASS_EDGES)
        return fields;
    EACH_EDGE (graph, table, edge)
        class_fields_add(&fields, edge_class_field(graph, table, edge));
    return fields;
}

static ObjectIndex class_of_members(const Classes *classes, ObjectIndex table) {
    return map_get(&classes->holders, CLASS_OF_MEMBERS(table));
}

/* False if the table is only held under a key such as `mt`. */
static bool has_sure_class(const Classes *classes, ObjectIndex table) {
    ObjectIndex class = class_of_members(classes, table);
    return class != NO_ID && map_get(&classes->holders, MEMBERS_OF_CLASS(class)) == table;
}

static Span own_declared_name(const Graph *graph, const Classes *classes, ObjectIndex table) {
    StringId given = map_get(&classes->holders, GIVEN_NAME(table));
    if (given != NO_ID)
        return pool_get(&graph->captions, given);
    ClassFields fields = read_class(graph, table);
    const ObjectIndex parents[] = {object_follow(graph, table, EDGE_METATABLE),
                                   class_field(graph, table, "super"),
                                   class_field(graph, table, "_base")};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        ClassFields parent = read_class(graph, parents[i] == table ? NO_ID : parents[i]);
        class_fields_drop_inherited(&fields, &parent);
    }
    /* middleclass copies a parent's `__name` into the members of its subclasses. */
    ObjectIndex class = class_of_members(classes, table);
    if (class != NO_ID && class_field(graph, class, "__instanceDict") == table)
        fields.name.size = 0;
    bool means_its_name = map_get(&classes->holders, CLASS_OF_INSTANCES(table)) != NO_ID ||
                          map_get(&classes->holders, MEMBERS_OF_CLASS(table)) != NO_ID;
    return class_fields_name(&fields, means_its_name ? fields.plain_name : span_of(""));
}

static Span declared_name(const Graph *graph, const Classes *classes, ObjectIndex table) {
    Span name = own_declared_name(graph, classes, table);
    return name.size || !has_sure_class(classes, table)
               ? name
               : own_declared_name(graph, classes, class_of_members(classes, table));
}

static Span own_holder_name(const Graph *graph, const Classes *classes, ObjectIndex table) {
    EdgeIndex edge = table == NO_ID ? NO_ID : map_get(&classes->holders, table);
    return edge == NO_ID ? span_of("") : edge_variable(graph, edge);
}

static Span holder_name(const Graph *graph, const Classes *classes, ObjectIndex table) {
    Span own = own_holder_name(graph, classes, table);
    Span of_class = own_holder_name(graph, classes, class_of_members(classes, table));
    bool may_yield = !name_merit(own) || has_sure_class(classes, table);
    return may_yield && name_merit(of_class) > name_merit(own) ? of_class : own;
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
           class_field(graph, metatable, "__mode") != NO_ID;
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
    ObjectIndex methods = class_field(graph, metatable, "__index");
    if (methods == NO_ID || object_type(graph, methods) != TYPE_TABLE)
        methods = metatable;
    Span found = declared_name(graph, classes, metatable);
    if (!found.size && only_makes_weak(graph, metatable))
        return;
    Span held_as = holder_name(graph, classes, metatable);
    if (!found.size && name_merit(held_as) < 2)
        found = declared_name(graph, classes, methods);
    Span methods_held_as = holder_name(graph, classes, methods);
    /* `Point` rather than `Point_mt`, but `Dog` rather than the `Animal` that it indexes. */
    bool extends = methods_held_as.size < held_as.size &&
                   span_equal(methods_held_as, (Span){held_as.bytes, methods_held_as.size});
    if (name_merit(methods_held_as) > name_merit(held_as) ||
        (extends && name_merit(methods_held_as)))
        held_as = methods_held_as;
    if (!found.size && name_merit(held_as))
        found = held_as;
    short_string_add_name(name, found);
    ObjectIndex method = found.size ? NO_ID : some_method(graph, methods);
    if (method != NO_ID) {
        short_string_add(name, span_of("<"));
        short_string_add_name(
            name, file_name(pool_get(&graph->captions, object_extra(graph, method)->source)));
        short_string_add(name, span_of(">"));
    }
}
