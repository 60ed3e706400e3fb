#include "core/os/unix/drafts.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int draft_open_nameless(const char *directory) {
    return open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
}

bool draft_link(int descriptor, const char *name) {
    char open_file[32];
    (void)snprintf(open_file, sizeof open_file, "/proc/self/fd/%d", descriptor);
    return linkat(AT_FDCWD, open_file, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

void draft_start_writing(int descriptor, off_t from, off_t size) {
    sync_file_range(descriptor, from, size, SYNC_FILE_RANGE_WRITE);
}
