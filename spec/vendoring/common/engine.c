/* An engine, in C or C++, that records a script and takes a snapshot. */
#include "engine.h"

#include <lauxlib.h>
#include <lprof.h>
#include <lualib.h>
#include <stdio.h>
#include <string.h>

static const char SCRIPT[] = "local lprof = require 'lprof'\n"
                             "local function light() for _ = 1, 100000 do end end\n"
                             "local function heavy() for _ = 1, 300000 do end end\n"
                             "KEPT, Crate = {}, { __name = 'Crate' }\n"
                             "for i = 1, 321 do KEPT[i] = setmetatable({}, Crate) end\n"
                             "assert(not pcall(lprof.zone, 'failing', error))\n"
                             "local stop = os.clock() + 0.8\n"
                             "repeat light() heavy() until os.clock() > stop\n";

static int save(lprof_Result *result, const char *path) {
    int code = lprof_save(result, path);
    lprof_free(result);
    return code;
}

int engine_run(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lprof_CpuOptions options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    lprof_HeapOptions heap_options;
    memset(&heap_options, 0, sizeof heap_options);
    heap_options.size = sizeof heap_options;

    lprof_Recording *recording;
    lprof_Result *result;
    if (lprof_openlibs(L) || lprof_start_cpu(L, &options, &recording))
        return fputs(lprof_last_error(), stderr), 1;
    if (luaL_dostring(L, SCRIPT))
        return fputs(lua_tostring(L, -1), stderr), 1;
    if (lprof_stop(recording, &result) || lprof_save(result, "time.html") ||
        save(result, "time.lprof") || lprof_snapshot(L, &heap_options, &result) ||
        save(result, "heap.lprof"))
        return fputs(lprof_last_error(), stderr), 1;
    lua_close(L);
    return 0;
}
