/* Lets a state write its output files when SIGTERM comes; see core/os/last_words.h. */
#pragma once

#include "core/runtime/state/runtime.h"

/* For one state of the process, on its thread. A forked child that has files of its own to write
 * calls it again. */
void termination_watch(Runtime *runtime);

/* Undoes one such call, once the files are written. */
void termination_unwatch(const Runtime *runtime);
