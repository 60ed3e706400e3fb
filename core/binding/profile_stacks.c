/* The methods of profiles whose results nest or share tables, which a RecordWriter cannot
 * express. */
#include "core/binding/profile_object.h"
#include "core/binding/report_options.h"
#include "core/profile/calls.h"

/* Sets the field only if it is true. */
static void set_flag(lua_State *L, const char *key, bool holds) {
    if (holds) {
        lua_pushboolean(L, true);
        lua_setfield(L, -2, key);
    }
}

static void push_function(lua_State *L, const Profile *profile, FunctionId id) {
    Function function = profile_function(profile, id);
    lua_createtable(L, 0, 8);
    set_string(L, "name", profile_string(profile, function.name));
    set_string(L, "source", profile_string(profile, function.source));
    set_integer(L, "line", function.line & ~REMOVED_LINE);
    set_flag(L, "removed", function.line & REMOVED_LINE);
    set_string(L, "kind", span_of(FUNCTION_KIND_NAMES[function.kind]));
}

/* Pushes a node, and stores its list of children in `families` under its depth. */
static void push_branch(lua_State *L, const Profile *profile, size_t metric, const Branch *branch,
                        int families) {
    if (branch->function == NO_ID) {
        lua_newtable(L);
        set_string(L, "name", span_of("(root)"));
        set_string(L, "source", span_of(""));
        set_integer(L, "line", 0);
        set_string(L, "kind", span_of(FUNCTION_KIND_NAMES[FUNCTION_VM]));
    } else {
        push_function(L, profile, branch->function);
    }
    set_flag(L, "recursive", branch->is_recursive);
    set_amount(L, "self", profile_unit(profile, metric), branch->self);
    set_amount(L, "total", profile_unit(profile, metric), branch->total);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawseti(L, families, (lua_Integer)branch->depth + 1);
    lua_setfield(L, -2, "children");
}

int profile_method_tree(lua_State *L) {
    const Profile *profile = profile_object_hold(L, 2);
    Options options =
        options_open(L, 2, (const char *[]){"metric", "inverted", "fold", "limit", NULL});
    size_t metric = option_metric(options, profile);
    size_t limit = option_limit(options);
    TreeShape shape = {option_boolean(options, "inverted", false),
                       option_boolean(options, "fold", false)};
    Outline *outline = (Outline *)push_scratch(L);
    Status status = query_call_tree(profile, metric, shape, outline);
    if (status)
        return push_failure(L, NULL, status);
    lua_newtable(L);
    int families = lua_gettop(L);
    push_branch(L, profile, metric, &outline->items[0], families);
    for (size_t i = 1; i < outline->count;) {
        const Branch *branch = &outline->items[i];
        lua_rawgeti(L, families, (lua_Integer)branch->depth);
        size_t siblings = lua_rawlen(L, -1);
        if (siblings < limit) {
            push_branch(L, profile, metric, branch, families);
            lua_rawseti(L, -2, (lua_Integer)siblings + 1);
        }
        lua_pop(L, 1);
        i += siblings < limit ? 1 : branch->size;
    }
    return 1;
}

/* Pushes the functions of a stack, innermost first. Samples at one node share the list. */
static void push_stack(lua_State *L, const Profile *profile, NodeId node, int stacks) {
    if (lua_rawgeti(L, stacks, (lua_Integer)node) != LUA_TNIL)
        return;
    lua_pop(L, 1);
    lua_newtable(L);
    lua_Integer level = 0;
    for (NodeId id = node; id != ROOT; id = profile->tree.nodes.items[id].parent) {
        lua_Integer key = -(lua_Integer)profile->tree.nodes.items[id].function - 1;
        if (lua_rawgeti(L, stacks, key) == LUA_TNIL) {
            lua_pop(L, 1);
            push_function(L, profile, profile->tree.nodes.items[id].function);
            lua_pushvalue(L, -1);
            lua_rawseti(L, stacks, key);
        }
        lua_rawseti(L, -2, ++level);
    }
    lua_pushvalue(L, -1);
    lua_rawseti(L, stacks, (lua_Integer)node);
}

int profile_method_timeline(lua_State *L) {
    const Profile *profile = profile_object_hold(L, 2);
    size_t limit = option_limit(options_open(L, 2, (const char *[]){"limit", NULL}));
    lua_newtable(L);
    int stacks = lua_gettop(L);
    lua_newtable(L);
    for (size_t i = 0; i < profile->timeline.count && i < limit; i++) {
        const Moment *moment = &profile->timeline.items[i];
        const Cell *cell = &profile->tree.cells.items[moment->cell];
        lua_createtable(L, 0, 4);
        set_seconds(L, "at", moment->end);
        set_seconds(L, "time", moment->weight);
        set_integer(L, "line", cell->line);
        push_stack(L, profile, cell->node, stacks);
        lua_setfield(L, -2, "stack");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}
