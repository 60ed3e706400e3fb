/* Every state of the process that has a runtime, by the address of its main thread.
 *
 * A signal handler reads it without a lock, between registry_begin_reading and
 * registry_end_reading. A writer waits for readers to leave, so a runtime that they have found
 * outlives their visit. */
#pragma once

#include "core/base/status.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Runtime Runtime;

/* Counts the runtimes that have left. One that was found stays valid while this is unchanged. */
extern atomic_size_t registry_departures;

/* `replaced` gets the runtime of an earlier state at that address, which was never closed. */
Status registry_add(uintptr_t main, Runtime *runtime, Runtime **replaced);

void registry_remove(uintptr_t main, const Runtime *runtime);

/* Calls `visit` for each runtime, while none can come or go. */
void registry_each(void (*visit)(Runtime *runtime, void *context), void *context);

/* The rest is safe in a signal handler. */
unsigned registry_begin_reading(void);
void registry_end_reading(unsigned ticket);

/* `main` may be any number at all. NULL if it is no state's. */
Runtime *registry_find(uintptr_t main);

size_t registry_count(void);
