#include "core/base/pages.h"

#include "core/base/memory.h"

#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

/* The header, just below the block, holds MEMORY_PAGES_MARK. It is a page of its own, so that the
 * block can start on a huge page. */
#define HEADER whole_pages(1)

static size_t whole_pages(size_t size) {
    size_t page = getauxval(AT_PAGESZ);
    return (size + page - 1) / page * page;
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

void pages_free(void *block, size_t size) {
    munmap((char *)block - HEADER, HEADER + size);
}

/* The destination is mapped before mremap moves pages there, because ThreadSanitizer does not track
 * mremap. */
static char *grow_block(char *block, size_t size, size_t new_size) {
    char *grown = map_block(new_size);
    if (!grown || !block)
        return grown;
    if (size < HUGE_PAGE) {
        memcpy(grown, block, size);
        pages_free(block, size);
    } else if (mremap(block, size, new_size, MREMAP_MAYMOVE | MREMAP_FIXED, grown) != MAP_FAILED) {
        pages_free(block, 0); /* its header did not move */
    } else {
        pages_free(grown, new_size);
        return NULL;
    }
    return grown;
}

void *pages_resize(void *block, size_t size, size_t new_size) {
    if (!block || new_size > size)
        return grow_block(block, size, new_size);
    if (whole_pages(new_size) < whole_pages(size))
        munmap((char *)block + whole_pages(new_size), whole_pages(size) - whole_pages(new_size));
    return block;
}
