/* Chooses and verifies the description of Lua's private memory. Nothing else in core/vm may be used
 * until vm_open has succeeded. */
#pragma once

#include "core/vm/lua_api.h"

#include <stdbool.h>

/* Raises a Lua error, in any version of Lua, unless this is a release that we can read. */
void vm_open(lua_State *L);

/* Whether the interpreter is a release that we know. Needs no state. */
bool vm_is_supported(void);

/* After that: "Lua 5.4.4", or a phrase that says why it is unknown. */
const char *vm_release_name(void);
