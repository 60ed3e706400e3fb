/* Lists every object of a state. */
#pragma once

#include "core/vm/heap.h"
#include "lheap/capture/addresses.h"

/* Adds them to `objects`, and the upvalues that have no header to `bare_upvalues` too. Fails for
 * lack of memory, as does the next. */
bool object_list_fill(const lua_State *L, Addresses *objects, Addresses *bare_upvalues);

/* Adds the objects that those refer to, but that lie in another state, to both sets. */
bool object_list_add_shared(const lua_State *L, Addresses *objects, Addresses *borrowed);
