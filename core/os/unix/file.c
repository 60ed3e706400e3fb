#include "core/os/file.h"

#include "core/os/unix/destination.h"
#include "core/os/unix/drafts.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    Producer produce;
    const void *document;
} Content;

/* The host may have made its descriptor non-blocking. */
static Status to_descriptor(void *context, Span bytes) {
    const int *descriptor = context;
    while (bytes.size) {
        ssize_t written = write(*descriptor, bytes.bytes, bytes.size);
        if (written >= 0)
            bytes = (Span){bytes.bytes + written, bytes.size - (size_t)written};
        else if (errno == EAGAIN)
            poll(&(struct pollfd){*descriptor, POLLOUT, 0}, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return STATUS_OK;
}

/* A closed pipe or a file size limit must give an error, not end the host. */
static Status write_without_signals(Content content, SinkTarget target, void *context) {
    sigset_t fatal;
    sigset_t mask;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &mask);
    Status status = sink_run(content.produce, content.document, target, context);
    sigset_t pending;
    if ((status == EPIPE || status == EFBIG) && sigpending(&pending) == 0 &&
        sigismember(&pending, status == EPIPE ? SIGPIPE : SIGXFSZ) == 1)
        sigwait(&fatal, &(int){0});
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return status;
}

Status file_write(int descriptor, Producer produce, const void *document) {
    return write_without_signals((Content){produce, document}, to_descriptor, &descriptor);
}

static Status write_in_place(const char *path, Content content) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return errno;
    Status status = write_without_signals(content, to_descriptor, &descriptor);
    return close(descriptor) != 0 && !status ? errno : status;
}

/* A new file that will take the destination's place. */
typedef struct {
    int descriptor;
    char *name; /* NULL for a nameless file */
    off_t size;
    off_t on_its_way; /* bytes that the kernel has been asked to write to disk */
} Draft;

static char *draft_name(const char *target, ProcessId process, unsigned attempt) {
    int directory_size = (int)(span_after_last(span_of(target), "/").bytes - target);
    char *name;
    return asprintf(&name, "%.*s.lprof-%d-%u", directory_size, target, process, attempt) < 0 ? NULL
                                                                                             : name;
}

/* Creates the draft under a free name, or links it there if it is open. mkstemp would ignore the
 * umask. */
static Status name_draft(Draft *draft, const char *target) {
    for (unsigned attempt = 0;; attempt++) {
        char *name = draft_name(target, getpid(), attempt);
        if (!name)
            return ENOMEM;
        bool named = draft->descriptor >= 0
                         ? draft_link(draft->descriptor, name)
                         : (draft->descriptor =
                                open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0;
        Status status = named ? STATUS_OK : errno;
        draft->name = named ? name : NULL;
        if (!named)
            free(name);
        if (status != EEXIST)
            return status;
    }
}

/* Falls back to a named file, since not every file system has nameless ones. */
static Status open_draft(Draft *draft, const Destination *destination) {
    char *directory = destination_directory(destination->path);
    *draft = (Draft){.descriptor = -1};
    if (!directory)
        return ENOMEM;
    draft->descriptor = draft_open_nameless(directory);
    free(directory);
    return draft->descriptor >= 0 ? STATUS_OK : name_draft(draft, destination->path);
}

static void close_draft(Draft *draft) {
    if (draft->descriptor >= 0)
        close(draft->descriptor);
    if (draft->name)
        unlink(draft->name);
    free(draft->name);
}

/* Starts writing to disk while the rest is being produced, so fsync has little to wait for. */
static Status to_draft(void *context, Span bytes) {
    enum { STRETCH = 4 << 20 };
    Draft *draft = context;
    draft->size += (off_t)bytes.size;
    Status status = to_descriptor(&draft->descriptor, bytes);
    if (draft->size - draft->on_its_way >= STRETCH) {
        draft_start_writing(draft->descriptor, draft->on_its_way, STRETCH);
        draft->on_its_way += STRETCH;
    }
    return status;
}

/* Only a regular file with one hard link is replaced: other links would keep the old content. */
static bool can_replace(const Destination *destination) {
    struct stat resolved;
    const struct stat *file = &destination->file;
    return !destination->exists ||
           (S_ISREG(file->st_mode) && file->st_nlink == 1 &&
            lstat(destination->path, &resolved) == 0 && resolved.st_ino == file->st_ino);
}

static bool imitate(const Draft *draft, const struct stat *file) {
    struct stat own;
    bool same_owner = fstat(draft->descriptor, &own) == 0 && own.st_uid == file->st_uid &&
                      own.st_gid == file->st_gid;
    (void)fchmod(draft->descriptor, file->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
    return same_owner || fchown(draft->descriptor, file->st_uid, file->st_gid) == 0;
}

/* Clears `replaced` if only writing in place can work, as for a bind mount or in a directory that
 * is not ours. */
static Status replace(const Destination *destination, Content content, bool *replaced) {
    Draft draft;
    Status status = open_draft(&draft, destination);
    bool refused = status == EACCES || status == EPERM || status == EROFS;
    *replaced = !destination->exists || (status ? !refused : imitate(&draft, &destination->file));
    if (!status && *replaced)
        status = write_without_signals(content, to_draft, &draft);
    if (!status && *replaced && fsync(draft.descriptor) != 0 && errno != EINVAL)
        status = errno;
    if (!status && *replaced) {
        status = draft.name ? STATUS_OK : name_draft(&draft, destination->path);
        *replaced = status == ENOMEM || (!status && rename(draft.name, destination->path) == 0);
    }
    if (!status && *replaced) {
        free(draft.name);
        draft.name = NULL;
    }
    close_draft(&draft);
    return status;
}

Status file_save(const char *path, Producer produce, const void *document) {
    Content content = {produce, document};
    Destination destination;
    Status status = destination_find(path, &destination);
    bool done = status;
    if (!done && destination.descriptor >= 0) {
        /* What the program has printed so far comes first. */
        if (destination.descriptor == STDOUT_FILENO)
            (void)fflush(stdout);
        status = write_without_signals(content, to_descriptor, &destination.descriptor);
        done = true;
    }
    if (!done && can_replace(&destination))
        status = replace(&destination, content, &done);
    free(destination.path);
    return done ? status : write_in_place(path, content);
}

Status file_check(const char *path) {
    Destination destination;
    Status status = destination_find(path, &destination);
    if (!status && !destination.exists) {
        Draft draft;
        status = open_draft(&draft, &destination);
        close_draft(&draft);
    }
    free(destination.path);
    return status;
}

int file_descriptor_of(const char *path) {
    Destination destination;
    destination_find(path, &destination);
    free(destination.path);
    return destination.descriptor;
}

void file_discard(const char *path, ProcessId process) {
    Destination destination;
    char *name =
        destination_find(path, &destination) ? NULL : draft_name(destination.path, process, 0);
    if (name)
        unlink(name);
    free(name);
    free(destination.path);
}

Status file_remove(const char *path) {
    return unlink(path) == 0 ? STATUS_OK : errno;
}
