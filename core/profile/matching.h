/* Finds an older profile's functions and lines in a newer one, when the code has been edited or
 * moved between the two runs. */
#pragma once

#include "core/profile/profile.h"

/* A copy of `older` that uses the functions and line numbers of `newer` wherever they match. */
Status profile_match(const Profile *older, const Profile *newer, Profile **matched);
