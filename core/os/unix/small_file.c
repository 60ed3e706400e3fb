#include "core/os/small_file.h"

#include "core/os/system.h"
#include "core/os/unix/clock_ids.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(PATH_MAX <= LONGEST_FILE_PATH, "realpath needs more room");

static int root_directory = -1;
static int working_directory = -1;

void small_files_use_directories(int root, int working) {
    root_directory = root;
    working_directory = working;
}

static bool is_small_file(const struct stat *facts) {
    return S_ISREG(facts->st_mode) && facts->st_size > 0 && facts->st_size <= LARGEST_SMALL_FILE;
}

/* Opening a device can have side effects, so check the file's type first. Check again once it is
 * open, in case the path was swapped in between. */
static Status read_file(int directory, const char *path, Bytes *text, int64_t *modified) {
    struct stat facts;
    if (fstatat(directory, path, &facts, 0) || !is_small_file(&facts))
        return STATUS_OK;
    int file = openat(directory, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0)
        return STATUS_OK;
    size_t size = !fstat(file, &facts) && is_small_file(&facts) ? (size_t)facts.st_size : 0;
    Status status = vec_reserve(&text->any, size + 1) ? STATUS_OK : ENOMEM;
    while (!status && text->count < size) {
        ssize_t got = read(file, text->items + text->count, size - text->count);
        if (got > 0)
            text->count += (size_t)got;
        else if (!got || errno != EINTR)
            break;
    }
    bool is_dated = !fstat(file, &facts) && llabs(facts.st_mtim.tv_sec) < INT64_MAX / NS_PER_SECOND;
    *modified = is_dated ? timespec_nanoseconds(facts.st_mtim) : INT64_MAX;
    close(file);
    return status;
}

Status small_file_read(char *path, Bytes *text, int64_t *modified) {
    int directory = *path == '/' ? root_directory : working_directory;
    if (directory >= 0)
        return read_file(directory, path + strspn(path, "/"), text, modified);
    char given[LONGEST_FILE_PATH];
    memcpy(given, path, sizeof given);
    return realpath(given, path) ? read_file(AT_FDCWD, path, text, modified) : STATUS_OK;
}
