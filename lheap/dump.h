/* Writes a snapshot to a file, in this process or in a forked child. */
#pragma once

#include "core/format/format.h"
#include "core/os/child.h"
#include "lheap/capture/capture.h"

typedef struct {
    lua_State *L; /* the running thread */
    const CaptureOptions *options;
    const char *path;
    Format format;
} DumpRequest;

Status dump_now(const DumpRequest *request);

/* As child_start, for a job that takes a snapshot of the state. The child's collections run none of
 * the program's finalizers, and never call its allocator. */
Status dump_fork_job(lua_State *L, Status (*job)(void *context), void *context, int kept,
                     Child *child);

Status dump_fork(const DumpRequest *request, Child *child);

/* As child_ended. A child that died leaves no half-written file at `path`. */
bool dump_fork_ended(Child *child, const char *path, bool wait);
