/* The "spool" is the directory in which the processes of `lprof exec` leave their results:
 *
 *   ID.agent                 the process records itself, so nobody need read it from outside
 *   ID.open54                it has states of Lua 5.4 whose results are not written yet
 *   ID.missed                it has made a state that could not be recorded
 *   ID-ADDRESS-TIME.lprof    the result of the state with that main thread, begun at that time
 *
 * The first three hold the process's name. ID is its id; in another pid namespace than the
 * command's, "n" and the namespace's number follow. */
#pragma once

#include "core/binding/settings.h"

typedef struct {
    Settings settings;
    const char *directory;
    uint64_t pid_namespace; /* the command's */
    char id[48];
} Spool;

/* A Producer whose document is a Spool. It writes an assignment for the command's environment. */
void spool_put_assignment(const void *spool, Sink *sink);

/* Returns false if the environment has none. */
bool spool_from_environment(Spool *spool);

/* The files that are written from now on are the calling process's, even if a child writes them. */
void spool_identify(Spool *spool);

/* Makes or removes the file with that extension. Returns whether it could. */
bool spool_mark(const Spool *spool, const char *extension, bool present);

/* The file appears whole or not at all, and replaces an earlier one of the same state. */
Status spool_save(const Spool *spool, uintptr_t main, int64_t began, Producer produce,
                  const void *document);
