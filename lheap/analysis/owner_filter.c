#include "lheap/analysis/owner_filter.h"

#include "core/base/sink.h"
#include "core/profile/derive.h"
#include "lheap/analysis/ownership.h"

#include <errno.h>

typedef enum { STUB = 1, HELD_FROM_OUTSIDE = 2, ENVIRONMENT = 4, NAMED = 8 } Role;

typedef struct {
    const Snapshot *whole;
    const Graph *from;
    Graph *to;
    StringId owner;
    Ids owners;
    VEC(uint8_t) roles;
    Ids copies; /* by object: its new index, or NO_ID */
    bool out_of_memory;
} Cutter;

static void stored(Cutter *cutter, bool done) {
    cutter->out_of_memory |= !done;
}

static bool is_owned(const Cutter *cutter, ObjectIndex object) {
    return cutter->owners.items[object] == cutter->owner;
}

static StringId copy_text(Cutter *cutter, Span text) {
    StringId id = pool_intern(&cutter->to->captions, text);
    stored(cutter, id != NO_ID);
    return id;
}

static StringId copy_caption(Cutter *cutter, StringId caption) {
    return copy_text(cutter, pool_get(&cutter->from->captions, caption));
}

static void need(Cutter *cutter, ObjectIndex object) {
    if (object != NO_ID && !is_owned(cutter, object))
        cutter->roles.items[object] |= STUB | HELD_FROM_OUTSIDE;
}

static void note_edge(Cutter *cutter, ObjectIndex source, EdgeIndex edge) {
    const Graph *graph = cutter->from;
    const ShortestPaths *shortest_paths = &cutter->whole->shortest_paths;
    EdgeKind kind = edge_kind(graph, edge);
    ObjectIndex target = edge_target(graph, edge);
    if (!is_owned(cutter, source)) {
        if (is_owned(cutter, target) && is_live(shortest_paths, source) &&
            edge_retains(graph, shortest_paths, edge))
            cutter->roles.items[target] |= HELD_FROM_OUTSIDE;
        return;
    }
    if (kind == EDGE_METATABLE || (kind == EDGE_KEY && object_type(graph, target) == TYPE_STRING))
        need(cutter, target);
    if (EDGE_NAMINGS[kind] == NAMED_BY_STRING || EDGE_NAMINGS[kind] == NAMED_BY_OBJECT)
        need(cutter, edge_name(graph, edge));
    if (EDGE_NAMINGS[kind] == NAMED_BY_SLOT && is_owned(cutter, target))
        need(cutter, graph->stack_slots.items[edge_name(graph, edge)].variable);
}

static void choose_objects(Cutter *cutter) {
    const Graph *graph = cutter->from;
    for (ObjectIndex object = 0; object < graph->objects.count; object++) {
        EACH_EDGE (graph, object, edge) {
            note_edge(cutter, object, edge);
        }
    }
    for (size_t i = 0; i < graph->environments.count; i++)
        cutter->roles.items[graph->environments.items[i].object] |= ENVIRONMENT;
    for (ObjectIndex object = 0, count = 0; object < graph->objects.count; object++) {
        bool kept =
            object == STATE || is_owned(cutter, object) || cutter->roles.items[object] & STUB;
        cutter->copies.items[object] = kept ? count++ : NO_ID;
    }
}

static ObjectIndex copy_of(const Cutter *cutter, ObjectIndex object) {
    return object == NO_ID ? NO_ID : cutter->copies.items[object];
}

static uint32_t copy_edge_name(Cutter *cutter, EdgeIndex edge) {
    Naming naming = EDGE_NAMINGS[edge_kind(cutter->from, edge)];
    uint32_t name = edge_name(cutter->from, edge);
    Graph *to = cutter->to;
    if (naming == NAMED_BY_LITERAL) {
        stored(cutter, VEC_PUSH(&to->literals, cutter->from->literals.items[name]));
        return (uint32_t)to->literals.count - 1;
    }
    if (naming == NAMED_BY_SLOT) {
        StackSlot slot = cutter->from->stack_slots.items[name];
        slot =
            (StackSlot){copy_of(cutter, slot.variable), copy_of(cutter, slot.proto), slot.passing};
        stored(cutter, VEC_PUSH(&to->stack_slots, slot));
        return (uint32_t)to->stack_slots.count - 1;
    }
    return naming == NAMED_BY_STRING || naming == NAMED_BY_OBJECT ? copy_of(cutter, name) : name;
}

