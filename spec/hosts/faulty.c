/* Runs a script with an allocator of its own, which counts, aligns to only 8 bytes, and can be told
 * to fail. So can lprof's own allocations and writes. */
#include "core/base/hash.h"
#include "embed/lprof.h"
#include "lalloc/module.h"
#include "lheap/module.h"
#include "lprof/module.h"
#include "spec/faults/faults.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *__real_realloc(void *block, size_t size); /* NOLINT: the linker chose the name */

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
        (fault_strikes(FAULT_LUA, ENOMEM) || (counts.limit && counts.live + growth > counts.limit)))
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

static Fault *check_fault(lua_State *L) {
    return &faults[luaL_checkoption(L, 1, NULL, (const char *[]){"lua", "own", "write", NULL})];
}

/* fail(what, n, period) fails the nth from now, and returns how many failed since the last call. */
static int fail(lua_State *L) {
    Fault *fault = check_fault(L);
    long failures = fault->failures;
    *fault = (Fault){(long)luaL_optinteger(L, 2, 0), (long)luaL_optinteger(L, 3, 0)};
    lua_pushinteger(L, failures);
    return 1;
}

/* fail_in(what, n, period, f, argument) does that only during a call, since even the call that ends
 * the failures may need memory. Gives f's first two results, or nil and its error, and then whether
 * any failed. */
static int fail_in(lua_State *L) {
    enum { FUNCTION = 4, ARGUMENT };
    Fault *fault = check_fault(L);
    lua_settop(L, ARGUMENT);
    *fault = (Fault){(long)luaL_checkinteger(L, 2), (long)luaL_checkinteger(L, 3)};
    if (lua_pcall(L, 1, 2, 0) != LUA_OK) {
        lua_pushnil(L);
        lua_insert(L, FUNCTION);
    }
    lua_pushboolean(L, fault->failures > 0);
    *fault = (Fault){0};
    return 3;
}

/* The most bytes that were live since the last call. */
static int get_peak(lua_State *L) {
    lua_pushinteger(L, counts.peak);
    counts.peak = counts.live;
    return 1;
}

/* pages([kept]) gives how many of ours are mapped, after leaving out some that are kept for good.
 */
static int count_pages(lua_State *L) {
    mapped_pages -= (long)luaL_optinteger(L, 1, 0);
    lua_pushinteger(L, mapped_pages);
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
    size_t refused_size;
} wrapper;

static void *count_call(void *ud, void *block, size_t old_size, size_t size) {
    if (ud != &wrapper)
        abort();
    wrapper.calls++;
    if (size && size == wrapper.refused_size && !block && !old_size)
        return NULL;
    return wrapper.below(wrapper.ud, block, old_size, size);
}

/* The wrapper refuses new blocks of that size that are no objects, without passing the request on.
 */
