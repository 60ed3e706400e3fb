/* lprof.outside, the module behind exec, attach, top and stacks. It is private to the command.
 * cli/outside.d.lua describes it. */
#include "attach/binding/combine.h"
#include "attach/binding/command.h"
#include "attach/binding/subject_object.h"
#include "core/base/units.h"
#include "core/binding/profile_object.h"
#include "core/binding/results.h"
#include "core/format/text_table.h"
#include "core/os/clock.h"
#include "core/os/target_console.h"
#include "core/runtime/state/runtime.h"
#include "lheap/snapshot_object.h"

static int now(lua_State *L) {
    static int64_t first;
    first = first ? first : clock_monotonic();
    lua_pushnumber(L, (lua_Number)(clock_monotonic() - first) / (lua_Number)NS_PER_SECOND);
    return 1;
}

static int catch_interrupts(lua_State *L) {
    (void)L;
    console_catch_interrupts();
    return 0;
}

static int take_keys(lua_State *L) {
    (void)L;
    console_take_keys();
    return 0;
}

static int next_key(lua_State *L) {
    char key = console_next_key();
    lua_pushlstring(L, &key, 1);
    return key ? 1 : 0;
}

static int rows(lua_State *L) {
    push_integer(L, (int64_t)console_rows());
    return 1;
}

enum { ALIGNMENT = 1, CELLS, WIDTH, COLOUR };

static void put_table(const void *state, Sink *sink) {
    lua_State *L = (lua_State *)state;
    TextTable table = {.alignment = lua_tostring(L, ALIGNMENT)};
    for (lua_Integer i = 1; lua_rawgeti(L, CELLS, i) == LUA_TSTRING; i++) {
        Span cell;
        cell.bytes = lua_tolstring(L, -1, &cell.size);
        text_table_cell(&table, cell);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    text_table_finish(&table, 0, sink);
}

static int lay_out(lua_State *L) {
    luaL_argcheck(L, strlen(luaL_checkstring(L, ALIGNMENT)) - 1 < TEXT_TABLE_MOST_COLUMNS,
                  ALIGNMENT, "too many columns");
    luaL_checktype(L, CELLS, LUA_TTABLE);
    TextStyle style = {(size_t)luaL_optinteger(L, WIDTH, 0), lua_toboolean(L, COLOUR)};
    return free_scratches(L, push_rendered(L, sink_styled, &(Styled){put_table, L, style}));
}

int luaopen_lprof_outside(lua_State *L);

EXPORTED int luaopen_lprof_outside(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {{"open", subject_object_open},
                                         {"sample", subject_objects_sample},
                                         {"combine", combine_results},
                                         {"check_outputs", check_outputs},
                                         {"now", now},

                                         {"catch_interrupts", catch_interrupts},
                                         {"take_keys", take_keys},
                                         {"next_key", next_key},
                                         {"rows", rows},
                                         {"lay_out", lay_out},
                                         {NULL, NULL}};
    runtime_open(L, luaopen_lprof_outside);
    profile_object_register(L);
    snapshot_object_register(L);
    subject_object_register(L);
    lua_newtable(L);
    luaL_setfuncs(L, FUNCTIONS, 0);
    luaL_setfuncs(L, COMMAND_FUNCTIONS, 0);
    return 1;
}
