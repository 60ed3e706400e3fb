/* Feeds recordings with samples. An OS thread has one sampler for each clock in use, however many
 * states and recordings there are. */
#pragma once

#include "core/runtime/recording/recording_control.h"

/* Begins a recording whose facts give its kind and interval, on the calling OS thread. */
Status sampler_start(Runtime *runtime, Recording *recording);

/* The state now runs on the calling OS thread, and no longer where it did. */
Status sampler_follow(Runtime *runtime);

/* Keeps a timer like the recording's on the calling OS thread, until the thread ends. */
void sampler_keep_ticking(const Recording *recording);
