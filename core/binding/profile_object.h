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

/* For a method with so many arguments: drops any more, and holds the profile as handle_hold does.
 */
const Profile *profile_object_hold(lua_State *L, int arguments);

/* Holds the value at `index`. NULL if it is no profile. */
const Profile *profile_object_hold_at(lua_State *L, int index);

/* lprof.load */
int profile_object_load(lua_State *L);

/* Raises unless argument `index` is an open profile. */
Profile *profile_object_check(lua_State *L, int index);

/* lprof.compare */
int profile_object_compare(lua_State *L);

/* The methods that have files of their own. */
int profile_method_tree(lua_State *L);
int profile_method_timeline(lua_State *L);
int profile_method_merge(lua_State *L);
int profile_method_diff(lua_State *L);
