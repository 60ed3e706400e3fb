#include "core/os/unix/destination.h"

#include "core/base/memory.h"
#include "core/base/span.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

char *destination_directory(const char *path) {
    size_t size = (size_t)(span_after_last(span_of(path), "/").bytes - path);
    return size ? strndup(path, size) : strdup("./");
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The N of /dev/fd/N or /proc/self/fd/N, however its directory is spelled; else -1. */
static int descriptor_named(const char *path, const char *directory) {
    static const char *const OWN[] = {"/proc/self/fd", "/proc/thread-self/fd", "/dev/fd"};
    const char *name = span_after_last(span_of(path), "/").bytes;
    struct stat given;
    struct stat own;
    if (!*name || name[strspn(name, "0123456789")] || strlen(name) > 9 || stat(directory, &given))
        return -1;
    for (size_t i = 0; i < COUNT_OF(OWN); i++) {
        if (stat(OWN[i], &own) == 0 && is_same_file(&given, &own))
            return (int)strtol(name, NULL, 10);
    }
    return -1;
}

/* Replaces the path if it is a link, and sets `done` if it is not. */
static Status follow_link(Destination *destination, bool *done) {
    char *directory = destination_directory(destination->path);
    char *target = directory ? calloc(1, PATH_MAX + 1) : NULL;
    char *next = NULL;
    if (target)
        destination->descriptor = descriptor_named(destination->path, directory);
    *done = !target || destination->descriptor >= 0 ||
            readlink(destination->path, target, PATH_MAX) < 0;
    bool failed =
        !target || (!*done && asprintf(&next, "%s%s", *target == '/' ? "" : directory, target) < 0);
    if (!failed && !*done) {
        free(destination->path);
        destination->path = next;
    }
    free(directory);
    free(target);
    return failed ? ENOMEM : STATUS_OK;
}

static Status follow_links(Destination *destination) {
    bool done = false;
    Status status = STATUS_OK;
    for (int links = 0; !done && !status; links++)
        status = links > MOST_LINKS ? ELOOP : follow_link(destination, &done);
    return status;
}

static int standard_stream_on(const struct stat *file) {
    struct stat stream;
    for (int descriptor = STDOUT_FILENO; S_ISREG(file->st_mode) && descriptor <= STDERR_FILENO;
         descriptor++) {
        if (fstat(descriptor, &stream) == 0 && is_same_file(file, &stream))
            return descriptor;
    }
    return -1;
}

static Status check_descriptor(Destination *destination) {
    int flags = fcntl(destination->descriptor, F_GETFL);
    destination->exists = flags >= 0 && fstat(destination->descriptor, &destination->file) == 0;
    return destination->exists && (flags & O_ACCMODE) != O_RDONLY ? STATUS_OK : EBADF;
}

static Status check_file(const char *path, Destination *destination) {
    if (S_ISDIR(destination->file.st_mode))
        return EISDIR;
    if (S_ISSOCK(destination->file.st_mode))
        return ENXIO;
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 ? STATUS_OK : errno;
}

Status destination_find(const char *path, Destination *destination) {
    *destination = (Destination){.descriptor = -1, .path = strdup(path)};
    Status status = destination->path ? follow_links(destination) : ENOMEM;
    if (status || destination->descriptor >= 0)
        return status ? status : check_descriptor(destination);
    /* Stat the original path, so that the kernel's rules for following links apply. */
    destination->exists = stat(path, &destination->file) == 0;
    if (!destination->exists)
        return errno == ENOENT && *path ? STATUS_OK : errno;
    destination->descriptor = standard_stream_on(&destination->file);
    return destination->descriptor >= 0 ? check_descriptor(destination)
                                        : check_file(path, destination);
}
