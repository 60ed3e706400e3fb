#include "core/base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* The header, just below the block, holds MEMORY_PAGES_MARK. It is a page of its own, so that the
 * block can start on a huge page. */
enum { PAGE_SIZE = 4096, HUGE_PAGE = 2 << 20, HEADER = PAGE_SIZE };

static size_t whole_pages(size_t size) {
    return (size + PAGE_SIZE - 1) / PAGE_SIZE * PAGE_SIZE;
}

/* Large blocks get huge pages. Otherwise page faults take most of the time of filling a
 * snapshot. */
static char *map_block(size_t size) {
    size_t slack = size >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *pages = mmap(NULL, HEADER + size + slack, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    size_t skipped = slack ? -(uintptr_t)(pages + HEADER) % HUGE_PAGE : 0;
    char *block = pages + skipped + HEADER;
    if (skipped)
        munmap(pages, skipped);
    if (slack) {
        munmap(block + whole_pages(size), slack - skipped);
        madvise(block, size, MADV_HUGEPAGE);
    }
    *(uint32_t *)(block - HEADER) = MEMORY_PAGES_MARK;
    return block;
}

static void unmap_block(char *block, size_t size) {
    munmap(block - HEADER, HEADER + size);
}

/* The destination is mapped before mremap moves pages there, because ThreadSanitizer does not track
 * mremap. */
static char *grow_block(char *block, size_t size, size_t new_size) {
    char *grown = map_block(new_size);
    if (!grown || !block)
        return grown;
    if (size < HUGE_PAGE) {
        memcpy(grown, block, size);
        unmap_block(block, size);
    } else if (mremap(block, size, new_size, MREMAP_MAYMOVE | MREMAP_FIXED, grown) != MAP_FAILED) {
        unmap_block(block, 0); /* its header did not move */
    } else {
        unmap_block(grown, new_size);
        return NULL;
    }
    return grown;
}

void *memory_resize(MemorySource source, void *block, size_t size, size_t new_size) {
    if (source == MEMORY_HEAP)
        return realloc(block, new_size);
    if (!block || new_size > size)
        return grow_block(block, size, new_size);
    if (whole_pages(new_size) < whole_pages(size))
        munmap((char *)block + whole_pages(new_size), whole_pages(size) - whole_pages(new_size));
    return block;
}

void memory_free(MemorySource source, void *block, size_t size) {
    if (source == MEMORY_HEAP)
        free(block);
    else if (block)
        unmap_block(block, size);
}
