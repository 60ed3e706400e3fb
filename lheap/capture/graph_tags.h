/* Copies into a graph what the program has said about its objects (object_tags.h). */
#pragma once

#include "lheap/capture/walk.h"

/* Call after walk_finish. */
Status graph_tags_add(const lua_State *L, Walk *walk);
