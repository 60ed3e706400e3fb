/* Windows has no fork and no signals. */
#include "core/os/child.h"
#include "core/os/process_locks.h"
#include "core/os/user_signal.h"

#include <stdlib.h>

void *child_share(size_t size) {
    return calloc(1, size);
}

void child_unshare(void *memory, size_t size) {
    (void)size;
    free(memory);
}

Status child_start(Status (*job)(void *context), void *context, int kept, Child *child) {
    (void)job, (void)context, (void)kept, (void)child;
    return STATUS_NO_FORK;
}

bool child_ended(Child *child, bool wait) {
    (void)child, (void)wait;
    return true;
}

ProcessId process_parent(void) {
    return 0;
}

void process_after_fork(AfterFork step, void (*in_child)(void)) {
    (void)step, (void)in_child;
}

Status user_signal_catch(UserSignal which, void (*handler)(const void *stop_context)) {
    (void)handler;
    return which ? STATUS_NO_SIGNALS : STATUS_OK;
}

bool user_signal_is_lost(void) {
    return false;
}
