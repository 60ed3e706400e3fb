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

/* For a forked child. From now on its collections run none of the program's finalizers, and never
 * call the program's allocator. */
void dump_isolate(lua_State *L);

Status dump_fork(const DumpRequest *request, Child *child);

/* As child_ended. A child that died leaves no half-written file at `path`. */
bool dump_fork_ended(Child *child, const char *path, bool wait);
