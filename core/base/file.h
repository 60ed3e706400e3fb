/* Writes an output as the shell's > would. Where a new file with the same owner and mode can be
 * renamed into place, the output appears whole or not at all. */
#pragma once

#include "core/base/sink.h"

#include <sys/types.h>

Status file_save(const char *path, Producer produce, const void *document);

/* Writes to an open file. No signal comes of a closed pipe or a size limit. */
Status file_write(int descriptor, Producer produce, const void *document);

/* Says whether file_save could create `path` now, and leaves nothing behind. */
Status file_check(const char *path);

/* The process's own descriptor that file_save would write to, or -1. */
int file_descriptor_of(const char *path);

/* Whether a second file_save would add to the first, as in a pipe, rather than replace it. */
bool file_is_stream(const char *path);

/* Removes what a process that died inside file_save may have left. */
void file_discard(const char *path, pid_t process);

/* A malloc'd path that names the same file after a chdir, or NULL with errno set. */
char *file_absolute(const char *path);
