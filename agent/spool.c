#include "agent/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The purpose and each setting's value, with a space after each, and then the directory. */
#define VARIABLE "LPROF_EXEC"

void spool_put_assignment(const void *document, Sink *sink) {
    const Spool *spool = document;
    sink_text(sink, VARIABLE "=");
    sink_integer(sink, spool->settings.purpose);
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        sink_char(sink, ' ');
        sink_integer(sink, spool->settings.values[id]);
    }
    sink_char(sink, ' ');
    sink_text(sink, spool->directory);
}

bool spool_from_environment(Spool *spool) {
    char *text = secure_getenv(VARIABLE);
    if (!text)
        return false;
    spool->settings.purpose = (Purpose)strtol(text, &text, 10);
    spool->settings.title = span_of(program_invocation_short_name);
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        spool->settings.values[id] = strtoll(text, &text, 10);
    spool->directory = strncmp(text, " /", 2) == 0 ? strdup(text + 1) : NULL;
    return spool->directory;
}

/* The command may run as another user than the process does. */
static int create(const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file >= 0)
        fchmod(file, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    return file;
}

static Status write_all(void *file, Span bytes) {
    while (bytes.size) {
        ssize_t written = write(*(int *)file, bytes.bytes, bytes.size);
        if (written < 0 && errno != EINTR)
            return errno;
        bytes = written < 0 ? bytes : (Span){bytes.bytes + written, bytes.size - (size_t)written};
    }
    return STATUS_OK;
}

bool spool_mark(const Spool *spool, const char *extension, bool present) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%d.%s", spool->directory, getpid(), extension);
    if (!present)
        return unlink(path) == 0;
    int file = create(path);
    if (file >= 0) {
        write_all(&file, spool->settings.title);
        close(file);
    }
    return file >= 0;
}

/* Unlike file_save, this does not wait for the disk: a program may close a state for each request.
 */
Status spool_save(const Spool *spool, pid_t process, uintptr_t main, int64_t began,
                  Producer produce, const void *document) {
    char path[PATH_MAX];
    char unfinished[PATH_MAX + sizeof ".part"];
    (void)snprintf(path, sizeof path, "%s/%d-%p-%" PRId64 ".lprof", spool->directory, process,
                   (void *)main, began);
    (void)snprintf(unfinished, sizeof unfinished, "%s.part", path);
    int file = create(unfinished);
    if (file < 0)
        return errno;
    Status status = sink_run(produce, document, write_all, &file);
    close(file);
    return status || rename(unfinished, path) == 0 ? status : errno;
}
