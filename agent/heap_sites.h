/* Tracks allocations on behalf of snapshots, so that they can say "allocated at". */
#pragma once

#include "core/binding/settings.h"

/* Leaves `sites` NULL unless the settings have sample_bytes. Call it before adding the activity
 * that takes the snapshots, which then finishes first. */
Status heap_sites_start(Runtime *runtime, const Settings *settings, Recording **sites);

/* `*sites` may be NULL, and is afterwards. */
void heap_sites_stop(Recording **sites);
