/* Takes the snapshots of a watched heap, and decides which to keep. A "look" is one run of a child
 * process that examines the heap, and may save a snapshot. */
#pragma once

#include "agent/watched_heap.h"
#include "core/os/child.h"

/* What a child returns if it has no snapshot of more use than the one that is kept. */
enum { NOTHING_TO_SAVE = STATUS_CANCELLED };

/* Has a child collect, and save a snapshot if the heap is still above the size, or if this is the
 * first look. Sets `live` to what the collection left. `L` is the running thread. */
Status heap_look_at_size(HeapWatch *watch, lua_State *L, bool in_allocator, int64_t *live);

/* Has a child save the heap as it is. For the allocator, before Lua raises its error. */
Status heap_look_at_shortage(HeapWatch *watch, lua_State *L);

/* Says on standard error why there is no snapshot of the occasion. Does nothing after a success. */
void heap_look_complain(Occasion occasion, Status status);

/* False if a snapshot taken now could not be of more use than the one that is kept. */
bool heap_look_wants_last(const HeapWatch *watch);

/* child_start for a job that calls one of the next two. Without fork, it does the job at once. */
Status heap_look_aside(Status (*job)(void *context), void *context, int kept, Child *child);

/* For a child of the owner's, as the state ends. Its warnings say what became of the other
 * occasions. May give NOTHING_TO_SAVE. */
Status heap_look_last(const HeapWatch *watch, lua_State *L, CaptureOptions options,
                      Snapshot **snapshot);

/* For a child of the owner's, at any other time. */
Status heap_look_now(lua_State *L, CaptureOptions options, Snapshot **snapshot);

/* Releases the snapshot of either of those if it was taken in the host's own process. A child does
 * not, since it is about to exit and the snapshot may be paged out. */
void heap_look_done(Snapshot *snapshot);

/* Reads each byte of a path, so that it is in memory when a system call gets it. A child's heap may
 * be paged out; see address_space_settle. */
static inline const char *heap_look_touch(const char *path) {
    for (const volatile char *at = path; *at; at++) {
    }
    return path;
}
