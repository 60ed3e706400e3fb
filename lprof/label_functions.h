/* lprof.label and lprof.with. */
#pragma once

#include "core/runtime/state/runtime.h"

/* Sets them in the table on top. */
void label_functions_register(lua_State *L);
