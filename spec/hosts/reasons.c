/* Makes the C API fail in several ways and prints each reason, then a profile with given names. */
#include <lauxlib.h>
#include <lprof.h>
#include <lualib.h>
#include <pthread.h>
#include <stdio.h>

#include "any_lua.h"

static void print_reason(int code) {
    printf("%s\n", code ? lprof_last_error() : "succeeded");
}

static void *print_on_thread(void *unused) {
    printf("another thread: '%s'\n", lprof_last_error());
    return unused;
}

static int print_bytes(void *ud, const void *bytes, size_t size) {
    return fwrite(bytes, 1, size, ud) != size;
}

static int allocate(lua_State *L) {
    lua_newuserdatauv(L, 1000, 0);
    luaL_setmetatable(L, "unnamed");
    return 1;
}

int main(void) {
    lua_State *L = luaL_newstate();
    print_reason(lprof_start_cpu(L, &(lprof_CpuOptions){.interval = 1e-9}, NULL));
    print_reason(
        lprof_start_cpu(L, &(lprof_CpuOptions){sizeof(lprof_CpuOptions), .timer = "fast"}, NULL));
    print_reason(lprof_start_alloc(L, &(lprof_AllocOptions){.output = "/missing/a.lprof"}, NULL));
    lua_pushinteger(L, 1);
    print_reason(lprof_set_name(L, -1, "number"));
    pthread_t thread;
    pthread_create(&thread, NULL, print_on_thread, NULL);
    pthread_join(thread, NULL);

    luaL_newmetatable(L, "unnamed");
    print_reason(lprof_set_name(L, -1, "Texture"));
    lua_pushcfunction(L, allocate);
    print_reason(lprof_set_name(L, -1, "load_texture"));
    lprof_Recording *recording;
    lprof_Result *results[2] = {0};
    int failed = lprof_start_alloc(L, NULL, &recording) || lua_pcall(L, 0, 1, 0) ||
                 lprof_stop(recording, &results[0]) || lprof_snapshot(L, NULL, &results[1]) ||
                 lprof_write(results[0], "folded", print_bytes, stdout) ||
                 lprof_write(results[1], "text", print_bytes, stdout);
    print_reason(lprof_save(results[0], "a.svg"));
    lprof_free(results[0]);
    lprof_free(results[1]);
    lua_close(L);
    return failed;
}
