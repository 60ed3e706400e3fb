/* The userdata that keeps a recording's LastFrame, and the table that recording:last_frame gives.
 */
#pragma once

#include "core/binding/handle.h"
#include "core/runtime/recording/last_frame.h"

void last_frame_object_register(lua_State *L);

/* Pushes one that has no frame. Returns false for lack of memory, and it is then closed. */
bool last_frame_object_push(lua_State *L);

/* NULL unless the value at `index` is an open one. */
LastFrame *last_frame_object_test(lua_State *L, int index);

/* Pushes the frame of the object at `index`, as a table. If there is a table at `into`, it is
 * filled again, with its lists and their rows, so that a caller need make no garbage. Both indices
 * are absolute. */
void last_frame_object_read(lua_State *L, int index, int into);