static void add_edge(Cutter *cutter, uint8_t kind, ObjectIndex target, uint32_t name) {
    stored(cutter, VEC_PUSH(&cutter->to->edges, ((Edge){copy_of(cutter, target), name})) &&
                       VEC_PUSH(&cutter->to->edge_kinds, kind));
}

static void copy_edges(Cutter *cutter, ObjectIndex object) {
    const Graph *graph = cutter->from;
    EACH_EDGE (graph, object, edge) {
        ObjectIndex target = edge_target(graph, edge);
        if (is_owned(cutter, object) && copy_of(cutter, target) != NO_ID)
            add_edge(cutter, graph->edge_kinds.items[edge], target, copy_edge_name(cutter, edge));
    }
    for (ObjectIndex held = 1; object == STATE && held < graph->objects.count; held++) {
        uint8_t role = cutter->roles.items[held];
        if (role & HELD_FROM_OUTSIDE)
            add_edge(cutter, role & ENVIRONMENT && !(role & STUB) ? EDGE_GLOBALS : EDGE_OUTSIDE,
                     held, 0);
    }
    stored(cutter, VEC_PUSH(&cutter->to->first_edges, (uint32_t)cutter->to->edges.count));
}

static void copy_object(Cutter *cutter, ObjectIndex index) {
    const Graph *from = cutter->from;
    Graph *to = cutter->to;
    bool owned = is_owned(cutter, index);
    Object object =
        owned ? from->objects.items[index] : (Object){.type = from->objects.items[index].type};
    if (object.type == TYPE_STRING) {
        object.text.start = to->text.count & 0xFFFFFFFFFF;
        object.text.size = from->objects.items[index].text.size;
        object.text_is_cut = from->objects.items[index].text_is_cut;
        stored(cutter, !sink_to_vec(&to->text.any, object_text(from, index)));
    } else if (type_has_extra(object_type(from, index))) {
        Extra extra = owned ? *object_extra(from, index) : (Extra){0};
        extra.name = copy_caption(cutter, extra.name);
        extra.source = copy_caption(cutter, extra.source);
        extra.owner = copy_caption(cutter, extra.owner);
        object.extra = to->extras.count;
        stored(cutter, VEC_PUSH(&to->extras, extra));
    }
    to->bytes += object.bytes;
    stored(cutter,
           VEC_PUSH(&to->objects, object) && VEC_PUSH(&to->serials, object_serial(from, index)));
    if (owned && object_external(from, index))
        stored(cutter, !graph_add_external(
                           to, (External){copy_of(cutter, index), object_external(from, index)}));
}

/* Stores the class's name, since the field or variable that it came from may be filtered out. */
static void keep_class_name(Cutter *cutter, ObjectIndex instance) {
    const Classes *classes = &cutter->whole->classes;
    ObjectIndex metatable = object_follow(cutter->from, instance, EDGE_METATABLE);
    if (!(classes->traits.items[instance] & TRAIT_INSTANCE) ||
        cutter->roles.items[metatable] & NAMED ||
        (!is_owned(cutter, metatable) && cutter->owners.items[metatable] != SHARED))
        return;
    cutter->roles.items[metatable] |= NAMED;
    GivenName given = {copy_of(cutter, metatable),
                       copy_text(cutter, class_name(classes, instance))};
    stored(cutter, VEC_PUSH(&cutter->to->given_names, given));
}

