/* Checks what the no-ops hand back, and then runs the script in its argument. In C or C++. */
#define LPROF_DISABLE
#include <lprof.h>

#ifdef __cplusplus
#include <lua.hpp>
#else
#include <lualib.h>
#endif

#include <assert.h>
#include <string.h>

/* So that whatever a no-op leaves unset shows. */
#define SPOIL(variable) memset(&(variable), 0x55, sizeof(variable))

static void check_out_parameters(lua_State *L) {
    struct {
        lprof_Recording *recording;
        lprof_Result *result;
        lprof_Rows *rows;
    } out;
    SPOIL(out);
    assert(!lprof_start_cpu(L, NULL, &out.recording) && !out.recording);
    assert(!lprof_start_alloc(L, NULL, NULL));
    assert(!lprof_stop(out.recording, &out.result) && !out.result);
    assert(!lprof_rows(out.result, "functions", NULL, &out.rows) && out.rows->count == 0);
    lprof_free_rows(out.rows);

    lprof_Info info;
    SPOIL(info);
    info.size = offsetof(lprof_Info, margin);
    assert(!lprof_info(out.result, &info) && info.size == offsetof(lprof_Info, margin));
    assert(!info.kind[0] && !info.title[0] && !info.warnings[0] && !info.samples);
    assert(info.margin > 1);

    lprof_Frame frame;
    SPOIL(frame);
    frame.size = sizeof frame;
    assert(!lprof_last_frame(out.recording, &frame));
    assert(!frame.index && !frame.zones.count && !frame.functions.count);
}

int main(int count, char **arguments) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    check_out_parameters(L);
    luaL_requiref(L, "by_hand", luaopen_lheap, 1);
    assert(count == 2 && lprof_openlibs(L) == 0 && lua_gettop(L) == 1);
    if (luaL_dofile(L, arguments[1]))
        return fputs(lua_tostring(L, -1), stderr), 1;
    lua_close(L);
    return 0;
}
