/* Names a state's functions as it is done from inside. The state may be running meanwhile: what is
 * torn then leads to no function that we know, and so names nothing. */
#include "attach/reader/state.h"
#include "core/os/small_file.h"
#include "core/os/target_files.h"
#include "core/profile/line_digests.h"
#include "core/runtime/names/names.h"
#include "core/runtime/names/translation.h"
#include "core/vm/outside/recognize.h"

#include <errno.h>

enum { READS = 1 << 24, FAULTS = 4096, READ_AHEAD = 1024 };

static void find_builtins(void *context) {
    ReadState *state = context;
    if (vm_is_open_state((const void *)state->common.global))
        vm_find_builtins(main_thread(state), &state->makers);
}

/* A function may have been sampled before it was known to be a builtin. */
static void rename_builtins(void *context) {
    Code *code = context;
    for (FunctionId id = 0; id < code->entries.count; id++) {
        CodeEntry *entry = &code->entries.items[id];
        if (entry->kind == FUNCTION_C && !entry->settled && !entry->property_of &&
            is_builtin((const void *)entry->shape)) {
            code_rename(code, id, builtin_name((const void *)entry->shape), NAME_FIXED);
            entry->settled = true;
        }
    }
}

typedef struct {
    const ReadState *state;
    NameSearch search;
} Search;

static void search_state(void *context) {
    Search *naming = context;
    if (vm_is_open_state((const void *)naming->state->common.global))
        name_search_run(&naming->search, main_thread(naming->state));
}

static void improve(void *search) {
    names_improve(search);
}

static void use_files_of(const Target *target) {
    small_files_use_directories(target->root, target->working_directory);
}

void reader_find_names(ForeignState *common) {
    ReadState *state = (ReadState *)common;
    size_t read_ahead = common->mirror->read_ahead;
    common->mirror->read_ahead = read_ahead ? read_ahead : READ_AHEAD;
    WalkLimits limits = {READS, FAULTS, ORDINARY_SPAN};
    state_walk(state, limits, find_builtins, state);
    if (state->code.entries.count > FIXED_CODE_ENTRIES) {
        Search naming = {state, {&state->code}};
        state_walk(state, limits, rename_builtins, &state->code);
        state_walk(state, limits, search_state, &naming);
        use_files_of(common->mirror->target);
        state_walk(state, (WalkLimits){READS, FAULTS, MIRROR_LONGEST_SPAN}, improve,
                   &naming.search);
        small_files_use_directories(-1, -1);
        name_search_free(&naming.search);
    }
    common->mirror->read_ahead = read_ahead;
}

static void settle(void *code) {
    rename_builtins(code);
    names_settle(code, NULL);
}

void state_translate(ReadState *state, FunctionId *ids, size_t count, Profile *profile) {
    const Target *target = state->common.mirror->target;
    use_files_of(target);
    state_walk(state, (WalkLimits){0}, settle, &state->code);
    small_files_use_directories(-1, -1);
    translate_entries(&state->code, &(Owners){0}, (Symbolizer){target_symbol_at, (void *)target},
                      ids, count, profile);
}

void reader_add_to_profile(ForeignState *state, const CallTree *tree, Profile *profile) {
    FunctionId *by_node = tree_functions_in_use(tree);
    if (!by_node) {
        profile_fail(profile, ENOMEM);
        return;
    }
    state_translate((ReadState *)state, by_node, tree->nodes.count, profile);
    profile_add_tree(profile, tree, by_node, NULL, 1, NULL);
    use_files_of(state->mirror->target);
    if (!profile->status)
        profile_read_digests(profile);
    small_files_use_directories(-1, -1);
    free(by_node);
}
