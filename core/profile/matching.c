/* Where both profiles know a file's text, that says where each line went. Elsewhere a function is
 * known by its name and its file's name, and what is left open is settled by likeness of cost. */
#include "core/profile/matching.h"

#include "core/profile/alignment.h"
#include "core/profile/derive.h"
#include "core/profile/line_digests.h"
#include "core/profile/query.h"
#include "core/profile/zone_tallies.h"

#include <errno.h>

static const Edit *older_edit(const Matching *matching, Function function) {
    return edit_of(&matching->edits, &matching->edits.by_older_source, function);
}

/* Whether its first line is in both texts, which says where it is in the other profile. */
static bool is_placed(const Matching *matching, bool is_older, Function function) {
    const Edits *edits = &matching->edits;
    const Edit *edit =
        edit_of(edits, is_older ? &edits->by_older_source : &edits->by_newer_source, function);
    if (!edit)
        return false;
    uint32_t line = is_older ? edit_move_line(edit, function.line) : function.line;
    return line < edit->is_unchanged.count && edit->is_unchanged.items[line];
}

/* If the other profile lacks this source path, the file has moved, so only its base name counts. */
static uint64_t group_of(const Profile *profile, const Profile *other, Function function) {
    Span source = profile_string(profile, function.source);
    if (pool_find(&other->strings, source) == NO_ID)
        source = span_after_last(source, "/");
    return hash_span(hash_span(function.kind, profile_string(profile, function.name)), source);
}

static Status list_functions(const Matching *matching, bool is_older, Items *items) {
    const Profile *profile = is_older ? matching->older : matching->newer;
    const Profile *other = is_older ? matching->newer : matching->older;
    Rows rows = {0};
    Status status = VEC_EXTEND(items, pool_count(&profile->functions))
                        ? query_functions(profile, 0, &rows)
                        : ENOMEM;
    for (size_t i = 0; i < rows.count && !status; i++)
        items->items[rows.items[i].function].weight = rows.items[i].total;
    size_t kept = 0;
    for (FunctionId id = 0; id < items->count; id++) {
        Function function = profile_function(profile, id);
        if (!is_placed(matching, is_older, function))
            items->items[kept++] = (Item){group_of(profile, other, function), id, function.line,
                                          items->items[id].weight, NO_ID};
    }
    items->count = kept;
    VEC_FREE(&rows);
    return status;
}

static uint64_t line_key(uint32_t owner, int64_t line) {
    return (uint64_t)owner << 32 | (uint32_t)line;
}

/* A function without a namesake was renamed if another without one stands on its first line. */
static bool match_renamed(Matching *matching, Items *older, const Items *newer) {
    Map free_places = {0};
    bool done = true;
    for (uint32_t i = 0; done && i < newer->count; i++)
        done = map_put(&free_places,
                       line_key(profile_function(matching->newer, newer->items[i].function).source,
                                newer->items[i].line),
                       i);
    for (size_t at = 0; at < older->count; at++) {
        const Item *item = &older->items[at];
        const Item *taken = item->partner == NO_ID ? NULL : &newer->items[item->partner];
        if (taken)
            map_remove(
                &free_places,
                line_key(profile_function(matching->newer, taken->function).source, taken->line));
    }
    for (size_t at = 0; at < older->count; at++) {
        Item *item = &older->items[at];
        const Edit *edit = older_edit(matching, profile_function(matching->older, item->function));
        if (edit && item->partner == NO_ID)
            item->partner = map_get(
                &free_places, line_key(edit->source, edit_move_line(edit, (uint32_t)item->line)));
    }
    map_free(&free_places);
    return done;
}

static Status match_functions(Matching *matching) {
    Items older = {0};
    Items newer = {0};
    Status status = list_functions(matching, true, &older);
    if (!status)
        status = list_functions(matching, false, &newer);
    if (!status)
        status = align_groups(&older, &newer);
    if (!status && !match_renamed(matching, &older, &newer))
        status = ENOMEM;
    for (size_t at = 0; !status && at < older.count; at++) {
        const Item *item = &older.items[at];
        if (item->partner != NO_ID)
            matching->partners.items[item->function] = newer.items[item->partner].function;
    }
    VEC_FREE(&older);
    VEC_FREE(&newer);
    return status;
}

/* Lines count from their function's first, and are grouped by the newer function. */
static Status list_lines(const Profile *profile, const FunctionId *partners, Items *items) {
    Rows rows = {0};
    Status status = query_lines(profile, 0, &rows);
    for (size_t i = 0; i < rows.count && !status; i++) {
        const Row *row = &rows.items[i];
        Item item = {partners ? partners[row->function] : row->function, row->function,
                     (int64_t)row->line - profile_function(profile, row->function).line, row->self,
                     NO_ID};
        status = item.group == NO_ID || !row->line || VEC_PUSH(items, item) ? STATUS_OK : ENOMEM;
    }
    VEC_FREE(&rows);
    return status;
}

/* A line without a partner was removed if another line has taken its place. */
static bool add_line_pair(Matching *matching, const Item *item, const Item *partner) {
    uint32_t line =
        profile_function(matching->newer, partner->function).line + (uint32_t)partner->line;
    uint32_t displaced =
        profile_function(matching->older, item->function).line + (uint32_t)partner->line;
    uint64_t place = line_key(item->function, partner->line);
    return (map_get(&matching->lines, place) != NO_ID ||
            map_put(&matching->lines, place, line_as_removed(displaced))) &&
           map_put(&matching->lines, line_key(item->function, item->line), line);
}

