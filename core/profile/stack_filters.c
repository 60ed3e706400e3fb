#include "core/profile/stack_filters.h"

#include "core/profile/comparison.h"
#include "core/profile/derive.h"
#include "core/profile/function_search.h"
#include "core/profile/line_digests.h"
#include "core/profile/tracks.h"

#include <errno.h>

/* `tree` has the other's nodes and cells, some of them emptied. */
static void add_in_order(Profile *profile, const Profile *other, const CallTree *tree,
                         const FunctionId *functions) {
    Ids cells = {0};
    LabelsId *labels = profile_copy_labels(profile, other, tree, NULL, 0);
    profile_fail(profile,
                 functions && labels && VEC_EXTEND(&cells, tree->cells.count) ? STATUS_OK : ENOMEM);
    profile_add_tree(profile, tree, functions, labels, 1, cells.items);
    if (!profile->status)
        profile_copy_events(profile, other, cells.items);
    VEC_FREE(&cells);
    free(labels);
}

static bool copy_wanted_cells(const Profile *profile, const bool *chosen, bool with,
                              CallTree *part) {
    const CallTree *tree = &profile->tree;
    bool *has_chosen = calloc(tree->nodes.count, sizeof *has_chosen);
    bool ready = has_chosen && VEC_EXTEND(&part->cells, tree->cells.count);
    for (NodeId id = 1; ready && id < tree->nodes.count; id++)
        has_chosen[id] =
            has_chosen[tree->nodes.items[id].parent] || chosen[tree->nodes.items[id].function];
    for (size_t i = 0; ready && i < tree->cells.count; i++) {
        if (has_chosen[tree->cells.items[i].node] == with)
            part->cells.items[i] = tree->cells.items[i];
    }
    free(has_chosen);
    return ready;
}

Status profile_of_stacks(const Profile *profile, const bool *chosen, bool with, Profile **result) {
    CallTree tree = {.nodes = profile->tree.nodes};
    Profile *part = copy_wanted_cells(profile, chosen, with, &tree)
                        ? profile_derive(profile->facts, profile)
                        : NULL;
    if (part) {
        FunctionId *functions = profile_copy_functions(part, profile, &tree, NULL);
        add_in_order(part, profile, &tree, functions);
        free(functions);
    }
    VEC_FREE(&tree.cells);
    return part ? profile_finish(part, result) : ENOMEM;
}

static FunctionId add_file(Profile *files, const Profile *profile, FunctionId id) {
    Function function = profile_function(profile, id);
    Span source = profile_string(profile, function.source);
    if (!source.size)
        return profile_copy_function(files, profile, id);
    Function file = {profile_add_string(files, source), .kind = function.kind,
                     .owner = function.owner};
    file.source = file.name;
    if (file.owner != NO_ID)
        file.owner = profile_add_string(files, profile_string(profile, file.owner));
    profile_add_digests(files, file.source, profile_digests(profile, function.source));
    return profile_add_function(files, file);
}

typedef struct {
    const Profile *whole;
    Span kept;
} Joining;

static Status join_files(const Profile *profile, const void *context, Profile **result) {
    const Joining *joining = context;
    const CallTree *tree = &profile->tree;
    Profile *files = profile_derive(profile->facts, profile);
    if (!files)
        return ENOMEM;
    bool *is_kept =
        joining->kept.size ? functions_named(profile, joining->kept, joining->whole) : NULL;
    FunctionId *functions = is_kept || !joining->kept.size ? tree_functions_in_use(tree) : NULL;
    for (NodeId id = 1; functions && id < tree->nodes.count; id++) {
        if (functions[id] != NO_ID)
            functions[id] = (is_kept && is_kept[functions[id]] ? profile_copy_function : add_file)(
                files, profile, functions[id]);
    }
    free(is_kept);
    /* Children come first, so that each still sees its parent's file. */
    for (size_t id = tree->nodes.count; functions && id-- > 1;)
        functions[id] =
            functions[id] == functions[tree->nodes.items[id].parent] ? NO_ID : functions[id];
    add_in_order(files, profile, tree, functions);
    free(functions);
    for (size_t i = 0; i < profile->zones.count; i++) {
        Zone zone = profile->zones.items[i];
        zone.name = profile_add_string(files, profile_string(profile, zone.name));
        profile_fail(files, VEC_PUSH(&files->zones, zone) ? STATUS_OK : ENOMEM);
    }
    files->comparison = profile->comparison;
    return profile_finish(files, result);
}

Status profile_by_file(const Profile *profile, Span kept, Profile **result) {
    Status status =
        profile_derive_through_runs(profile, join_files, &(Joining){profile, kept}, result);
    if (!status) {
        (*result)->why_empty = profile->why_empty;
        (*result)->filters = profile->filters;
    }
    return status;
}
