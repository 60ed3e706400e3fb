#include "attach/binding/combine.h"

#include "agent/mode.h"
#include "core/binding/options.h"
#include "core/binding/profile_object.h"
#include "core/binding/results.h"
#include "core/profile/derive.h"
#include "core/profile/label_query.h"
#include "lheap/model/union.h"
#include "lheap/snapshot_object.h"

#include <errno.h>

enum { PARTS = 1, TITLE, WARNINGS, IS_HEAP };

/* Valid while the table at `index` is. */
static Span text_field(lua_State *L, int index, const char *key) {
    Span text;
    lua_getfield(L, index, key);
    text.bytes = luaL_checklstring(L, -1, &text.size);
    lua_pop(L, 1);
    return text;
}

static void push_result(lua_State *L, size_t index) {
    lua_rawgeti(L, PARTS, (lua_Integer)index + 1);
    lua_getfield(L, -1, "result");
}

static Status add_warnings(lua_State *L, Warnings *warnings) {
    Status status = STATUS_OK;
    for (lua_Integer i = 1; !status && lua_rawgeti(L, WARNINGS, i) == LUA_TSTRING; i++) {
        status = warnings_add(warnings, lua_tostring(L, -1));
        lua_pop(L, 1);
    }
    return status;
}

/* Our key keeps its parentheses only if the program has a label of the plain name. */
static Span own_key(lua_State *L, size_t count, const char *in_parentheses) {
    Span plain = {in_parentheses + 1, strlen(in_parentheses) - 2};
    bool is_taken = false;
    for (size_t i = 0; i < count && !is_taken; i++) {
        push_result(L, i);
        is_taken = profile_has_label_key(profile_object_check(L, -1), plain);
        lua_pop(L, 2);
    }
    return is_taken ? span_of(in_parentheses) : plain;
}

static Status push_sum(lua_State *L, size_t count) {
    enum { LABELS = 2 };
    ProfilePart *parts = lua_newuserdatauv(L, count * sizeof *parts, 0);
    LabelText *labels = lua_newuserdatauv(L, count * LABELS * sizeof *labels, 0);
    Span process = own_key(L, count, "(process)");
    Span state = own_key(L, count, "(state)");
    for (size_t i = 0; i < count; i++, labels += LABELS) {
        push_result(L, i);
        labels[0] = (LabelText){process, text_field(L, -2, "process")};
        labels[1] = (LabelText){state, text_field(L, -2, "state")};
        parts[i] = (ProfilePart){profile_object_check(L, -1), labels, LABELS};
        lua_pop(L, 2);
    }
    Handle *handle = profile_object_push(L);
    Profile *sum = NULL;
    Status status = profile_of_parts(parts, count, &sum);
    handle->object = sum;
    return status;
}

static Status push_union(lua_State *L, size_t count) {
    const Graph **graphs = lua_newuserdatauv(L, count * sizeof(void *), 0);
    for (size_t i = 0; i < count; i++) {
        push_result(L, i);
        graphs[i] = &snapshot_object_check(L, -1)->graph;
        lua_pop(L, 2);
    }
    Snapshot *whole = snapshot_object_push(L)->object = snapshot_new();
    Status status = whole ? graph_init(&whole->graph, span_of("")) : ENOMEM;
    return status ? status : graph_unite(&whole->graph, graphs, count);
}

static Status annotate(lua_State *L, int result, bool is_heap) {
    Span title = span_of(lua_tostring(L, TITLE));
    Graph *graph = is_heap ? &snapshot_object_check(L, result)->graph : NULL;
    Profile *profile = is_heap ? NULL : profile_object_check(L, result);
    StringId id = pool_intern(is_heap ? &graph->captions : &profile->strings, title);
    if (id == NO_ID)
        return ENOMEM;
    *(is_heap ? &graph->title : &profile->title) = id;
    return add_warnings(L, is_heap ? &graph->warnings : &profile->warnings);
}

int combine_results(lua_State *L) {
    luaL_checktype(L, PARTS, LUA_TTABLE);
    luaL_checkstring(L, TITLE);
    luaL_checktype(L, WARNINGS, LUA_TTABLE);
    bool is_heap = lua_toboolean(L, IS_HEAP);
    size_t count = lua_rawlen(L, PARTS);
    luaL_argcheck(L, count, PARTS, "a result expected");
    if (count == 1)
        push_result(L, 0);
    Status status = count == 1 ? STATUS_OK : (is_heap ? push_union : push_sum)(L, count);
    int result = lua_gettop(L);
    status = status ? status : annotate(L, result, is_heap);
    lua_settop(L, result);
    return status ? push_failure(L, NULL, status) : 1;
}

int check_outputs(lua_State *L) {
    FormatSet formats = mode_formats(check_mode(L, 2));
    Options options = options_open(L, 1, (const char *[]){"output", NULL});
    static Outputs outputs; /* an error would leak a local one */
    Status status = option_outputs(options, formats, &outputs);
    outputs_free(&outputs);
    return push_outcome(L, status ? lua_tostring(L, -1) : NULL, status);
}
