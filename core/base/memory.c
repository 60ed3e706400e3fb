#include "core/base/memory.h"

#include "core/base/pages.h"

#include <stdlib.h>

void *memory_resize(MemorySource source, void *block, size_t size, size_t new_size) {
    return source == MEMORY_HEAP ? realloc(block, new_size) : pages_resize(block, size, new_size);
}

void memory_free(MemorySource source, void *block, size_t size) {
    if (source == MEMORY_HEAP)
        free(block);
    else if (block)
        pages_free(block, size);
}
