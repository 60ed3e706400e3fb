/* The inside half of `lprof exec`: records each state of a process, into the spool. */
#pragma once

#include "core/runtime/state/runtime.h"

/* Leaves the state to somebody else's recording. */
void follower_abandon(Runtime *runtime);
