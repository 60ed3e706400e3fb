/* A series of files named by a pattern, of which only the newest are kept. */
#pragma once

#include "core/base/sink.h"
#include "core/base/vec.h"

typedef struct {
    char *directory; /* where the program started, for a pattern that is relative */
    char *pattern;   /* %p is the process, %n the number, %t the time in UTC, %h the host */
    size_t keep;
    size_t number;
    VEC(char *) written; /* oldest first */
} Series;

/* Takes a zeroed one. */
Status series_open(Series *series, const char *pattern, size_t keep);

bool series_uses(const Series *series, char letter);

/* The path of the next file, for the caller to free; NULL for lack of memory. */
char *series_next(const Series *series);

/* The same for another pattern, with the series' own fields and starting directory. */
char *series_fill_in(const Series *series, const char *pattern);

/* Takes over the path of a file that has been written, and removes the oldest beyond `keep`. */
void series_add(Series *series, char *path);

/* Starts from the first number, and leaves the files so far alone. */
void series_restart(Series *series);

void series_free(Series *series);
