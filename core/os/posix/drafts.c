/* POSIX has no nameless files, so every draft has a name from the start. */
#include "core/os/unix/drafts.h"

#include <errno.h>

int draft_open_nameless(const char *directory) {
    (void)directory;
    return -1;
}

bool draft_link(int descriptor, const char *name) {
    (void)descriptor, (void)name;
    errno = ENOTSUP;
    return false;
}

void draft_start_writing(int descriptor, off_t from, off_t size) {
    (void)descriptor, (void)from, (void)size;
}
