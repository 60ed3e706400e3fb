/* What a graph takes from outside the heap: the program's notes, and where objects were made. */
#pragma once

#include "core/runtime/runtime.h"
#include "lheap/walk.h"

/* The walk has finished. */
Status annotations_add(lua_State *L, Walk *walk, bool with_sites);
