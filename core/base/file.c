#include "core/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char *target;    /* symbolic links resolved, so that they survive the rename */
    char *temporary; /* NULL when writing in place */
    int descriptor;
} Output;

static Status to_descriptor(void *context, Span bytes) {
    const Output *output = context;
    while (bytes.size) {
        ssize_t written = write(output->descriptor, bytes.bytes, bytes.size);
        if (written < 0 && errno != EINTR)
            return errno;
        if (written > 0)
            bytes = (Span){bytes.bytes + written, bytes.size - (size_t)written};
    }
    return STATUS_OK;
}

static char *temporary_name(const char *target, pid_t process, unsigned attempt) {
    int directory_size = (int)(span_after_last(span_of(target), "/").bytes - target);
    char *name;
    return asprintf(&name, "%.*s.lprof-%d-%u", directory_size, target, process, attempt) < 0 ? NULL
                                                                                             : name;
}

/* mkstemp would ignore the umask. */
static Status create_temporary(Output *output) {
    for (unsigned attempt = 0;; attempt++) {
        char *name = temporary_name(output->target, getpid(), attempt);
        if (!name)
            return ENOMEM;
        output->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (output->descriptor >= 0) {
            output->temporary = name;
            return STATUS_OK;
        }
        Status status = errno;
        free(name);
        if (status != EEXIST)
            return status;
    }
}

/* Opens a temporary file beside a regular target; leaves any other kind unopened. */
static Status prepare(Output *output, const char *path) {
    *output = (Output){.descriptor = -1};
    struct stat existing;
    bool exists = stat(path, &existing) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return errno;
    if (exists && S_ISDIR(existing.st_mode))
        return EISDIR;
    if (exists && access(path, W_OK) != 0)
        return errno;
    /* /dev/stdout may lead to a regular file, which others are writing too. */
    if (exists && (!S_ISREG(existing.st_mode) || strncmp(path, "/dev/std", 8) == 0))
        return STATUS_OK;
    output->target = exists ? realpath(path, NULL) : strdup(path);
    Status status = output->target ? create_temporary(output) : errno;
    if (!status && exists)
        (void)fchmod(output->descriptor, existing.st_mode & ACCESSPERMS);
    return status;
}

/* Keeps the output if `keep` is set and nothing has failed. */
static Status finish(Output *output, Status status, bool keep) {
    if (output->descriptor >= 0 && close(output->descriptor) != 0 && !status)
        status = errno;
    if (output->temporary && keep && !status && rename(output->temporary, output->target) != 0)
        status = errno;
    if (output->temporary && (status || !keep))
        unlink(output->temporary);
    free(output->target);
    free(output->temporary);
    return status;
}

/* A closed pipe or a file size limit must give an error, not end the host. */
static Status write_without_signals(Producer produce, const void *document, Output *output) {
    sigset_t fatal;
    sigset_t mask;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &mask);
    Status status = sink_run(produce, document, to_descriptor, output);
    if (status == EPIPE || status == EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return status;
}

Status file_save(const char *path, Producer produce, const void *document) {
    Output output;
    Status status = prepare(&output, path);
    if (!status && !output.temporary) {
        output.descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        status = output.descriptor < 0 ? errno : STATUS_OK;
    }
    if (!status)
        status = write_without_signals(produce, document, &output);
    return finish(&output, status, true);
}

Status file_check(const char *path) {
    Output output;
    Status status = prepare(&output, path);
    return finish(&output, status, false);
}

void file_discard(const char *path, pid_t process) {
    char *resolved = realpath(path, NULL);
    char *name = temporary_name(resolved ? resolved : path, process, 0);
    if (name)
        unlink(name);
    free(name);
    free(resolved);
}

char *file_absolute(const char *path) {
    if (*path == '/' || !*path)
        return strdup(path);
    char *directory = getcwd(NULL, 0);
    char *absolute = NULL;
    if (directory && asprintf(&absolute, "%s/%s", directory, path) < 0)
        absolute = NULL;
    free(directory);
    return absolute;
}
