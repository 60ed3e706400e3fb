#include "core/runtime/recording/profile_builder.h"

#include "core/os/clock.h"
#include "core/os/symbols.h"
#include "core/runtime/code/native_names.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    const Code *code;
    const Owners *owners;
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
        Symbol symbol = symbol_at(entry->shape);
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
    /* The host's nameless entry point, such as the lua command's, is just the program. */
    if (entry->hosts_main && entry->rank == NAME_NONE)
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
static void translate_nodes(const Recording *recording, Profile *profile, FunctionId *by_node,
                            FunctionId *by_entry) {
    const Runtime *runtime = recording->runtime;
    Translation translation = {&runtime->code, &runtime->owners, profile};
    size_t nodes = recording->tree.nodes.count;
    for (size_t i = 1; i < nodes; i++) {
        if (by_node[i] != NO_ID)
            by_entry[by_node[i]] = 1;
    }
    for (FunctionId id = 0; id < runtime->code.entries.count; id++)
        by_entry[id] = by_entry[id] ? translate(&translation, id) : NO_ID;
    for (size_t i = 1; i < nodes; i++)
        by_node[i] = by_node[i] == NO_ID ? NO_ID : by_entry[by_node[i]];
    map_free(&translation.by_content);
    map_free(&translation.first_twins);
    map_free(&translation.variant_count);
}

static void copy_tree(const Recording *recording, Profile *profile, Ids *cells) {
    FunctionId *by_node = tree_functions_in_use(&recording->tree);
    FunctionId *by_entry = calloc(recording->runtime->code.entries.count, sizeof *by_entry);
    if (by_node && by_entry && VEC_EXTEND(cells, recording->tree.cells.count) &&
        native_names_hide_interpreter(&recording->runtime->code, &recording->tree, by_node)) {
        translate_nodes(recording, profile, by_node, by_entry);
        profile_add_tree(profile, &recording->tree, by_node, 1, cells->items);
    } else {
        profile_fail(profile, ENOMEM);
    }
    free(by_node);
    free(by_entry);
}

static void copy_timeline(const Ring *timeline, size_t end, const CellId *cells, Profile *profile) {
    for (size_t i = timeline->first; i < end; i++) {
        Moment moment = *(const Moment *)ring_at(timeline, sizeof moment, TIMELINE_CAPACITY, i);
        moment.cell = cells[moment.cell];
        if (!VEC_PUSH(&profile->timeline, moment))
            profile_fail(profile, ENOMEM);
    }
}

static void shift_by_tail(CallTree *tree, Tail tail, int sign) {
    const TailPart parts[] = {tail.placed, tail.unknown};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].time && parts[i].cell != NO_ID)
            tree->cells.items[parts[i].cell].values[METRIC_TIME] += sign * parts[i].time;
    }
}

static void lengthen_last_moment(Profile *profile, CellId cell, int64_t time) {
    Moment *last =
        profile->timeline.count ? &profile->timeline.items[profile->timeline.count - 1] : NULL;
    if (last && last->cell == cell) {
        last->weight += time;
        last->end = larger(last->end, profile->facts.duration);
    }
}

static bool all_settled(const CallTree *tree, const Code *code) {
    for (size_t i = 1; i < tree->nodes.count; i++) {
        if (!code->entries.items[tree->nodes.items[i].function].settled)
            return false;
    }
    return true;
}

Status profile_build(Recording *recording, const lua_State *running, Ids *cells,
                     Profile **profile) {
    Code *code = &recording->runtime->code;
    if (!all_settled(&recording->tree, code))
        runtime_settle_names(recording->runtime, running);
    Profile *built = profile_new(recording->facts);
    if (!built)
        return ENOMEM;
    built->facts.duration = recording->ended - recording->started;
    built->facts.host_frame_count = recording->host_frames.open.index;
    built->title =
        profile_add_string(built, (Span){recording->title.items, recording->title.count});
    bool with_open_host_frame = recording_keeps_host_frame(recording, recording->ended);
    Tail tail = with_open_host_frame ? recording->tail : (Tail){0};
    if (!with_open_host_frame)
        host_frames_toggle_open(&recording->host_frames, &recording->tree);
    shift_by_tail(&recording->tree, tail, 1);
    copy_tree(recording, built, cells);
    shift_by_tail(&recording->tree, tail, -1);
    if (!with_open_host_frame)
        host_frames_toggle_open(&recording->host_frames, &recording->tree);
    if (!built->status) {
        copy_timeline(&recording->timeline,
                      with_open_host_frame ? recording->timeline.end
                                           : recording->host_frame_start.moment,
                      cells->items, built);
        if (tail.placed.time)
            lengthen_last_moment(built, cells->items[tail.placed.cell], tail.placed.time);
        host_frames_copy(&recording->host_frames, cells->items, built);
        bool uncounted = recording->host_frames.open.index && !recording->runtime->counter;
        doubts_put_warnings(recording->doubts | doubt_if(uncounted, DOUBT_UNCOUNTED_FRAMES), built);
    }
    return profile_finish(built, profile);
}
