/* Blocks of memory outside the Lua heap. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef enum {
    MEMORY_HEAP,  /* malloc */
    MEMORY_PAGES, /* straight from the kernel: takes no lock, so a signal handler may use it */
} MemorySource;

/* The first four bytes of every mapping of MEMORY_PAGES. A search that runs past the end of a
 * fiber's stack stops there, because we may unmap what follows while the stack is being read. */
enum { MEMORY_PAGES_MARK = 0x6C70F0A7 };

/* Like realloc. On failure returns NULL and leaves the block as it was. */
void *memory_resize(MemorySource source, void *block, size_t size, size_t new_size);

void memory_free(MemorySource source, void *block, size_t size);
