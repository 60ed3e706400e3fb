/* memcmp and memcpy for texts that are mostly a few bytes long, where the call would cost more than
 * the work. Each handles up to 16 bytes as two words that may overlap. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool ends_equal(const char *a, const char *b, size_t size, size_t word) {
    return memcmp(a, b, word) == 0 && memcmp(a + size - word, b + size - word, word) == 0;
}

static inline bool short_bytes_equal(const char *a, const char *b, size_t size) {
    if (size >= 8)
        return size <= 16 ? ends_equal(a, b, size, 8) : memcmp(a, b, size) == 0;
    if (size >= 4)
        return ends_equal(a, b, size, 4);
    return size >= 2 ? ends_equal(a, b, size, 2) : !size || *a == *b;
}

static inline void copy_ends(char *to, const char *from, size_t size, size_t word) {
    memcpy(to, from, word);
    memcpy(to + size - word, from + size - word, word);
}

static inline void short_bytes_copy(char *to, const char *from, size_t size) {
    if (size > 16)
        memcpy(to, from, size);
    else if (size >= 8)
        copy_ends(to, from, size, 8);
    else if (size >= 4)
        copy_ends(to, from, size, 4);
    else if (size >= 2)
        copy_ends(to, from, size, 2);
    else if (size)
        *to = *from;
}
