/* Copies a recording into a profile, giving its functions their final names. */
#pragma once

#include "core/runtime/recording/recording.h"

/* The caller holds the runtime's guard, at a safe point of the `running` thread. An empty `cells`
 * gets the profile's cell id for each of the recording's cells. */
Status profile_build(Recording *recording, const lua_State *running, Ids *cells, Profile **profile);
