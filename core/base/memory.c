#include "core/base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* The header holds MEMORY_PAGES_MARK. It is a cache line long, so that the block stays aligned. */
enum { PAGE_SIZE = 4096, HUGE_PAGE = 2 << 20, HEADER = 64 };

static size_t whole_pages(size_t size) {
    return (size + PAGE_SIZE - 1) / PAGE_SIZE * PAGE_SIZE;
}

/* Large blocks get huge pages. Otherwise page faults take most of the time of filling a
 * snapshot. */
static void *map_pages(size_t size) {
    size_t slack = size >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *pages =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || !slack)
        return pages;
    size_t head = -(uintptr_t)pages % HUGE_PAGE;
    if (head)
        munmap(pages, head);
    munmap(pages + head + whole_pages(size), slack - head);
    madvise(pages + head, size, MADV_HUGEPAGE);
    return pages + head;
}

/* The destination is mapped before mremap moves pages there, because ThreadSanitizer does not track
 * mremap. */
static void *grow_pages(void *block, size_t size, size_t new_size) {
    void *pages = map_pages(new_size);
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
    return pages;
}

static void *resize_pages(void *block, size_t size, size_t new_size) {
    if (!block || new_size > size)
        return grow_pages(block, size, new_size);
    if (whole_pages(new_size) < whole_pages(size))
        munmap((char *)block + whole_pages(new_size), whole_pages(size) - whole_pages(new_size));
    return block;
}

void *memory_resize(MemorySource source, void *block, size_t size, size_t new_size) {
    if (source == MEMORY_HEAP)
        return realloc(block, new_size);
    char *header =
        resize_pages(block ? (char *)block - HEADER : NULL, HEADER + size, HEADER + new_size);
    if (!header)
        return NULL;
    *(uint32_t *)header = MEMORY_PAGES_MARK;
    return header + HEADER;
}

void memory_free(MemorySource source, void *block, size_t size) {
    if (source == MEMORY_HEAP)
        free(block);
    else if (block)
        munmap((char *)block - HEADER, HEADER + size);
}
