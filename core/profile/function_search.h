/* Finds the functions that a user means. Each gives a flag for each function's id, for the caller
 * to free; NULL for lack of memory. The first two also take a place as reports show it, such as
 * `app.lua:12`. */
#pragma once

#include "core/profile/profile.h"

/* Those whose name or source has the text. */
bool *functions_containing(const Profile *profile, Span text);

/* Those with that name. If `whole` has none, `update` also means `Player:update`, and a place may
 * be any costly line. `whole` is the profile, or that of which it is a part or a run, so that a
 * name means the same in each. */
bool *functions_named(const Profile *profile, Span name, const Profile *whole);

/* The one with that profile_function_key. */
bool *function_with_key(const Profile *profile, uint64_t key);
