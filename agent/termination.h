/* Lets a state write its output files when SIGTERM comes. The process then dies of that signal,
 * without flushing the program's own buffers, as it would have. A program that handles, ignores or
 * blocks the signal is left to do so. */
#pragma once

#include "core/runtime/state/runtime.h"

/* For one state of the process, on its thread. A forked child that has files of its own to write
 * calls it again. */
void termination_watch(Runtime *runtime);

/* Undoes one such call, once the files are written. */
void termination_unwatch(const Runtime *runtime);

/* Has the running Lua code finish the activities and die of the signal, at its next instruction.
 * Safe in a signal handler on the state's thread. */
void termination_request(int number, const void *signal_context);
