#include "lheap/analysis/class_survey.h"

#include <ctype.h>
#include <errno.h>

int name_merit(Span name) {
    static const char *const VAGUE[] = {"self",      "class",  "cls",         "klass",  "super",
                                        "base",      "parent", "mt",          "meta",   "metatable",
                                        "prototype", "proto",  "constructor", "methods"};
    for (size_t i = 0; i < COUNT_OF(VAGUE); i++) {
        if (span_is(name, VAGUE[i]))
            return 0;
    }
    if (name.size < 2 || name.bytes[0] == '_')
        return 0;
    return isupper((unsigned char)name.bytes[0]) ? 2 : 1;
}

static bool is_better(Span name, Span known) {
    if (name_merit(name) != name_merit(known))
        return name_merit(name) > name_merit(known);
    return name.size != known.size ? name.size < known.size : span_compare(name, known) < 0;
}

static bool note_holder(const Graph *graph, Classes *classes, ObjectIndex held, EdgeIndex edge) {
    EdgeIndex known = map_get(&classes->holders, held);
    Span name = edge_variable(graph, edge);
    if (!name.size || (known != NO_ID && !is_better(name, edge_variable(graph, known))))
        return true;
    return map_put(&classes->holders, held, edge);
}

/* A field of `whole` under a key such as `prototype`. */
typedef struct {
    ObjectIndex whole;
    ObjectIndex members;
    ClassLink link;
} Link;

typedef VEC(Link) Links;

static void mark_telling_keys(const Graph *graph, Classes *classes) {
    enum { LONGEST_TELLING_KEY = 14 };
    for (ObjectIndex object = 0; object < graph->objects.count; object++) {
        Span text = object_text(graph, object);
        if (text.size && text.size <= LONGEST_TELLING_KEY && text.bytes[0] >= '_' &&
            !object_text_is_cut(graph, object) &&
            (span_is(text, "__index") || span_is(text, "class") || class_link_of(text)))
            classes->traits.items[object] |= TRAIT_TELLING;
    }
}

/* For a field with a telling key. */
static bool mark_by_field(const Graph *graph, Classes *classes, Links *links, ObjectIndex table,
                          EdgeIndex edge) {
    ObjectIndex key = edge_name(graph, edge);
    ObjectIndex value = edge_target(graph, edge);
    if (object_type(graph, value) != TYPE_TABLE)
        return true;
    Span text = object_text(graph, key);
    bool is_own_metatable = value == object_follow(graph, table, EDGE_METATABLE);
    if (span_is(text, "class"))
        return !is_own_metatable || map_put(&classes->holders, CLASS_OF_INSTANCES(value), 0);
    if (span_is(text, "__index"))
        classes->traits.items[value] |= TRAIT_CLASS;
    ClassLink link = class_link_of(text);
    return link == LINK_NONE || link == LINK_TO_CLASS || value == table ||
           classes->traits.items[table] & TRAIT_MODULES ||
           VEC_PUSH(links, ((Link){table, value, link}));
}

static bool mark_classes(const Graph *graph, Classes *classes, Links *links) {
    mark_telling_keys(graph, classes);
    uint8_t *traits = classes->traits.items;
    const Graph flat = *graph; /* a copy, which stores to `traits` cannot change */
    ObjectIndex source = 0;
    for (EdgeIndex edge = 0; edge < flat.edges.count; edge++) {
        EdgeKind kind = edge_kind(&flat, edge);
        ObjectIndex key = kind == EDGE_FIELD ? edge_name(&flat, edge) : NO_ID;
        if (kind == EDGE_CONSTANT || kind == EDGE_METATABLE)
            traits[edge_target(&flat, edge)] |=
                kind == EDGE_CONSTANT ? TRAIT_CONSTANT : TRAIT_METATABLE;
        if (key == NO_ID || !(traits[key] & TRAIT_TELLING))
            continue;
        while (flat.first_edges.items[source + 1] <= edge)
            source++;
        if (!mark_by_field(graph, classes, links, source, edge))
            return false;
    }
    return true;
}

