#include "core/runtime/harvest.h"

#include "core/os/clock.h"
#include "core/os/symbols.h"
#include "core/runtime/names.h"
#include "core/runtime/natives.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    const Code *code;
    const Owners *owners;
    Profile *profile;
    Map by_content;    /* what a function shows, and its fingerprint */
    Map variant_count; /* by what it shows */
} Translation;

static Span final_name(const Code *code, FunctionId id, Label *scratch) {
    const CodeEntry *entry = &code->entries.items[id];
    if (entry->rank != NAME_NONE)
        return code_name(code, id);
    if (entry->kind == FUNCTION_LUA)
        return span_of("(anonymous)");
    symbol_name(entry->fingerprint, scratch);
    return label_span(scratch);
}

static FunctionId translate(Translation *translation, FunctionId id) {
    const CodeEntry *entry = &translation->code->entries.items[id];
    Profile *profile = translation->profile;
    /* The host's nameless entry point, such as the lua command's, is just the program. */
    if (entry->hosts_main && entry->rank == NAME_NONE)
        return NO_ID;
    Label scratch = {0};
    Span source = pool_get(&translation->code->strings, entry->source);
    Span owner =
        entry->kind == FUNCTION_LUA ? owners_find(translation->owners, source) : span_of("");
    Function function = {
        .name = profile_add_string(profile, final_name(translation->code, id, &scratch)),
        .source = profile_add_string(profile, source),
        .line = entry->line,
        .kind = entry->kind,
        .owner = owner.size ? profile_add_string(profile, owner) : NO_ID,
    };
    uint64_t appearance = hash_span(0, (Span){(const char *)&function, sizeof function});
    uint64_t content =
        hash_word(appearance, entry->kind == FUNCTION_NATIVE ? 0 : entry->fingerprint);
    FunctionId translated = map_get(&translation->by_content, content);
    if (translated != NO_ID)
        return translated;
    function.variant = map_get(&translation->variant_count, appearance) + 1;
    translated = profile_add_function(profile, function);
    if (!map_put(&translation->variant_count, appearance, function.variant) ||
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
    map_free(&translation.variant_count);
}

static void copy_tree(const Recording *recording, Profile *profile, Ids *cells) {
    FunctionId *by_node = tree_functions_in_use(&recording->tree);
    FunctionId *by_entry = calloc(recording->runtime->code.entries.count, sizeof *by_entry);
    if (by_node && by_entry && VEC_EXTEND(cells, recording->tree.cells.count) &&
        natives_hide_interpreter(&recording->runtime->code, &recording->tree, by_node)) {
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

static bool all_settled(const CallTree *tree, const Code *code) {
    for (size_t i = 1; i < tree->nodes.count; i++) {
        if (!code->entries.items[tree->nodes.items[i].function].settled)
            return false;
    }
    return true;
}

Status harvest(Recording *recording, const lua_State *running, Ids *cells, Profile **profile) {
    int64_t now = clock_monotonic();
    Code *code = &recording->runtime->code;
    if (!all_settled(&recording->tree, code))
        names_settle(code, running);
    Profile *built = profile_new(recording->facts);
    if (!built)
        return ENOMEM;
    built->facts.duration = now - recording->started;
    built->facts.lap_count = recording->laps.open.index;
    built->title =
        profile_add_string(built, (Span){recording->title.items, recording->title.count});
    bool with_open_lap = recording_keeps_lap(recording, now);
    if (!with_open_lap)
        laps_toggle_open(&recording->laps, &recording->tree);
    copy_tree(recording, built, cells);
    if (!with_open_lap)
        laps_toggle_open(&recording->laps, &recording->tree);
    if (!built->status) {
        copy_timeline(&recording->timeline,
                      with_open_lap ? recording->timeline.end : recording->lap_start.moment,
                      cells->items, built);
        laps_copy(&recording->laps, cells->items, built);
    }
    return profile_finish(built, profile);
}
