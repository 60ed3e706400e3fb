/* Strings in Lua 5.3 and 5.4, whose bytes follow their header. */
#pragma once

#include "core/vm/layout/common.h"

enum { VM_HAS_EXTERNAL_STRINGS = false };

static inline size_t string_length(const void *string) {
    return read_byte(string, OBJECT_TAG) == TAG_SHORT_STRING
               ? read_byte(string, STRING_SHORT_LENGTH)
               : read_word(string, STRING_LONG_LENGTH);
}

static inline const void *string_bytes(const void *string) {
    return field_at(string, STRING_BYTES);
}

static inline Span string_text(const void *string) {
    return read_span(string_bytes(string), string_length(string));
}

static inline StringSize string_size(const void *string) {
    return (StringSize){STRING_BYTES + string_length(string) + 1};
}

/* Where an external string keeps the function that will free its bytes; NULL for other strings. */
static inline lua_Alloc *string_allocator(const void *string) {
    (void)string;
    return NULL;
}
