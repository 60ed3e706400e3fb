/* Carries the tallies of zones into a profile that is made from others. */
#pragma once

#include "core/profile/profile.h"

/* Adds sign * the other's tallies for one host frame, or with 0 for its whole recording, to the
 * profile's tallies for its whole recording. Subtracting leaves `longest` as it is. The profile
 * must not have zones of host frames yet. */
void profile_add_zone_tallies(Profile *profile, const Profile *other, int64_t host_frame, int sign);
