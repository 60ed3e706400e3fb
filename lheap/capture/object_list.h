/* Lists every object of a state. */
#pragma once

#include "core/vm/heap.h"
#include "lheap/capture/addresses.h"

/* Adds them to `objects`, and the upvalues that have no header to `bare_upvalues` too. Fails for
 * lack of memory, as does the next. */
bool object_list_fill(const lua_State *L, Addresses *objects, Addresses *bare_upvalues);

/* Adds to both sets the shared objects that this state refers to, but that lie in another state. */
bool object_list_add_shared(const lua_State *L, Addresses *objects, Addresses *borrowed);
