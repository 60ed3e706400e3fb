/* Decides whether we can read the running Lua. Nothing else in core/vm may be used until it has
 * been accepted, and neither may the registry's pseudo-index. */
#pragma once

#include "core/vm/layout/lua_api.h"

#include <stdbool.h>

/* NULL if it is accepted; else why not, and what to do. Needs no state. */
const char *vm_refusal(void);

/* Raises the refusal as a Lua error, in any version of Lua. */
void vm_open(lua_State *L);
