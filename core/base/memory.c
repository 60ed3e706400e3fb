#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_SIZE = 4096, HUGE_PAGE = 2 << 20 };

static size_t whole_pages(size_t size) {
    return (size + PAGE_SIZE - 1) / PAGE_SIZE * PAGE_SIZE;
}

/* The place is mapped before pages move there, since ThreadSanitizer does not follow mremap. */
static void *grow_pages(void *block, size_t size, size_t new_size) {
    void *pages = mmap(NULL, new_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    if (block && size < HUGE_PAGE) {
        memcpy(pages, block, size);
        munmap(block, size);
    } else if (block &&
               mremap(block, size, new_size, MREMAP_MAYMOVE | MREMAP_FIXED, pages) == MAP_FAILED) {
        munmap(pages, new_size);
        return NULL;
    }
    /* Page faults would otherwise cost more than filling a snapshot's arrays does. */
    if (new_size >= (size_t)2 * HUGE_PAGE)
        madvise(pages, new_size, MADV_HUGEPAGE);
    return pages;
}

void *memory_resize(MemorySource source, void *block, size_t size, size_t new_size) {
    if (source == MEMORY_HEAP)
        return realloc(block, new_size);
    if (!block || new_size > size)
        return grow_pages(block, size, new_size);
    if (whole_pages(new_size) < whole_pages(size))
        munmap((char *)block + whole_pages(new_size), whole_pages(size) - whole_pages(new_size));
    return block;
}

void memory_free(MemorySource source, void *block, size_t size) {
    if (source == MEMORY_HEAP)
        free(block);
    else if (block)
        munmap(block, size);
}