static int refuse(lua_State *L) {
    wrapper.refused_size = (size_t)luaL_checkinteger(L, 1);
    return 0;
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

static int add_to_digest(void *digest, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        *(uint64_t *)digest = hash_word(*(uint64_t *)digest, ((const uint8_t *)bytes)[i]);
    return 0;
}

static int digest_rows(const lprof_Result *profile, const char *query, const char *name,
                       uint64_t *digest) {
    lprof_Rows *rows;
    int status = lprof_rows(profile, query,
                            &(lprof_RowOptions){sizeof(lprof_RowOptions), .name = name}, &rows);
    for (size_t i = 0; !status && i < rows->count; i++) {
        const lprof_Row *row = rows->items[i];
        add_to_digest(digest, row->name, row->name_size);
        add_to_digest(digest, (double[]){row->self, row->total}, 2 * sizeof(double));
    }
    lprof_free_rows(rows);
    return status;
}

static int digest_info(const lprof_Result *result, uint64_t *digest) {
    lprof_Info info = {sizeof info};
    int status = lprof_info(result, &info);
    for (size_t i = 0; !status && info.warnings[i]; i++)
        add_to_digest(digest, info.warnings[i], strlen(info.warnings[i]));
    return status ? status : add_to_digest(digest, info.title, strlen(info.title));
}

static int push_c_failure(lua_State *L) {
    lua_pushnil(L);
    lua_pushstring(L, lprof_last_error());
    return 2;
}

/* query_in_c(path, name) gives a digest of what the C API says of a profile and one function. */
static int query_in_c(lua_State *L) {
    static const char *const QUERIES[] = {"functions", "labels", "zones", "callers", "callees"};
    enum { WHOLE, SUM, PART, DIFFERENCE, RESULTS, FIRST_WITH_A_NAME = 3 };
    const char *name = luaL_checkstring(L, 2);
    lprof_Result *results[RESULTS] = {0};
    const lprof_Result *const *runs = (const lprof_Result *const *)results;
    uint64_t digest = 0;
    bool failed =
        lprof_load(luaL_checkstring(L, 1), &results[WHOLE]) ||
        lprof_merge(results[WHOLE], results[WHOLE], &results[SUM]) ||
        lprof_filter(results[SUM], &(lprof_Filter){sizeof(lprof_Filter), .focus = name},
                     &results[PART]) ||
        lprof_compare(runs, 2, runs + 1, 2, true, &results[DIFFERENCE]) ||
        digest_info(results[DIFFERENCE], &digest) ||
        lprof_write_report(results[SUM], "text",
                           &(lprof_ReportOptions){sizeof(lprof_ReportOptions), .base = runs[WHOLE]},
                           add_to_digest, &digest);
    for (size_t i = 0; !failed && i < sizeof QUERIES / sizeof *QUERIES; i++)
        failed =
            digest_rows(results[SUM], QUERIES[i], i < FIRST_WITH_A_NAME ? NULL : name, &digest);
    for (size_t i = 0; i < RESULTS; i++)
        lprof_free(results[i]);
    lua_pushinteger(L, (lua_Integer)digest);
    return failed ? push_c_failure(L) : 1;
}

static void count_frame(void *frames, lprof_Recording *recording, const lprof_Frame *frame) {
    (void)recording;
    *(lua_Integer *)frames += frame->index > 0;
}

/* record_in_c(f) calls it in each of two frames, with a label and a zone. Gives the callbacks. */
static int record_in_c(lua_State *L) {
    lprof_Recording *recording;
    lua_Integer frames = 0;
    if (lprof_start_alloc(L, NULL, &recording))
        return push_c_failure(L);
    bool failed = lprof_on_slow_frame(recording, 0, count_frame, &frames);
    for (int round = 0; round < 2 && !failed; round++) {
        failed = lprof_set_label(L, "round", round ? "second" : "first");
        lprof_zone_begin(L, "from C");
        lua_pushvalue(L, 1);
        lua_call(L, 0, 0);
        lprof_zone_end(L);
        lprof_frame(L);
        lprof_Result *result = NULL;
        failed = failed || lprof_last_frame(recording, &(lprof_Frame){sizeof(lprof_Frame)}) ||
                 (round ? lprof_rotate : lprof_peek)(recording, &result);
        lprof_free(result);
    }
    failed |= lprof_stop(recording, NULL) != 0;
    lua_pushinteger(L, frames);
    return failed ? push_c_failure(L) : 1;
}

/* Only Linux has it. */
__attribute__((weak)) int luaopen_lprof_outside(lua_State *L);

int main(int count, char **arguments) {
    static const luaL_Reg MODULES[] = {{"lprof", luaopen_lprof},
                                       {"lheap", luaopen_lheap},
                                       {"lalloc", luaopen_lalloc},
                                       {"lprof.outside", luaopen_lprof_outside},
                                       {NULL, NULL}};
    static const luaL_Reg FUNCTIONS[] = {{"fail", fail},
                                         {"counts", get_counts},
                                         {"peak", get_peak},
                                         {"limit", set_limit},
                                         {"wrap", wrap},
                                         {"refuse", refuse},
                                         {"fail_in", fail_in},
                                         {"pages", count_pages},
                                         {"query_in_c", query_in_c},
                                         {"record_in_c", record_in_c},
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
