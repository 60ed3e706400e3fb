#include "agent/trigger_file.h"

#include "core/os/file.h"
#include "core/os/small_file.h"

#include <errno.h>
#include <stdlib.h>

/* 0 if there is no such file. */
static uint64_t stamp_of(const char *path) {
    return path ? file_facts_of_link(path).stamp : 0;
}

void trigger_file_watch(TriggerFile *file, char *path, ProcessId parent) {
    file->left_to = file->path && path && strcmp(file->path, path) == 0 ? parent : 0;
    free(file->path);
    file->path = path;
}

bool trigger_file_is_precious(const TriggerFile *file) {
    enum { LINE_END = 2 }; /* as `echo >FILE` leaves */
    FileFacts facts = file->path ? file_facts_of_link(file->path) : (FileFacts){FILE_MISSING};
    return facts.kind > FILE_REGULAR || facts.size > LINE_END;
}

bool trigger_file_is_there(const TriggerFile *file) {
    uint64_t stamp = file->left_to && file->left_to == process_parent() ? 0 : stamp_of(file->path);
    return stamp && stamp != file->ignored;
}

Status trigger_file_remove(const TriggerFile *file) {
    /* A copy, since the heap of a child may be paged out; see address_space_settle. */
    char path[LONGEST_FILE_PATH];
    (void)snprintf(path, sizeof path, "%s", file->path);
    if (trigger_file_is_precious(&(TriggerFile){.path = path}))
        return EEXIST;
    Status status = file_remove(path);
    return status == ENOENT ? STATUS_OK : status;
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
