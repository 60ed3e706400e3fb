/* Feeds recordings with samples. Those with the same clock and interval share one sampler. */
#pragma once

#include "core/runtime/recording.h"

/* Begins a recording whose facts give its kind and interval, on the calling OS thread. */
Status sampler_start(Runtime *runtime, Recording *recording);
