/* Lists every object of a state. */
#pragma once

#include "core/vm/heap.h"
#include "lheap/capture/addresses.h"

/* Fills an empty set. Fails only for lack of memory. */
bool object_list_fill(const lua_State *L, Addresses *addresses);
