/* Living in a process that is somebody else's. */
#pragma once

#include <stdbool.h>

/* Keeps the module that holds this library loaded for good. A plugin that links liblprof.a could
 * otherwise be unloaded under its own signal handler. */
void process_pin_library(void);

/* Runs a job that may read memory which the host has given up. Returns false if a fault or an abort
 * cut it short. It borrows those signals meanwhile, so it is only for a process that is ending. */
bool process_try(void (*job)(void *context), void *context);