static Status match_lines(Matching *matching) {
    Items older = {0};
    Items newer = {0};
    Status status = list_lines(matching->older, matching->partners.items, &older);
    if (!status)
        status = list_lines(matching->newer, NULL, &newer);
    if (!status)
        status = align_groups(&older, &newer);
    for (size_t at = 0; !status && at < older.count; at++) {
        const Item *item = &older.items[at];
        if (item->partner != NO_ID && !add_line_pair(matching, item, &newer.items[item->partner]))
            status = ENOMEM;
    }
    VEC_FREE(&older);
    VEC_FREE(&newer);
    return status;
}

Status matching_find(Matching *matching) {
    size_t count = pool_count(&matching->older->functions);
    bool ready = VEC_EXTEND(&matching->partners, count);
    for (FunctionId id = 0; ready && id < count; id++) {
        matching->partners.items[id] = NO_ID;
        ready = map_put(&matching->older_ids, profile_function_key(matching->older, id), id);
    }
    Status status = ready ? edits_find(matching->older, matching->newer, &matching->edits) : ENOMEM;
    if (!status)
        status = match_functions(matching);
    return status ? status : match_lines(matching);
}

void matching_free(Matching *matching) {
    edits_free(&matching->edits);
    VEC_FREE(&matching->partners);
    map_free(&matching->older_ids);
    map_free(&matching->lines);
}

static uint32_t move_line(const Matching *matching, FunctionId id, uint32_t line) {
    Function function = profile_function(matching->older, id);
    FunctionId partner = matching->partners.items[id];
    const Edit *edit = older_edit(matching, function);
    if (edit || partner == NO_ID || !line)
        return edit ? edit_move_line(edit, line) : line;
    int64_t offset = (int64_t)line - function.line;
    uint32_t moved = map_get(&matching->lines, line_key(id, offset));
    return moved != NO_ID
               ? moved
               : (uint32_t)(profile_function(matching->newer, partner).line + offset) & INT32_MAX;
}

/* Adds the older function as the newer profile has it, or would. */
static FunctionId move_function(const Matching *matching, FunctionId id, Profile *profile) {
    const Profile *older = matching->older;
    Function function = profile_function(older, id);
    FunctionId partner = matching->partners.items[id];
    const Edit *edit = older_edit(matching, function);
    if (edit && partner == NO_ID) {
        function.name = profile_add_string(profile, profile_string(older, function.name));
        function.source =
            profile_add_string(profile, profile_string(matching->newer, edit->source));
        function.line = edit_move_line(edit, function.line);
        if (function.owner != NO_ID)
            function.owner = profile_add_string(profile, profile_string(older, function.owner));
        profile_add_digests(profile, function.source,
                            profile_digests(matching->newer, edit->source));
        return profile_add_function(profile, function);
    }
    FunctionId moved = partner == NO_ID ? profile_copy_function(profile, older, id)
                                        : profile_copy_function(profile, matching->newer, partner);
    /* Lines that were matched by a guess must not be shown beside any text. */
    if (!edit && function.kind == FUNCTION_LUA && moved != NO_ID &&
        (partner != NO_ID || !profile_digests(older, function.source).size))
        profile_add_digests(profile, profile_function(profile, moved).source, span_of(""));
    return moved;
}

/* `ids` gives each of the run's functions its id in the older profile. */
static void add_moved(const Matching *matching, const Profile *run, const FunctionId *ids,
                      Profile *profile) {
    CallTree tree = {.nodes = run->tree.nodes};
    Ids moved = {0}; /* by the run's function: its new id plus one */
    NodeId *line_owners = query_line_owners(run);
    FunctionId *functions = tree_functions_in_use(&run->tree);
    LabelsId *labels = profile_copy_labels(profile, run, &run->tree, NULL, 0);
    bool ready = line_owners && functions && labels &&
                 VEC_EXTEND(&tree.cells, run->tree.cells.count) &&
                 VEC_EXTEND(&moved, pool_count(&run->functions));
    for (size_t i = 0; ready && i < tree.cells.count; i++) {
        Cell *cell = &tree.cells.items[i];
        *cell = run->tree.cells.items[i];
        FunctionId function = functions[line_owners[cell->node]];
        cell->line =
            function == NO_ID ? cell->line : move_line(matching, ids[function], cell->line);
    }
    for (NodeId node = 1; ready && node < tree.nodes.count; node++) {
        FunctionId id = functions[node];
        if (id != NO_ID && !moved.items[id])
            moved.items[id] = move_function(matching, ids[id], profile) + 1;
        functions[node] = id == NO_ID ? NO_ID : moved.items[id] - 1;
    }
    if (ready)
        profile_add_tree(profile, &tree, functions, labels, 1, NULL);
    profile_fail(profile, ready ? STATUS_OK : ENOMEM);
    VEC_FREE(&tree.cells);
    VEC_FREE(&moved);
    free(line_owners);
    free(functions);
    free(labels);
}

Status matching_apply(const Matching *matching, const Profile *run, Profile **matched) {
    Ids ids = {0};
    Profile *profile =
        VEC_EXTEND(&ids, pool_count(&run->functions)) ? profile_derive(run->facts, run) : NULL;
    for (FunctionId id = 0; id < ids.count; id++)
        ids.items[id] = map_get(&matching->older_ids, profile_function_key(run, id));
    if (profile) {
        add_moved(matching, run, ids.items, profile);
        profile_add_zone_tallies(profile, run, 0, 1);
    }
    VEC_FREE(&ids);
    return profile ? profile_finish(profile, matched) : ENOMEM;
}
