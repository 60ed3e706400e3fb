/* Blocks of memory outside the Lua heap. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* For a few bytes only. The usual model calls malloc on first use, even inside an allocator. */
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

typedef enum {
    MEMORY_HEAP,  /* malloc */
    MEMORY_PAGES, /* straight from the kernel: takes no lock, so a signal handler may use it */
} MemorySource;

/* Like realloc. On failure returns NULL and leaves the block as it was. */
void *memory_resize(MemorySource source, void *block, size_t size, size_t new_size);

void memory_free(MemorySource source, void *block, size_t size);
