#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void *memory_grow(MemorySource source, void *block, size_t size, size_t new_size) {
    if (source == MEMORY_HEAP)
        return realloc(block, new_size);
    void *pages = mmap(NULL, new_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    if (block) {
        memcpy(pages, block, size);
        munmap(block, size);
    }
    return pages;
}

void memory_free(MemorySource source, void *block, size_t size) {
    if (source == MEMORY_HEAP)
        free(block);
    else if (block)
        munmap(block, size);
}
