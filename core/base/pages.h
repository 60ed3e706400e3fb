/* The source MEMORY_PAGES, which each system's folder in core/os implements. */
#pragma once

#include <stddef.h>

/* As memory_resize and memory_free. `block` may be NULL only for the first. */
void *pages_resize(void *block, size_t size, size_t new_size);
void pages_free(void *block, size_t size);
