/* The Snapshot object of the Lua API. */
#pragma once

#include "core/binding/handle.h"
#include "lheap/export/report.h"

/* How many paths are given unless `limit` says. */
void snapshot_object_register(lua_State *L);

/* Pushes a closed handle, whose object is to be a Snapshot. */
Handle *snapshot_object_push(lua_State *L);

/* Raises unless argument `index` is an open snapshot. */
Snapshot *snapshot_object_check(lua_State *L, int index);

/* Reads the options of `render` at `index`. What the report refers to stays on the stack. The
 * caller sets its snapshot and format. */
HeapReport snapshot_object_report(lua_State *L, int index);
