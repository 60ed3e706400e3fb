#include "agent/trigger_file.h"

#include "core/base/hash.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Changes with each touch. 0 if there is no such file. */
static uint64_t stamp_of(const char *path) {
    struct stat facts;
    if (!path || lstat(path, &facts) != 0)
        return 0;
    uint64_t stamp = hash_word(facts.st_ino, (uint64_t)facts.st_ctim.tv_sec);
    return hash_word(stamp, (uint64_t)facts.st_ctim.tv_nsec) | 1;
}

void trigger_file_watch(TriggerFile *file, char *path, pid_t parent) {
    file->left_to = file->path && path && strcmp(file->path, path) == 0 ? parent : 0;
    free(file->path);
    file->path = path;
}

bool trigger_file_is_precious(const TriggerFile *file) {
    enum { LINE_END = 2 }; /* as `echo >FILE` leaves */
    struct stat facts;
    return file->path && lstat(file->path, &facts) == 0 &&
           (!S_ISREG(facts.st_mode) || facts.st_size > LINE_END);
}

bool trigger_file_is_there(const TriggerFile *file) {
    uint64_t stamp = file->left_to && file->left_to == getppid() ? 0 : stamp_of(file->path);
    return stamp && stamp != file->ignored;
}

Status trigger_file_remove(const TriggerFile *file) {
    /* A copy, since the heap of a child may be paged out; see address_space_settle. */
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s", file->path);
    if (trigger_file_is_precious(&(TriggerFile){.path = path}))
        return EEXIST;
    return unlink(path) == 0 || errno == ENOENT ? STATUS_OK : errno;
}

void trigger_file_dismiss(TriggerFile *file) {
    Status status = trigger_file_is_there(file) ? trigger_file_remove(file) : STATUS_OK;
    if (status && !atomic_exchange(&file->ignored, stamp_of(file->path)))
        (void)fprintf(stderr, "lprof: cannot remove %s: %s; touch it again for the next result\n",
                      file->path, status_message(status));
}

void trigger_file_free(TriggerFile *file) {
    free(file->path);
    *file = (TriggerFile){0};
}
