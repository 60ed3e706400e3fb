/* Runs in a signal handler: no locks, malloc, stdio or Lua API. */
#include "core/runtime/code/origins.h"

#include "core/vm/definition.h"

enum { MOST_FRAMES_SEARCHED = 1000, DEEPEST_NESTING = 24 };
#define SEVERAL_PLACES STALE_ID

static void forget(Code *code, uintptr_t address) {
    map_replace(&code->by_address, address, STALE_ID);
    uint32_t origin = map_get(&code->origin_ids, address);
    if (origin != NO_ID)
        code->origins.items[origin] = (Origin){0};
}

void origins_adopt(Code *code, const void *object) {
    if (vm_is_marked(object))
        return;
    MarkLog *log = code->mark_log;
    forget(code, (uintptr_t)object);
    code->marks_seen += code->marks_seen == log->count;
    log->latest[log->count++ % COUNT_OF(log->latest)] = (uintptr_t)object;
    vm_mark(object);
}

/* Forgets what is known by address. Names from lprof.name are kept, as they cannot be found
 * again. */
static void forget_all(Code *code) {
    for (size_t i = 0; i < code->by_address.slots.count; i++) {
        MapSlot slot = code->by_address.slots.items[i];
        FunctionId id = slot.id_plus_one - 1;
        if (id < STALE_ID && code->entries.items[id].rank != NAME_GIVEN &&
            code->entries.items[id].shape != slot.key)
            forget(code, slot.key);
    }
    map_clear(&code->origin_ids);
    code->origins.count = 0;
}

void origins_catch_up(Code *code) {
    const MarkLog *log = code->mark_log;
    if (log->count - code->marks_seen > COUNT_OF(log->latest)) {
        forget_all(code);
        code->marks_seen = log->count;
    }
    for (; code->marks_seen < log->count; code->marks_seen++)
        forget(code, log->latest[code->marks_seen % COUNT_OF(log->latest)]);
}

/* Valid until the next call. NULL for lack of memory. */
static Origin *origin_of(Code *code, const Proto *proto) {
    uintptr_t key = vm_proto_key(proto);
    origins_adopt(code, proto);
    uint32_t id = map_get(&code->origin_ids, key);
    if (id != NO_ID)
        return &code->origins.items[id];
    if (!VEC_PUSH(&code->origins, (Origin){0}) ||
        !map_put(&code->origin_ids, key, (uint32_t)code->origins.count - 1))
        return NULL;
    return &code->origins.items[code->origins.count - 1];
}

static uint64_t name_key(Span source, Span name) {
    return hash_span(hash_span(0, source), name);
}

/* Notes that a source defines a name at a place. */
static void note_name(Code *code, Span source, Span name, uint32_t place) {
    uint32_t known = map_get(&code->namesakes, name_key(source, name));
    map_put(&code->namesakes, name_key(source, name),
            known == NO_ID || known == place ? place : SEVERAL_PLACES);
}

bool origins_have_namesakes(const Code *code, Span source, Span name) {
    return map_get(&code->namesakes, name_key(source, name)) == SEVERAL_PLACES;
}

static void tell_entry(Code *code, const Proto *proto, Origin origin) {
    FunctionId id = code_find_proto(code, proto);
    CodeEntry *entry = id == NO_ID ? NULL : &code->entries.items[id];
    if (!entry || entry->settled || entry->parent_known)
        return;
    entry->parent_known = true;
    entry->defined_as = origin.name;
    entry->table_key = origin.table_key;
    if (origin.name != NO_TEXT) {
        entry->name = origin.name;
        entry->rank = NAME_DEFINITION;
    }
}

static StringId intern(Code *code, Span text) {
    StringId id = text.size ? pool_intern(&code->strings, text) : NO_ID;
    return id == NO_ID ? NO_TEXT : id;
}

static void note_definition(void *context, const Definition *found) {
    Code *code = context;
    Origin *origin = origin_of(code, found->child);
    if (!origin)
        return;
    *origin = (Origin){intern(code, found->name), intern(code, found->table_key), found->ordinal,
                       true, origin->children_known};
    tell_entry(code, found->child, *origin);
    if (found->table_key.size) {
        ShortString scratch = {0};
        note_name(code, vm_proto_source(found->child, &scratch), found->name,
                  (uint32_t)vm_proto_first_line(found->child) + (found->ordinal % 128 << 24));
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it */
static void read_nested(Code *code, const Proto *parent, int levels) {
    Origin *origin = levels && vm_proto_child_count(parent) ? origin_of(code, parent) : NULL;
    if (!origin || origin->children_known)
        return;
    origin->children_known = true;
    vm_each_definition(parent, note_definition, code);
    for (size_t i = 0; i < vm_proto_child_count(parent); i++)
        read_nested(code, vm_proto_child(parent, i), levels - 1);
}

void origins_read(Code *code, const Proto *parent) {
    read_nested(code, parent, DEEPEST_NESTING);
}

static Origin known_origin(const Code *code, const Proto *proto) {
    uint32_t id = vm_is_marked(proto) ? map_get(&code->origin_ids, vm_proto_key(proto)) : NO_ID;
    return id == NO_ID ? (Origin){0} : code->origins.items[id];
}

/* Searches the stack, where the parent often still is when its child first runs. Later it may have
 * been collected. */
Origin origins_find(Code *code, const Proto *proto, const Interrupt *interrupt,
                    const Chain *chain) {
    Origin origin = known_origin(code, proto);
    int budget = MOST_FRAMES_SEARCHED;
    for (size_t i = chain->count; i-- > 0 && !origin.is_known;) {
        FrameWalk walk = vm_walk_interrupted(chain->threads[i], interrupt);
        for (Frame frame; budget > 0 && !origin.is_known && vm_next_frame(&walk, &frame);
             budget--) {
            if (frame.proto && vm_proto_may_contain(frame.proto, proto)) {
                origins_read(code, frame.proto);
                origin = known_origin(code, proto);
            }
        }
    }
    return origin;
}
