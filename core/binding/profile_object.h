/* The Profile object of the Lua API. */
#pragma once

#include "core/binding/handle.h"
#include "core/binding/results.h"
#include "core/profile/export/writers.h"

void profile_object_register(lua_State *L);

/* Pushes a closed handle, for profile_object_fill. */
Handle *profile_object_push(lua_State *L);

/* Return values for a call that has made `profile`, or failed with `status`. */
int profile_object_fill(lua_State *L, Handle *handle, Status status, Profile *const *profile);

/* Reads the options of the command's summary at `index`: those of `render`, and `label` and `zone`
 * as for `filter`. The key stays on the stack, and the filter's text in the registry, for as long
 * as the state lives. The caller sets the report's profile. */
Report profile_object_report(lua_State *L, int index, ProfileKind kind, Format format);

/* lprof.load */
int profile_object_load(lua_State *L);

/* Raises unless argument `index` is an open profile. */
Profile *profile_object_check(lua_State *L, int index);
