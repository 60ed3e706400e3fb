/* Lists every object of a state. */
#pragma once

#include "core/vm/heap.h"
#include "lheap/addresses.h"

/* Fills an empty set. Fails only for lack of memory. */
bool census_take(const lua_State *L, Addresses *addresses);
