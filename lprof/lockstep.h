/* Notices a program that keeps step with the kernel's tick, so that samples taken at those ticks
 * always meet the same parts of its loop. The ticks are folded onto a few round periods: without
 * lockstep, each function turns up as often at one place in a period as at any other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Functions are hashed into a few groups, which is enough to show an uneven spread. */
enum { LOCKSTEP_FOLDS = 3, LOCKSTEP_PLACES = 200, LOCKSTEP_GROUPS = 8 };

/* A zeroed one is empty. */
typedef struct {
    uint16_t counts[LOCKSTEP_FOLDS][LOCKSTEP_PLACES][LOCKSTEP_GROUPS];
    unsigned samples;
} Lockstep;

/* Counts a sample at the current kernel tick. `landing` is a hash of its stack. Safe in a signal
 * handler. */
void lockstep_note(Lockstep *lockstep, uint64_t landing);

/* `sleeps` says that the thread waits often. Otherwise only the worst lockstep matters. */
bool lockstep_is_likely(const Lockstep *lockstep, bool sleeps);
