/* Profiles made from another by what is on its stacks. Unlike those of derive.h, they keep the
 * order of events: the timeline, the host frames, the passes through zones and the heap's sizes. */
#pragma once

#include "core/profile/profile.h"

/* The amounts of the stacks that have, or else that lack, a function that `chosen` marks by id. */
Status profile_of_stacks(const Profile *profile, const bool *chosen, bool with, Profile **result);

/* Each file is one function, and calls within a file are left out. The VM's entries stay, and so do
 * the functions named `kept`, which may be empty. */
Status profile_by_file(const Profile *profile, Span kept, Profile **result);
