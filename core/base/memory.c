#include "core/base/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

void *memory_resize(MemorySource source, void *block, size_t size, size_t new_size) {
    if (source == MEMORY_HEAP)
        return realloc(block, new_size);
    enum { HUGE_PAGE = 2 << 20 };
    void *pages =
        block ? mremap(block, size, new_size, MREMAP_MAYMOVE)
              : mmap(NULL, new_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    /* Page faults would otherwise cost more than filling a snapshot's arrays does. */
    if (new_size >= (size_t)2 * HUGE_PAGE)
        madvise(pages, new_size, MADV_HUGEPAGE);
    return pages;
}

void memory_free(MemorySource source, void *block, size_t size) {
    if (source == MEMORY_HEAP)
        free(block);
    else if (block)
        munmap(block, size);
}
