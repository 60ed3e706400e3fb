#include "lheap/analysis/classes.h"

#include "core/base/identifier.h"
#include "core/base/sort.h"
#include "core/base/units.h"
#include "lheap/analysis/class_survey.h"
#include "lheap/analysis/long_keys.h"
#include "lheap/analysis/metatables.h"

#include <errno.h>

enum { MOST_RECORD_KEYS = 64, KEYS_SHOWN = 5 };

typedef struct {
    const Graph *graph;
    Classes *classes;
    Map by_shape;
    Map by_metatable; /* a class id, or `nameless` */
    StringId type_names[TYPE_COUNT];
    StringId nameless;
    StringId array;
    Map root_kinds; /* for the globals and the registry of each state: the kind of its edge */
    bool out_of_memory;
} Namer;

typedef struct {
    size_t strings;
    size_t fixed;
    size_t constants;
    size_t other_keys;
    uint64_t digest; /* of the fixed keys, in any order */
} Keys;

/* Only its start counts, since that is all that every snapshot has of a long key. */
static bool is_word(Span key) {
    Span start = text_start(key, START_OF_A_NAME);
    for (size_t i = 0; i < start.size; i++) {
        if (!is_name_letter(start.bytes[i]))
            return false;
    }
    return start.size;
}

static StringId intern(Namer *namer, Span name) {
    StringId id = pool_intern(&namer->classes->names, name);
    namer->out_of_memory |= id == NO_ID;
    return id == NO_ID ? 0 : id;
}

static StringId remember(Namer *namer, Map *map, uint64_t key, const ShortString *name) {
    StringId id = intern(namer, short_string_span(name));
    namer->out_of_memory |= !map_put(map, key, id);
    return id;
}

static Keys count_keys(Namer *namer, ObjectIndex table) {
    const Graph *graph = namer->graph;
    uint8_t *traits = namer->classes->traits.items;
    Keys keys = {0};
    EACH_EDGE (graph, table, edge) {
        EdgeKind kind = edge_kind(graph, edge);
        ObjectIndex key = edge_target(graph, edge);
        if (kind != EDGE_KEY || object_type(graph, key) != TYPE_STRING) {
            keys.other_keys += kind == EDGE_KEY || (kind >= EDGE_FLOAT && kind <= EDGE_POINTER);
            continue;
        }
        if (!(traits[key] & TRAIT_SPELLED)) {
            traits[key] |= TRAIT_SPELLED | (is_word(object_text(graph, key)) ? TRAIT_WORD : 0);
            namer->out_of_memory |= !long_keys_note(namer->classes, object_text(graph, key));
        }
        keys.strings++;
        keys.constants += (traits[key] & TRAIT_CONSTANT) != 0;
        if (traits[key] & (TRAIT_CONSTANT | TRAIT_WORD)) {
            keys.fixed++;
            keys.digest += hash_word(0, key + 1);
        }
    }
    /* Many keys suggest a dictionary, unless the code mentions them, as it does a module's. */
    if (keys.strings > MOST_RECORD_KEYS && keys.constants < keys.strings / 4 &&
        map_get(&namer->root_kinds, table) == NO_ID)
        traits[table] |= TRAIT_DICTIONARY;
    return keys;
}

static int compare_spans(const void *left, const void *right) {
    return span_compare(*(const Span *)left, *(const Span *)right);
}

static StringId name_shape(Namer *namer, ObjectIndex table, uint64_t digest) {
    const Graph *graph = namer->graph;
    Span keys[MOST_RECORD_KEYS];
    size_t count = 0;
    EACH_EDGE (graph, table, edge) {
        ObjectIndex key = edge_target(graph, edge);
        if (edge_kind(graph, edge) == EDGE_KEY && object_type(graph, key) == TYPE_STRING)
            keys[count++] = object_text(graph, key);
    }
    sort_stably(keys, count, sizeof *keys, compare_spans);
    ShortString name = {0};
    for (size_t i = 0; i < count && i <= KEYS_SHOWN; i++) {
        short_string_add(&name, span_of(i ? "," : "{"));
        short_string_add_name(&name, i < KEYS_SHOWN || i + 1 == count ? keys[i] : span_of("..."));
    }
    short_string_add(&name, span_of("}"));
    return remember(namer, &namer->by_shape, digest, &name);
}

static StringId plain_class(Namer *namer, ObjectIndex table, const Keys *keys) {
    const Object *object = &namer->graph->objects.items[table];
    const HeapSizes *sizes = &namer->graph->sizes;
    if (keys->strings && keys->strings == keys->fixed && keys->strings <= MOST_RECORD_KEYS) {
        StringId known = map_get(&namer->by_shape, keys->digest);
        return known != NO_ID ? known : name_shape(namer, table, keys->digest);
    }
    bool has_elements = object->bytes > sizes->headers[TYPE_TABLE] +
                                            table_hash_bytes(namer->graph, object) +
                                            sizes->array_extra +
                                            (uint64_t)object->unused_slots[0] * sizes->array_slot;
    return has_elements && !keys->strings && !keys->other_keys ? namer->array
                                                               : namer->type_names[TYPE_TABLE];
}

static StringId class_of_instance(Namer *namer, ObjectIndex object) {
    ObjectIndex metatable = object_follow(namer->graph, object, EDGE_METATABLE);
    StringId known =
        metatable == NO_ID ? namer->nameless : map_get(&namer->by_metatable, metatable);
    if (known == NO_ID) {
        ShortString name = {0};
        metatable_name(namer->graph, namer->classes, metatable, &name);
        known = remember(namer, &namer->by_metatable, metatable, &name);
    }
    if (known != namer->nameless)
        namer->classes->traits.items[object] |= TRAIT_INSTANCE;
    return known;
}