/* The new profile has only the line that made each object, unless that is another owner's. */
static CellId copy_site(Cutter *cutter, Profile *profile, ObjectIndex object) {
    const Graph *from = cutter->from;
    Site site = is_owned(cutter, object) ? object_site(from, object) : (Site){NO_ID, 0};
    StringId owner =
        site.function == NO_ID ? NO_ID : profile_function(from->allocations, site.function).owner;
    if (site.function == NO_ID ||
        (owner != NO_ID && !span_equal(profile_string(from->allocations, owner),
                                       ownership_name(from, cutter->owner))))
        return NO_ID;
    NodeId node = tree_child(&profile->tree, ROOT,
                             profile_copy_function(profile, from->allocations, site.function));
    int64_t bytes = object_bytes(from, object);
    return profile_add_cell(profile, (Cell){node, site.line, .values = {bytes, 1, bytes, 1}});
}

static bool copy_sites(Cutter *cutter) {
    Profile *profile = profile_new((ProfileFacts){.kind = PROFILE_ALLOC});
    if (!profile)
        return false;
    profile->title = profile_add_string(profile, span_of(""));
    for (ObjectIndex object = 0; object < cutter->copies.count; object++) {
        if (copy_of(cutter, object) != NO_ID &&
            !VEC_PUSH(&cutter->to->sites, copy_site(cutter, profile, object)))
            profile_fail(profile, ENOMEM);
    }
    return !profile_finish(profile, &profile) && !graph_take_allocations(cutter->to, profile);
}

static void cut(Cutter *cutter) {
    const Graph *from = cutter->from;
    choose_objects(cutter);
    stored(cutter, VEC_PUSH(&cutter->to->first_edges, 0));
    for (ObjectIndex object = 0; object < from->objects.count && !cutter->out_of_memory; object++) {
        if (copy_of(cutter, object) == NO_ID)
            continue;
        copy_object(cutter, object);
        copy_edges(cutter, object);
        if (is_owned(cutter, object))
            keep_class_name(cutter, object);
    }
    for (size_t i = 0; i < from->environments.count; i++) {
        GivenName given = from->environments.items[i];
        if (given.name == cutter->owner && is_owned(cutter, given.object))
            stored(cutter, VEC_PUSH(&cutter->to->environments,
                                    ((GivenName){copy_of(cutter, given.object),
                                                 copy_caption(cutter, given.name)})));
    }
    stored(cutter, !from->allocations || copy_sites(cutter));
    stored(cutter, !warnings_add_all(&cutter->to->warnings, &from->warnings));
    cutter->to->sizes = from->sizes;
    cutter->to->gc_bytes = from->gc_bytes;
    cutter->to->bytes_before = from->bytes_before;
    cutter->to->rss = from->rss;
    cutter->to->process = from->process;
    cutter->to->collected = from->collected;
    cutter->to->at_exit = from->at_exit;
}

Status owner_filter_apply(Snapshot *whole, Span owner, Snapshot **filtered) {
    const Graph *from = &whole->graph;
    Snapshot *taken = snapshot_new();
    Cutter cutter = {whole, from, taken ? &taken->graph : NULL,
                     span_is(owner, SHARED_OWNER) ? SHARED : pool_find(&from->captions, owner)};
    Status status = taken ? graph_init(cutter.to, pool_get(&from->captions, from->title)) : ENOMEM;
    if (!status)
        status = snapshot_prepare(whole, NEED_SHORTEST_PATHS | NEED_CLASSES);
    if (!status)
        status = ownership_compute(whole, &cutter.owners);
    if (!status && VEC_LARGE(&cutter.roles, from->objects.count) &&
        VEC_LARGE(&cutter.copies, from->objects.count))
        cut(&cutter);
    if (!status && (!cutter.copies.count || cutter.out_of_memory))
        status = ENOMEM;
    VEC_FREE(&cutter.owners);
    VEC_FREE(&cutter.roles);
    VEC_FREE(&cutter.copies);
    if (status)
        snapshot_release(taken);
    else
        *filtered = taken;
    return status;
}
