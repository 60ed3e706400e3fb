#include "core/runtime/harvest.h"

#include "core/os/machine.h"
#include "core/runtime/names.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    const Code *code;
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
    machine_symbol((const void *)entry->fingerprint, scratch);
    return label_span(scratch);
}

static FunctionId translate(Translation *translation, FunctionId id) {
    const CodeEntry *entry = &translation->code->entries.items[id];
    Profile *profile = translation->profile;
    /* The host's nameless entry point, such as the lua command's, is just the program. */
    if (entry->hosts_main && entry->rank == NAME_NONE)
        return NO_ID;
    Label scratch = {0};
    Function function = {
        .name = profile_add_string(profile, final_name(translation->code, id, &scratch)),
        .source = profile_add_string(profile, pool_get(&translation->code->strings, entry->source)),
        .line = entry->line,
        .kind = entry->kind,
    };
    uint64_t appearance = hash_span(0, (Span){(const char *)&function, sizeof function});
    uint64_t content = hash_word(appearance, entry->fingerprint);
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

static void copy_tree(const Recording *recording, Profile *profile, FunctionId *functions,
                      CellId *cells) {
    const CallTree *tree = &recording->tree;
    Translation translation = {.code = &recording->runtime->code, .profile = profile};
    for (size_t i = 1; i < tree->nodes.count; i++)
        functions[tree->nodes.items[i].function] = 1;
    for (FunctionId id = 0; id < translation.code->entries.count; id++)
        functions[id] = functions[id] ? translate(&translation, id) : NO_ID;
    profile_add_tree(profile, tree, functions, 1, cells);
    map_free(&translation.by_content);
    map_free(&translation.variant_count);
    if (!VEC_EXTEND(&profile->timeline, recording->timeline.ring.count))
        profile_fail(profile, ENOMEM);
    for (size_t i = 0; i < profile->timeline.count; i++) {
        profile->timeline.items[i] = timeline_at(&recording->timeline, i);
        profile->timeline.items[i].cell = cells[profile->timeline.items[i].cell];
    }
}

static bool all_settled(const CallTree *tree, const Code *code) {
    for (size_t i = 1; i < tree->nodes.count; i++) {
        if (!code->entries.items[tree->nodes.items[i].function].settled)
            return false;
    }
    return true;
}

Status harvest(const Recording *recording, const lua_State *running, Profile **profile) {
    Code *code = &recording->runtime->code;
    if (!all_settled(&recording->tree, code))
        names_settle(code, running);
    Profile *built = profile_new(recording->facts);
    if (!built)
        return ENOMEM;
    built->title =
        profile_add_string(built, (Span){recording->title.items, recording->title.count});
    FunctionId *functions = calloc(code->entries.count, sizeof *functions);
    CellId *cells = calloc(recording->tree.cells.count + 1, sizeof *cells);
    if (functions && cells)
        copy_tree(recording, built, functions, cells);
    else
        profile_fail(built, ENOMEM);
    free(functions);
    free(cells);
    return profile_finish(built, profile);
}
