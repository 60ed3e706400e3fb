/* A file whose appearance asks for a result, and whose removal says that the result is written. */
#pragma once

#include "core/base/status.h"
#include "core/os/process.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is never there. */
typedef struct {
    char *path;
    ProcessId left_to;        /* a parent that watches the same path, or 0 */
    _Atomic uint64_t ignored; /* the stamp of a file that could not be removed */
} TriggerFile;

/* Takes over `path`, which is absolute. In a forked child whose path is still its parent's, the
 * file is left to `parent` for as long as that lives. */
void trigger_file_watch(TriggerFile *file, char *path, ProcessId parent);

/* Whether the path holds something that the user would miss, and so must not be a trigger. */
bool trigger_file_is_precious(const TriggerFile *file);

/* Any thread may ask. */
bool trigger_file_is_there(const TriggerFile *file);

/* A file that is not there counts as removed. */
Status trigger_file_remove(const TriggerFile *file);

/* Removes it if it is there. One that stays is reported, and ignored until it is touched again. */
void trigger_file_dismiss(TriggerFile *file);

void trigger_file_free(TriggerFile *file);
