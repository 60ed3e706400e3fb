/* What child.c shares with the part of child.h that each Unix implements for itself. */
#pragma once

#include "core/os/child.h"

/* In a child: where its result goes. */
extern volatile Status *childs_own_status;

/* child_start, with `make_child` as its fork. */
Status child_start_with(ProcessId (*make_child)(void), Status (*job)(void *context), void *context,
                        int kept, Child *child);

/* The system's. It runs in the child, and closes the host's descriptors, so that a socket's peer
 * does not wait for the child. */
void child_leave_host(int kept);

/* For waitpid to see every kind of child that this system's folder makes. */
extern const int CHILD_WAIT_FLAGS;
