/* usage: api SCENE; files are written to the current directory */
#include "scenes.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void fail(const char *condition, const char *file, int line) {
    (void)fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, condition, lprof_last_error());
    exit(1);
}

void run(lua_State *L, const char *source) {
    if (luaL_loadbuffer(L, source, strlen(source), "=script") || lua_pcall(L, 0, 0, 0))
        fail(lua_tostring(L, -1), source, 0);
}

/* The deep call leaves Lua's stack with room, so that later calls allocate nothing. */
lua_State *prepare_state(lua_State *L) {
    luaL_openlibs(L);
    SUCCEEDS(lprof_openlibs(L));
    run(L, "lprof = require 'lprof' collectgarbage('stop')\n"
           "function make(count) for _ = 1, count do local _ = {} end end\n"
           "local function descend(depth) return depth > 0 and descend(depth - 1) or 0 end\n"
           "descend(100)");
    return L;
}

lua_State *new_state(void) {
    return prepare_state(luaL_newstate());
}

lprof_Recording *record_blocks(lua_State *L) {
    lprof_Recording *recording;
    SUCCEEDS(lprof_start_alloc(L, NULL, &recording));
    return recording;
}

const lprof_Row *find_row(const lprof_Rows *rows, const char *name) {
    for (size_t i = 0; i < rows->count; i++) {
        if (strcmp(rows->items[i]->name, name) == 0)
            return rows->items[i];
    }
    return NULL;
}

double blocks_of(const lprof_Result *profile, const char *query, const char *name) {
    lprof_Rows *rows;
    SUCCEEDS(lprof_rows(profile, query, &(lprof_RowOptions){.metric = "count"}, &rows));
    const lprof_Row *row = find_row(rows, name);
    double blocks = row ? row->self : 0;
    lprof_free_rows(rows);
    return blocks;
}

double tables_in(lprof_Result *profile) {
    double tables = blocks_of(profile, "functions", "make");
    lprof_free(profile);
    return tables;
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void pass_time(double seconds) {
    for (double end = now() + seconds; now() < end;)
        nanosleep(&(struct timespec){0, 200000}, NULL);
}

int main(int count, char **arguments) {
    const Scene *const lists[] = {RESULT_SCENES, FRAME_SCENES, CONTEXT_SCENES, NULL};
    for (const Scene *const *list = lists; count == 2 && *list; list++) {
        for (const Scene *scene = *list; scene->name; scene++) {
            if (strcmp(scene->name, arguments[1]) == 0) {
                scene->play();
                return 0;
            }
        }
    }
    return 2;
}
