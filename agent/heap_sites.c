#include "agent/heap_sites.h"

#include "lalloc/hook.h"

#include <errno.h>

Status heap_sites_start(Runtime *runtime, const Settings *settings, Recording **sites) {
    *sites = NULL;
    if (settings->values[SETTING_SAMPLE_BYTES] == NOT_GIVEN)
        return STATUS_OK;
    *sites = settings_new_recording(settings);
    Status status = *sites ? hook_start(runtime, *sites) : ENOMEM;
    if (status)
        heap_sites_stop(sites);
    return status;
}

void heap_sites_stop(Recording **sites) {
    if (*sites) {
        recording_discard(*sites);
        recording_drop_handle(*sites);
    }
    *sites = NULL;
}
