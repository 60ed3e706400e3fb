/* What a graph takes from outside the heap: the program's tags (object_tags.h), and where objects
 * were made. */
#pragma once

#include "core/runtime/state/runtime.h"
#include "lheap/capture/walk.h"

/* Call after walk_finish. */
Status annotations_add(lua_State *L, Walk *walk, bool with_sites);
