/* A host of the C API. Each scene exits with the place of the first promise that is broken. */
#pragma once

#include <lauxlib.h>
#include <lprof.h>
#include <lualib.h>
#include <stdbool.h>
#include <string.h>

#include "../any_lua.h"

typedef struct {
    const char *name;
    void (*play)(void);
} Scene;

/* Each ends with a scene of no name. */
extern const Scene RESULT_SCENES[];
extern const Scene FRAME_SCENES[];
extern const Scene CONTEXT_SCENES[];

#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))
#define SUCCEEDS(call) EXPECT((call) == 0)
#define FAILS(call, reason) EXPECT((call) != 0 && strstr(lprof_last_error(), reason))

_Noreturn void fail(const char *condition, const char *file, int line);

/* Has lprof, no collector, and `make(count)`, which makes so many tables. */
lua_State *new_state(void);
lua_State *prepare_state(lua_State *L);

void run(lua_State *L, const char *source);

/* An exact recording of allocations. */
lprof_Recording *record_blocks(lua_State *L);

/* The `self` of the named row in the metric "count", or 0. */
double blocks_of(const lprof_Result *profile, const char *query, const char *name);

/* The same for the function `make`. Frees the profile. */
double tables_in(lprof_Result *profile);

/* NULL if there is none. */
const lprof_Row *find_row(const lprof_Rows *rows, const char *name);

/* The host's own monotonic clock, and a wait on it. */
double now(void);
void pass_time(double seconds);
