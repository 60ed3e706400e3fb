/* Reads a process's resident size from the kernel. It may be called in a signal handler. */
#pragma once

#include <stdint.h>

/* `path` is that of a `statm` file. Returns 0 if it cannot be read. */
uint64_t resident_bytes(int directory, const char *path);
