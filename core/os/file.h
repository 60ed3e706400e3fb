/* Files, by their paths. Where the system's own paths are wider than bytes, these are in UTF-8, or
 * failing that in the code page that Lua's own functions take. */
#pragma once

#include "core/base/sink.h"
#include "core/os/process.h"

#include <stdio.h>

/* Writes an output as the shell's > would. Where a new file with the same owner and mode can be
 * renamed into place, the output appears whole or not at all. */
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
void file_discard(const char *path, ProcessId process);

/* A malloc'd path that names the same file after a chdir, or NULL with errno set. */
char *file_absolute(const char *path);

bool file_is_absolute(const char *path);

/* Tells apart the files that may be behind a path such as /dev/fd/N; else 0. Standard streams give
 * 0 too, since a program may redirect them on purpose. */
uint64_t file_behind_descriptor(const char *path);

/* NULL with errno set. */
FILE *file_open_to_read(const char *path);

Status file_remove(const char *path);

typedef struct {
    enum { FILE_MISSING, FILE_REGULAR, FILE_DIRECTORY, FILE_SPECIAL } kind;
    int64_t size;
    uint64_t stamp; /* changes with each touch */
} FileFacts;

FileFacts file_facts(const char *path);

/* The same, but a symbolic link is FILE_SPECIAL. */
FileFacts file_facts_of_link(const char *path);
