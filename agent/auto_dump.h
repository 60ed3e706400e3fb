/* The C half of lprof.auto: writes a running program's results to a series of files. */
#pragma once

#include "core/vm/layout/lua_api.h"

/* watch(options, schedule, mode): `options` are those of the mode's `start` or `snapshot`, and
 * `schedule` has output, every, signal, trigger, keep, sigterm, dormant and duration. */
int auto_dump_begin(lua_State *L);
