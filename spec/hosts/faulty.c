/* Runs a script with an allocator of its own, which counts, aligns to only 8 bytes, and can be told
 * to fail. So can lprof's own allocations and writes, through the linker's --wrap. */
#include "lalloc/module.h"
#include "lheap/module.h"
#include "lprof/module.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    long countdown; /* 0 for never */
    long period;
    long failures;
} Fault;

static Fault faults[3];
enum { FAULT_LUA, FAULT_OWN, FAULT_WRITE };

static bool strikes(int which, int cause) {
    Fault *fault = &faults[which];
    if (!fault->countdown || --fault->countdown)
        return false;
    fault->countdown = fault->period;
    fault->failures++;
    errno = cause;
    return true;
}

/* LeakSanitizer does not see these. */
static _Atomic long mapped_pages;

static size_t mapped(size_t size, long sign) {
    mapped_pages += sign * (long)((size + 4095) / 4096);
    return size;
}

/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*, *-macro-parentheses) */
#define WRAP(Result, name, parameters, arguments, fails, failure)                                  \
    Result __real_##name parameters;                                                               \
    Result __wrap_##name parameters;                                                               \
    Result __wrap_##name parameters {                                                              \
        return (fails) ? (failure) : __real_##name arguments;                                      \
    }
#define NO_MEMORY strikes(FAULT_OWN, ENOMEM)
WRAP(void *, malloc, (size_t size), (size), NO_MEMORY, NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NO_MEMORY, NULL)
WRAP(void *, realloc, (void *block, size_t size), (block, size), NO_MEMORY, NULL)
WRAP(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, mapped(size, 1), access, flags, file, offset), NO_MEMORY, MAP_FAILED)
WRAP(void *, mremap, (void *at, size_t size, size_t new_size, int flags, void *to),
     (at, mapped(size, -1), new_size, flags, to), NO_MEMORY, MAP_FAILED)
WRAP(int, munmap, (void *at, size_t size), (at, mapped(size, -1)), false, -1)
WRAP(ssize_t, write, (int file, const void *bytes, size_t size), (file, bytes, size),
     strikes(FAULT_WRITE, ENOSPC), -1)
/* NOLINTEND(*-reserved-identifier, cert-dcl*, *-macro-parentheses)
 */

typedef struct {
    lua_Integer bytes;
    lua_Integer blocks;
    lua_Integer live;
    lua_Integer peak;
    lua_Integer limit;
} Counts;

static Counts counts;

static void *allocate(void *ud, void *block, size_t old_size, size_t size) {
    enum { MISALIGNMENT = 8 };
    if (ud != &counts)
        abort();
    char *start = block ? (char *)block - MISALIGNMENT : NULL;
    lua_Integer growth = (lua_Integer)size - (lua_Integer)(block ? old_size : 0);
    if (growth > 0 &&
        (strikes(FAULT_LUA, ENOMEM) || (counts.limit && counts.live + growth > counts.limit)))
        return NULL;
    counts.live += growth;
    counts.peak = counts.live > counts.peak ? counts.live : counts.peak;
    if (!size) {
        free(start);
        return NULL;
    }
    counts.bytes += growth > 0 ? (lua_Integer)size : 0;
    counts.blocks += growth > 0;
    return (char *)__real_realloc(start, size + MISALIGNMENT) + MISALIGNMENT;
}

/* fail(what, n, period) fails the nth from now, and returns how many failed since the last call. */
static int fail(lua_State *L) {
    Fault *fault =
        &faults[luaL_checkoption(L, 1, NULL, (const char *[]){"lua", "own", "write", NULL})];
    long failures = fault->failures;
    *fault = (Fault){(long)luaL_optinteger(L, 2, 0), (long)luaL_optinteger(L, 3, 0)};
    lua_pushinteger(L, failures);
    return 1;
}

/* The most bytes that were live since the last call. */
static int get_peak(lua_State *L) {
    lua_pushinteger(L, counts.peak);
    counts.peak = counts.live;
    return 1;
}

static int get_counts(lua_State *L) {
    lua_pushinteger(L, counts.bytes);
    lua_pushinteger(L, counts.blocks);
    lua_pushinteger(L, counts.live);
    return 3;
}

static int set_limit(lua_State *L) {
    counts.limit = luaL_optinteger(L, 1, 0);
    return 0;
}

static struct {
    lua_Alloc below;
    void *ud;
    lua_Integer calls;
} wrapper;

static void *count_call(void *ud, void *block, size_t old_size, size_t size) {
    if (ud != &wrapper)
        abort();
    wrapper.calls++;
    return wrapper.below(wrapper.ud, block, old_size, size);
}

/* Adds or removes a wrapper of the host's, and returns how many calls it has seen. */
static int wrap(lua_State *L) {
    if (lua_toboolean(L, 1)) {
        wrapper.below = lua_getallocf(L, &wrapper.ud);
        lua_setallocf(L, count_call, &wrapper);
    } else {
        lua_setallocf(L, wrapper.below, wrapper.ud);
    }
    lua_pushinteger(L, wrapper.calls);
    return 1;
}

/* Whether the state has the host's function, and whether it has its ud. */
static int has_own_allocator(lua_State *L) {
    void *ud;
    lua_pushboolean(L, lua_getallocf(L, &ud) == allocate);
    lua_pushboolean(L, ud == &counts);
    return 2;
}

/* Returns whether that state ends up with the host's function. */
static int run_second_state(lua_State *L) {
    void *ud;
    lua_Alloc function = lua_getallocf(L, &ud);
    lua_State *second = lua_newstate(function, ud);
    luaL_openlibs(second);
    lua_pushboolean(L, lua_getallocf(second, NULL) == allocate);
    lua_close(second);
    return 1;
}

int main(int count, char **arguments) {
    static const luaL_Reg MODULES[] = {{"lprof", luaopen_lprof},
                                       {"lheap", luaopen_lheap},
                                       {"lalloc", luaopen_lalloc},
                                       {NULL, NULL}};
    static const luaL_Reg FUNCTIONS[] = {{"fail", fail},
                                         {"counts", get_counts},
                                         {"peak", get_peak},
                                         {"limit", set_limit},
                                         {"wrap", wrap},
                                         {"run_second_state", run_second_state},
                                         {"allocator", has_own_allocator},
                                         {NULL, NULL}};
    lua_State *L = lua_newstate(allocate, &counts);
    luaL_openlibs(L);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(L, MODULES, 0);
    luaL_newlib(L, FUNCTIONS);
    lua_setglobal(L, "host");
    bool failed = count != 2 || luaL_dofile(L, arguments[1]) != LUA_OK;
    if (failed)
        (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    return failed || counts.live != 0 || mapped_pages != 0;
}
