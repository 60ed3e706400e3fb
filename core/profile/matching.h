/* Finds an older profile's functions and lines in a newer one, when the code has been edited or
 * moved between the two runs. */
#pragma once

#include "core/profile/profile.h"

/* A copy of `older` in the newer one's terms, as far as they can be matched. */
Status profile_match(const Profile *older, const Profile *newer, Profile **matched);
