/* Copies a recording into a profile, giving its functions their final names. */
#pragma once

#include "core/runtime/recording.h"

/* The caller holds the runtime's guard, at a safe point of the `running` thread. */
Status harvest(const Recording *recording, const lua_State *running, Profile **profile);
