#include "agent/exec/spool.h"

#include "core/os/file.h"
#include "core/os/process.h"
#include "core/os/target.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The purpose, the pid namespace and each setting's value, with a space after each, and then the
 * directory. */
#define VARIABLE "LPROF_EXEC"

void spool_put_assignment(const void *document, Sink *sink) {
    const Spool *spool = document;
    sink_text(sink, VARIABLE "=");
    sink_integer(sink, spool->settings.purpose);
    sink_char(sink, ' ');
    sink_integer(sink, (int64_t)process_pid_namespace(0));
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
    spool->pid_namespace = strtoull(text, &text, 10);
    spool->settings.title = span_of(program_invocation_short_name);
    for (SettingId id = 0; id < SETTING_COUNT; id++)
        spool->settings.values[id] = strtoll(text, &text, 10);
    spool->directory = strncmp(text, " /", 2) == 0 ? strdup(text + 1) : NULL;
    spool_identify(spool);
    return spool->directory;
}

void spool_identify(Spool *spool) {
    uint64_t own = process_pid_namespace(0);
    bool is_foreign = own && own != spool->pid_namespace;
    (void)snprintf(spool->id, sizeof spool->id, is_foreign ? "%dn%" PRIu64 : "%d", process_id(),
                   own);
}

/* The command may run as another user than the process does. */
static int create(const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file >= 0)
        fchmod(file, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    return file;
}

static void put_title(const void *spool, Sink *sink) {
    sink_span(sink, ((const Spool *)spool)->settings.title);
}

bool spool_mark(const Spool *spool, const char *extension, bool present) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s.%s", spool->directory, spool->id, extension);
    if (!present)
        return unlink(path) == 0;
    int file = create(path);
    if (file >= 0) {
        file_write(file, put_title, spool);
        close(file);
    }
    return file >= 0;
}

/* Unlike file_save, this does not wait for the disk: a program may close a state for each request.
 */
Status spool_save(const Spool *spool, uintptr_t main, int64_t began, Producer produce,
                  const void *document) {
    char path[PATH_MAX];
    char unfinished[PATH_MAX + 32];
    (void)snprintf(path, sizeof path, "%s/%s-%p-%" PRId64 ".lprof", spool->directory, spool->id,
                   (void *)main, began);
    /* Two threads may end a process at once, and then each has a child that writes. */
    (void)snprintf(unfinished, sizeof unfinished, "%s.%d", path, process_id());
    int file = create(unfinished);
    if (file < 0)
        return errno;
    Status status = file_write(file, produce, document);
    close(file);
    return status || rename(unfinished, path) == 0 ? status : errno;
}