/* The table that a field such as `constructor` holds; else NO_ID. */
static ObjectIndex claimed_class(const Graph *graph, ObjectIndex members) {
    if (object_edge_count(graph, members) > MOST_CLASS_EDGES)
        return NO_ID;
    EACH_EDGE (graph, members, edge) {
        if (edge_kind(graph, edge) == EDGE_FIELD &&
            object_type(graph, edge_target(graph, edge)) == TYPE_TABLE &&
            class_link_of(edge_variable(graph, edge)) == LINK_TO_CLASS)
            return edge_target(graph, edge);
    }
    return NO_ID;
}

/* An instance or a subclass may hold its parent under such a key too. */
static bool holds_its_parent(const Graph *graph, Link link) {
    ObjectIndex metatable = object_follow(graph, link.whole, EDGE_METATABLE);
    return metatable == link.members || class_field(graph, metatable, "__index") == link.members;
}

/* Keeps the links with one table of members together, the most telling kind first. */
static int compare_links(const void *left, const void *right) {
    const Link *a = left;
    const Link *b = right;
    return a->members != b->members ? descending(b->members, a->members)
                                    : descending(b->link, a->link);
}

/* The only link of the most telling kind that is not to a parent; else NULL. */
static const Link *sole_link(const Graph *graph, const Link *links, size_t count) {
    const Link *sole = NULL;
    for (const Link *each = links; each < links + count && (!sole || each->link == sole->link);
         each++) {
        if (each->link == LINK_TO_BASE || holds_its_parent(graph, *each))
            continue;
        if (sole && sole->whole != each->whole)
            return NULL;
        sole = each;
    }
    return sole;
}

/* Takes the links with one table of members. Its class is the one that it points back to, or else
 * the only one that holds it. */
static bool pair_class(const Graph *graph, Classes *classes, const Link *links, size_t count) {
    ObjectIndex claimed = claimed_class(graph, links->members);
    const Link *found = links;
    while (found < links + count && found->whole != claimed)
        found++;
    found = found < links + count ? found : sole_link(graph, links, count);
    if (!found)
        return true;
    Link chosen = *found;
    bool is_class = chosen.whole == claimed || chosen.link == LINK_TO_MEMBERS;
    classes->traits.items[chosen.whole] |= is_class ? TRAIT_CLASS : TRAIT_NAMESAKE;
    return map_put(&classes->holders, CLASS_OF_MEMBERS(chosen.members), chosen.whole) &&
           (!is_class ||
            map_put(&classes->holders, MEMBERS_OF_CLASS(chosen.whole), chosen.members));
}

static bool pair_classes(const Graph *graph, Classes *classes, Links *links) {
    size_t count = 0;
    for (size_t i = 0; i < links->count; i++) {
        if (classes->traits.items[links->items[i].members] & (TRAIT_METATABLE | TRAIT_CLASS))
            links->items[count++] = links->items[i];
    }
    links->count = count;
    VEC_SORT(links, compare_links);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && links->items[end].members == links->items[first].members)
            end++;
        if (!pair_class(graph, classes, links->items + first, end - first))
            return false;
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
        else if (!(classes->traits.items[held] & (TRAIT_METATABLE | TRAIT_CLASS | TRAIT_NAMESAKE)))
            continue;
        if (held != NO_ID && !note_holder(graph, classes, held, edge))
            return false;
    }
    return true;
}

Status class_survey(const Graph *graph, Classes *classes) {
    Links links = {0};
    bool done = mark_classes(graph, classes, &links) && pair_classes(graph, classes, &links) &&
                find_holders(graph, classes);
    VEC_FREE(&links);
    for (size_t i = 0; done && i < graph->given_names.count; i++) {
        const GivenName *given = &graph->given_names.items[i];
        classes->traits.items[given->object] |= TRAIT_CLASS;
        done = map_put(&classes->holders, GIVEN_NAME(given->object), given->name);
    }
    return done ? STATUS_OK : ENOMEM;
}
