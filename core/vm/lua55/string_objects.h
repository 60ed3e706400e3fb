/* Strings in Lua 5.5. A long one points to its bytes, which may lie outside Lua's count. */
#pragma once

#include "core/vm/layout/common.h"

enum { VM_HAS_EXTERNAL_STRINGS = true };

static inline bool string_is_short(const void *string) {
    return read_byte(string, OBJECT_TAG) == TAG_SHORT_STRING;
}

/* A long string keeps its kind in the place of a short one's length. */
static inline bool string_is_of_kind(const void *string, unsigned kind) {
    return read_byte(string, STRING_SHORT_LENGTH) == kind;
}

static inline size_t string_length(const void *string) {
    return string_is_short(string) ? read_byte(string, STRING_SHORT_LENGTH)
                                   : read_word(string, STRING_LONG_LENGTH);
}

static inline const void *string_bytes(const void *string) {
    return string_is_short(string) ? field_at(string, STRING_BYTES)
                                   : read_pointer(string, STRING_BYTES);
}

static inline Span string_text(const void *string) {
    return read_span(string_bytes(string), string_length(string));
}

/* The package library ties each C library to an external string, whose bytes are a constant. */
static inline bool is_token_of_library(const void *string) {
    return span_is(string_text(string), "01234567890");
}

/* A fixed string borrows bytes that the host keeps anyway, so it keeps none alive. */
static inline StringSize string_size(const void *string) {
    if (string_is_short(string))
        return (StringSize){STRING_BYTES + (size_t)read_byte(string, STRING_SHORT_LENGTH) + 1};
    size_t bytes = read_word(string, STRING_LONG_LENGTH) + 1;
    if (string_is_of_kind(string, STRING_KIND_OWNED))
        return (StringSize){STRING_EXTERNAL_SIZE, is_token_of_library(string) ? 0 : bytes};
    return (StringSize){STRING_ALLOCATOR +
                        (string_is_of_kind(string, STRING_KIND_INLINE) ? bytes : 0)};
}

static inline lua_Alloc *string_allocator(const void *string) {
    return string_is_of_kind(string, STRING_KIND_OWNED) ? field_at(string, STRING_ALLOCATOR) : NULL;
}
