#include "core/os/unix/fork.h"

#include <stdio.h>
#include <unistd.h>

const int CHILD_WAIT_FLAGS = 0;

/* The limit on descriptors may be in the billions. */
void child_leave_host(int kept) {
    enum { MOST_CLOSED = 1 << 14 };
    long limit = sysconf(_SC_OPEN_MAX);
    limit = limit < 0 || limit > MOST_CLOSED ? MOST_CLOSED : limit;
    for (int each = STDERR_FILENO + 1; kept != CHILD_KEEPS_ALL && each < limit; each++) {
        if (each != kept)
            close(each);
    }
}

/* A child that writes to standard output would also write its copy of what is buffered. */
Status child_start(Status (*job)(void *context), void *context, int kept, Child *child) {
    if (kept == STDOUT_FILENO || kept == CHILD_KEEPS_ALL)
        (void)fflush(stdout);
    return child_start_with(fork, job, context, kept, child);
}
