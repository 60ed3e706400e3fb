/* What a graph takes from outside the heap: the program's notes, and where objects were made. */
#pragma once

#include "core/runtime/state/runtime.h"
#include "lheap/capture/walk.h"

/* The walk has finished. */
Status annotations_add(lua_State *L, Walk *walk, bool with_sites);
