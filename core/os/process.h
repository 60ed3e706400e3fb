/* Protection against a host that unloads this library, or frees memory that it reads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Keeps the module that holds this library loaded for good. A plugin that links liblprof.a could
 * otherwise be unloaded under its own signal handler. */
void process_pin_library(void);

/* Runs a job that may read memory which the host has given up. Returns false if a fault or an abort
 * cut it short. It replaces the host's handlers for those signals meanwhile, so it is only for a
 * process that is ending. */
bool process_try(void (*job)(void *context), void *context);

/* The number of a process's pid namespace, or 0 if that cannot be told. 0 is the calling process.
 */
uint64_t process_pid_namespace(pid_t process);
