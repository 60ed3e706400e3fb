/* capped first|replace|wrap BYTES SCRIPT: a host whose allocator refuses to go over a cap. It makes
 * its state with that allocator, or sets it later, in place of the state's own or around it. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "any_lua.h"

static struct {
    lua_Alloc below;
    void *ud;
    long used;
    long cap;
} books;

static void *allocate(void *ud, void *block, size_t old_size, size_t size) {
    (void)ud, (void)old_size;
    if (size)
        return realloc(block, size);
    free(block);
    return NULL;
}

static void *allocate_under_cap(void *ud, void *block, size_t old_size, size_t size) {
    (void)ud;
    long growth = (long)size - (long)(block ? old_size : 0);
    if (growth > 0 && books.used + growth > books.cap)
        return NULL;
    books.used += growth;
    return books.below(books.ud, block, old_size, size);
}

int main(int count, char **arguments) {
    enum { SCRIPT_FAILED = 3 };
    if (count != 4)
        return 1;
    int is_later = strcmp(arguments[1], "first") != 0;
    int wraps = strcmp(arguments[1], "wrap") == 0;
    books.below = allocate;
    books.cap = strtol(arguments[2], NULL, 10);
    lua_State *L = is_later ? luaL_newstate() : lua_newstate(allocate_under_cap, NULL);
    luaL_openlibs(L);
    if (wraps)
        books.below = lua_getallocf(L, &books.ud);
    if (is_later)
        lua_setallocf(L, allocate_under_cap, NULL);
    int failed = luaL_dofile(L, arguments[3]);
    if (failed)
        (void)fprintf(stderr, "capped: %s\n", lua_tostring(L, -1));
    if (wraps && lua_getallocf(L, NULL) != allocate_under_cap)
        (void)puts("the wrapper is no longer on top");
    lua_close(L);
    return failed ? SCRIPT_FAILED : 0;
}
