/* The "spool" is the directory in which the processes of `lprof exec` leave their results:
 *
 *   PID.agent                 the process records itself, so nobody need read it from outside
 *   PID.open                  it has states whose results are not written yet; holds its name
 *   PID-ADDRESS-TIME.lprof    the result of the state with that main thread, begun at that time */
#pragma once

#include "core/binding/settings.h"

typedef struct {
    Settings settings;
    const char *directory;
} Spool;

/* A Producer whose document is a Spool. It writes an assignment for the command's environment. */
void spool_put_assignment(const void *spool, Sink *sink);

/* Returns false if the environment has none. */
bool spool_from_environment(Spool *spool);

/* Makes or removes the calling process's file with that extension. Returns whether it could. */
bool spool_mark(const Spool *spool, const char *extension, bool present);

/* The file appears whole or not at all, and replaces an earlier one of the same state. */
Status spool_save(const Spool *spool, pid_t process, uintptr_t main, int64_t began,
                  Producer produce, const void *document);
