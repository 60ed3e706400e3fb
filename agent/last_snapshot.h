/* `lprof run --mode heap`: a snapshot as the script ends, while its top-level locals are alive.
 * One that its HeapWatch has taken earlier may stand in for it. */
#pragma once

#include "core/vm/layout/lua_api.h"

#include <stdbool.h>

/* Takes the options and the summary's options, as `begin` does. */
int last_snapshot_begin(lua_State *L);

/* Call it from the hook of the script's own call. Does nothing in other modes. */
void last_snapshot_watch(lua_State *L);

/* Whether the snapshot, or one of its outputs, has failed. */
bool last_snapshot_is_lost(void);
