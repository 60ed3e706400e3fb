/* Any allocation may run a finalizer that updates the LastFrame, so rows are read by value and
 * counted anew each time. The places of their texts stay inside its memory, which never shrinks. */
#include "core/binding/last_frame_object.h"

static void release(void *last) {
    last_frame_free(last);
    free(last);
}

static const luaL_Reg NO_METHODS[] = {{NULL, NULL}};
static const HandleType LAST_FRAME = {"lprof.last_frame", NO_METHODS, NULL, release};

void last_frame_object_register(lua_State *L) {
    handle_register(L, &LAST_FRAME);
}

/* Its user value keeps the rows that a shorter frame has taken out of a reused table. */
bool last_frame_object_push(lua_State *L) {
    Handle *handle = handle_push(L, &LAST_FRAME);
    lua_newtable(L);
    lua_setiuservalue(L, -2, 1);
    handle->object = calloc(1, sizeof(LastFrame));
    return handle->object;
}

LastFrame *last_frame_object_test(lua_State *L, int index) {
    const Handle *handle = handle_test(L, index, &LAST_FRAME);
    return handle ? handle->object : NULL;
}

/* Leaves the field alone if it has that text. Long strings are not interned, so setting it again
 * would make garbage. */
static void set_text(lua_State *L, const char *key, const LastFrame *last, FrameText text) {
    Span old = {0};
    if (lua_getfield(L, -1, key) == LUA_TSTRING)
        old.bytes = lua_tolstring(L, -1, &old.size);
    bool same = old.bytes && span_equal(old, last_frame_text(last, text));
    lua_pop(L, 1);
    if (!same)
        set_string(L, key, last_frame_text(last, text));
}

static void fill_zone(lua_State *L, const LastFrame *last, FrameRow row) {
    set_text(L, "name", last, row.name);
    set_integer(L, "count", row.tally.count);
    set_seconds(L, "total", row.tally.total);
    set_seconds(L, "longest", row.tally.longest);
}

static void fill_function(lua_State *L, const LastFrame *last, FrameRow row) {
    set_text(L, "name", last, row.name);
    set_text(L, "source", last, row.source);
    set_integer(L, "line", row.line);
    set_string(L, "kind", span_of(FUNCTION_KIND_NAMES[row.kind]));
    set_amount(L, "self", metrics_of(last->kind)->units[0], row.self);
    set_amount(L, "total", metrics_of(last->kind)->units[0], row.total);
}

/* Moves a row between two tables, leaving nil. */
static void move_row(lua_State *L, int from, lua_Integer from_key, int to, lua_Integer to_key) {
    enum { MOST_FIELDS = 6 };
    if (lua_rawgeti(L, from, from_key) != LUA_TTABLE) {
        lua_pop(L, 1);
        lua_createtable(L, 0, MOST_FIELDS);
    }
    lua_rawseti(L, to, to_key);
    lua_pushnil(L);
    lua_rawseti(L, from, from_key);
}

/* Fills a list of the table on top. Spare rows of zones have even keys, and those of functions odd
 * ones. */
static void fill_rows(lua_State *L, const LastFrame *last, bool zones, int spares) {
    const FrameRows *rows = zones ? &last->zones : &last->functions;
    luaL_getsubtable(L, -1, zones ? "zones" : "functions");
    int list = lua_gettop(L);
    lua_Integer count = 0;
    while ((size_t)count < rows->count) {
        FrameRow row = rows->items[count++];
        if (lua_rawgeti(L, list, count) != LUA_TTABLE) {
            move_row(L, spares, 2 * count - !zones, list, count);
            lua_rawgeti(L, list, count);
        }
        (zones ? fill_zone : fill_function)(L, last, row);
        lua_settop(L, list);
    }
    while (lua_rawgeti(L, list, ++count) != LUA_TNIL) {
        move_row(L, list, count, spares, 2 * count - !zones);
        lua_settop(L, list);
    }
    lua_settop(L, list - 1);
}

void last_frame_object_read(lua_State *L, int index, int into) {
    const LastFrame *last = last_frame_object_test(L, index);
    lua_getiuservalue(L, index, 1);
    int spares = lua_gettop(L);
    if (lua_istable(L, into))
        lua_pushvalue(L, into);
    else
        lua_newtable(L);
    set_integer(L, "index", last->frame.index);
    set_seconds(L, "duration", last->frame.duration);
    set_seconds(L, "gc_time", last->frame.gc_time);
    set_integer(L, "allocated", last->frame.allocated);
    luaL_getsubtable(L, -1, "totals");
    const Metrics *metrics = metrics_of(last->kind);
    for (size_t metric = 0; metric < HOST_FRAME_METRICS; metric++)
        set_amount(L, metrics->names[metric], metrics->units[metric], last->frame.totals[metric]);
    lua_pop(L, 1);
    fill_rows(L, last, true, spares);
    fill_rows(L, last, false, spares);
}
