#include "core/runtime/names/translation.h"

#include <errno.h>

typedef struct {
    const Code *code;
    const Owners *owners;
    Symbolizer symbolizer;
    Profile *profile;
    uintptr_t last_symbol_address;
    StringId last_symbol;
    Map by_content;    /* by appearance (name, source, line and so on), shape and twin */
    Map first_twins;   /* by appearance and shape */
    Map variant_count; /* by appearance */
} Translation;

static StringId add_name(Translation *translation, FunctionId id) {
    const CodeEntry *entry = &translation->code->entries.items[id];
    if (entry->rank != NAME_NONE || entry->kind == FUNCTION_LUA)
        return profile_add_string(translation->profile, entry->rank
                                                            ? code_name(translation->code, id)
                                                            : span_of("(anonymous)"));
    /* The closures of one C function come in a row, and a symbol is slow to find. */
    if (translation->last_symbol_address != entry->shape) {
        Symbol symbol = translation->symbolizer.find(translation->symbolizer.context, entry->shape);
        profile_fail(translation->profile, symbol.name ? STATUS_OK : ENOMEM);
        translation->last_symbol =
            profile_add_string(translation->profile, span_of(symbol.name ? symbol.name : ""));
        translation->last_symbol_address = entry->shape;
        free(symbol.name);
    }
    return translation->last_symbol;
}

/* The key by which entries merge into one function. Twins (see CodeEntry) get different keys,
 * except that a group's first twin shares the key of the entries that have no `twin`. */
static uint64_t content_of(Translation *translation, FunctionId id, uint64_t appearance) {
    const CodeEntry *entries = translation->code->entries.items;
    uint64_t group =
        hash_word(appearance, entries[id].kind == FUNCTION_NATIVE ? 0 : entries[id].shape);
    if (!entries[id].twin)
        return group;
    FunctionId first = map_get(&translation->first_twins, group);
    if (first == NO_ID && !map_put(&translation->first_twins, group, id))
        profile_fail(translation->profile, ENOMEM);
    return first == NO_ID || entries[first].twin == entries[id].twin
               ? group
               : hash_word(group, entries[id].twin);
}

/* Stripped code without a name looks like any other at that line. So that `merge` and `diff` pair
 * the right ones, its variant number comes from its content, not from the order in which it ran. */
static uint32_t first_variant(const CodeEntry *entry, Span source) {
    enum { STARTS = 99999, ROOM_FOR_TWINS = 100 };
    bool has_own_name = entry->rank > NAME_CALL_SITE && entry->line;
    return entry->kind == FUNCTION_LUA && span_is(source, "?") && !has_own_name
               ? (uint32_t)(entry->shape % STARTS + 1) * ROOM_FOR_TWINS
               : 0;
}

static FunctionId translate(Translation *translation, FunctionId id) {
    const CodeEntry *entry = &translation->code->entries.items[id];
    Profile *profile = translation->profile;
    if (code_is_hosts_entry(entry))
        return NO_ID;
    Span source = code_text(translation->code, entry->source);
    Span owner =
        entry->kind == FUNCTION_LUA ? owners_find(translation->owners, source) : span_of("");
    Function function = {
        .name = add_name(translation, id),
        .source = profile_add_string(profile, source),
        .line = entry->line,
        .kind = entry->kind,
        .owner = owner.size ? profile_add_string(profile, owner) : NO_ID,
    };
    uint64_t appearance = hash_span(0, (Span){(const char *)&function, sizeof function});
    uint64_t content = content_of(translation, id, appearance);
    FunctionId translated = map_get(&translation->by_content, content);
    if (translated != NO_ID)
        return translated;
    uint32_t first = first_variant(entry, source);
    uint32_t earlier = map_get(&translation->variant_count, hash_word(appearance, first)) + 1;
    function.variant = first + earlier;
    translated = profile_add_function(profile, function);
    if (!map_put(&translation->variant_count, hash_word(appearance, first), earlier) ||
        !map_put(&translation->by_content, content, translated))
        profile_fail(profile, ENOMEM);
    return translated;
}

/* Entries are translated in their own order, so that variants keep their numbers between profiles.
 */
void translate_entries(const Code *code, const Owners *owners, Symbolizer symbolizer,
                       FunctionId *ids, size_t count, Profile *profile) {
    FunctionId *by_entry = calloc(code->entries.count, sizeof *by_entry);
    if (!by_entry) {
        profile_fail(profile, ENOMEM);
        return;
    }
    Translation translation = {code, owners, symbolizer, profile};
    for (size_t i = 0; i < count; i++) {
        if (ids[i] != NO_ID)
            by_entry[ids[i]] = 1;
    }
    for (FunctionId id = 0; id < code->entries.count; id++)
        by_entry[id] = by_entry[id] ? translate(&translation, id) : NO_ID;
    for (size_t i = 0; i < count; i++)
        ids[i] = ids[i] == NO_ID ? NO_ID : by_entry[ids[i]];
    map_free(&translation.by_content);
    map_free(&translation.first_twins);
    map_free(&translation.variant_count);
    free(by_entry);
}
