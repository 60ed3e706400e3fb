#include "core/base/pages.h"

#include "core/os/interrupt.h"
#include "core/os/windows/win32.h"

/* A search of a fiber's stack never leaves its allocation, so a block needs no mark. */

static size_t whole_pages(size_t size) {
    return (size + SMALLEST_PAGE - 1) / SMALLEST_PAGE * SMALLEST_PAGE;
}

void pages_free(void *block, size_t size) {
    (void)size;
    VirtualFree(block, 0, MEM_RELEASE);
}

void *pages_resize(void *block, size_t size, size_t new_size) {
    size_t had = block ? whole_pages(size) : 0;
    size_t needed = whole_pages(new_size);
    if (needed < had)
        VirtualFree((char *)block + needed, had - needed, MEM_DECOMMIT);
    if (needed <= had)
        return block;
    void *grown = VirtualAlloc(NULL, needed, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    if (grown && block) {
        memcpy(grown, block, size);
        pages_free(block, size);
    }
    return grown;
}
