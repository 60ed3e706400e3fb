/* What a Unix may offer beyond POSIX, for a file that is to take another's place. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A file that vanishes if the process is killed; or -1. */
int draft_open_nameless(const char *directory);

/* Gives such a file a name. Sets errno on failure. */
bool draft_link(int descriptor, const char *name);

/* Asks the kernel to start writing that part to disk. */
void draft_start_writing(int descriptor, off_t from, off_t size);
