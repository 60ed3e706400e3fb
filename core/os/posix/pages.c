#include "core/base/pages.h"

#include "core/base/memory.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* It holds MEMORY_PAGES_MARK, and keeps the block on a line of the processor's cache. */
enum { HEADER = 64 };

static size_t mapped_size(size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (HEADER + size + page - 1) / page * page;
}

void pages_free(void *block, size_t size) {
    munmap((char *)block - HEADER, mapped_size(size));
}

void *pages_resize(void *block, size_t size, size_t new_size) {
    size_t had = block ? mapped_size(size) : 0;
    size_t needed = mapped_size(new_size);
    if (needed < had)
        munmap((char *)block - HEADER + needed, had - needed);
    if (needed <= had)
        return block;
    char *pages = mmap(NULL, needed, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    *(uint32_t *)pages = MEMORY_PAGES_MARK;
    if (block) {
        memcpy(pages + HEADER, block, size);
        pages_free(block, size);
    }
    return pages + HEADER;
}
