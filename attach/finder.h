/* Finds the Lua threads that an OS thread is running, without stopping it.
 *
 * A Lua thread runs there exactly if its jump buffer lies on that OS thread's stack. So candidates
 * can come from anywhere: the main threads of a few states, and the words of the C stack in which a
 * host keeps the thread that it resumes. A scan of the stack finds those words. */
#pragma once

#include "attach/subject.h"

enum { FINDER_SLOTS = 32, MOST_RUNNING = 16 };

/* A word of the C stack that has held a Lua thread. */
typedef struct {
    uintptr_t address;
    uint64_t last_use; /* when it held a running one; 0 if it never has */
} ThreadSlot;

/* A zeroed one knows nothing. */
typedef struct {
    ThreadSlot slots[FINDER_SLOTS];
    size_t slot_count;
    uint64_t looks;
    ForeignState *last_state;    /* the one that ran here last */
    ForeignState *guessed_state; /* one that seems to run here with no jump buffer */
} Finder;

typedef struct {
    ForeignState *state;                 /* NULL outside Lua */
    uintptr_t threads[MOST_RUNNING + 1]; /* outermost first; all are that state's */
    size_t count;
    bool is_guess;
} Running;

/* The mirror must have been forgotten just before. */
Running finder_look(Finder *finder, Subject *subject, const TargetThread *thread, bool is_busy);

/* Looks for more threads on the stack, below `limit`. Returns whether one of them is running. */
bool finder_scan(Finder *finder, Subject *subject, const TargetThread *thread, uintptr_t limit);
