/* What a path names, for writing to it as the shell's > would. */
#pragma once

#include "core/base/status.h"

#include <stdbool.h>
#include <sys/stat.h>

typedef struct {
    /* The process's open descriptor that the path refers to, or -1. Opening that file again would
     * truncate or overwrite what the program writes there. */
    int descriptor;

    char *path; /* with no symbolic link at its end; for the caller to free */
    bool exists;
    struct stat file;
} Destination;

/* Fails if what is there cannot be written. */
Status destination_find(const char *path, Destination *destination);

/* The directory part of a path, with its slash, or "./". NULL for lack of memory. */
char *destination_directory(const char *path);