static StringId class_of_class(Namer *namer, ObjectIndex table) {
    ShortString name = {0};
    short_string_add(&name, span_of("class "));
    size_t prefix = name.size;
    metatable_name(namer->graph, namer->classes, table, &name);
    return name.size > prefix ? intern(namer, short_string_span(&name)) : namer->nameless;
}

static StringId class_of_table(Namer *namer, ObjectIndex table) {
    Keys keys = count_keys(namer, table);
    uint32_t root = map_get(&namer->root_kinds, table);
    if (root != NO_ID)
        return intern(namer, span_of(root == EDGE_GLOBALS ? "(globals)" : "(registry)"));
    StringId name = namer->nameless;
    if (namer->classes->traits.items[table] & (TRAIT_CLASS | TRAIT_METATABLE))
        name = class_of_class(namer, table);
    if (name == namer->nameless)
        name = class_of_instance(namer, table);
    return name == namer->nameless ? plain_class(namer, table, &keys) : name;
}

static void name_objects(Namer *namer) {
    const Graph *graph = namer->graph;
    namer->nameless = intern(namer, span_of(""));
    namer->array = intern(namer, span_of("array"));
    for (ObjectType type = 0; type < TYPE_COUNT; type++)
        namer->type_names[type] = intern(namer, span_of(TYPE_NAMES[type]));
    for (ObjectIndex object = 0; object < graph->objects.count && !namer->out_of_memory; object++) {
        ObjectType type = object_type(graph, object);
        StringId name = type == TYPE_TABLE ? class_of_table(namer, object) : namer->nameless;
        if (type == TYPE_USERDATA)
            name = class_of_instance(namer, object);
        namer->classes->of.items[object] = name == namer->nameless ? namer->type_names[type] : name;
    }
}

/* C libraries name their entries, as in "mylib.cache", although no Lua code spells those names. */
static void mark_registry_names(Namer *namer, ObjectIndex registry) {
    const Graph *graph = namer->graph;
    EACH_EDGE (graph, registry, edge) {
        Span key = edge_kind(graph, edge) == EDGE_FIELD ? edge_variable(graph, edge) : span_of("");
        size_t at = 0;
        while (at < key.size && (key.bytes[at] < '0' || key.bytes[at] > '9'))
            at++;
        if (key.size && at == key.size)
            namer->classes->traits.items[edge_name(graph, edge)] |= TRAIT_WORD;
    }
}

static bool find_roots(Namer *namer) {
    const Graph *graph = namer->graph;
    EACH_EDGE (graph, STATE, edge) {
        EdgeKind kind = edge_kind(graph, edge);
        ObjectIndex table = edge_target(graph, edge);
        if ((kind == EDGE_GLOBALS || kind == EDGE_REGISTRY) &&
            !map_put(&namer->root_kinds, table, kind))
            return false;
        ObjectIndex modules = kind == EDGE_REGISTRY ? object_field(graph, table, "_LOADED") : NO_ID;
        if (kind == EDGE_REGISTRY)
            mark_registry_names(namer, table);
        if (modules != NO_ID)
            namer->classes->traits.items[modules] |= TRAIT_MODULES;
    }
    return true;
}

Status classes_compute(const Graph *graph, Classes *classes) {
    Namer namer = {graph, classes};
    namer.out_of_memory = !VEC_LARGE(&classes->of, graph->objects.count) ||
                          !VEC_LARGE(&classes->traits, graph->objects.count) ||
                          !find_roots(&namer) || class_survey(graph, classes);
    name_objects(&namer);
    map_free(&namer.root_kinds);
    map_free(&namer.by_shape);
    map_free(&namer.by_metatable);
    if (namer.out_of_memory)
        classes_free(classes);
    return namer.out_of_memory ? ENOMEM : STATUS_OK;
}

void classes_free(Classes *classes) {
    pool_free(&classes->names);
    VEC_FREE(&classes->of);
    VEC_FREE(&classes->traits);
    map_free(&classes->holders);
    map_free(&classes->key_starts);
}

/* A bit for each key of `{x,y}`; none for other names. */
static uint64_t key_bits(Span name) {
    uint64_t bits = 0;
    for (size_t start = 1, at = 1; at < name.size && name.bytes[0] == '{'; at++) {
        if (name.bytes[at] == ',' || name.bytes[at] == '}') {
            bits |= (uint64_t)1 << hash_span(0, (Span){name.bytes + start, at - start}) % 64;
            start = at + 1;
        }
    }
    return bits;
}

bool classes_are_kin(Span a, Span b) {
    uint64_t shared = key_bits(a) & key_bits(b);
    return span_equal(a, b) || (shared && (shared == key_bits(a) || shared == key_bits(b)));
}

Span proto_name(const Graph *graph, const Classes *classes, ObjectIndex proto) {
    const Extra *extra = object_extra(graph, proto);
    if (extra->name || !extra->line)
        return extra->name ? pool_get(&graph->captions, extra->name) : span_of("main chunk");
    EdgeIndex holder = map_get(&classes->holders, proto);
    return holder == NO_ID ? span_of("") : edge_variable(graph, holder);
}

void proto_place(const Graph *graph, ObjectIndex proto, ShortString *text) {
    const Extra *extra = object_extra(graph, proto);
    Span source = pool_get(&graph->captions, extra->source);
    ShortString line = units_decimal(extra->line, 0);
    short_string_add_source(text, source);
    if (extra->line)
        short_string_add_member(text, ":", short_string_span(&line));
}
