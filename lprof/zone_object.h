/* lprof.zone, and the objects that it gives. */
#pragma once

#include "core/runtime/state/runtime.h"

/* Sets it in the table on top. */
void zone_object_register(lua_State *L);
