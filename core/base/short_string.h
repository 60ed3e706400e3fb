/* A short name built on the stack, without allocating. What does not fit is cut off. */
#pragma once

#include "core/base/span.h"

typedef struct {
    size_t size;
    char bytes[160];
} ShortString;

static inline void short_string_add(ShortString *string, Span text) {
    size_t room = sizeof string->bytes - string->size;
    size_t size = text.size < room ? text.size : room;
    if (size)
        memcpy(string->bytes + string->size, text.bytes, size);
    string->size += size;
}

/* Appends `member`, after `separator` unless the string is empty. */
static inline void short_string_add_member(ShortString *string, const char *separator,
                                           Span member) {
    if (string->size)
        short_string_add(string, span_of(separator));
    short_string_add(string, member);
}

static inline Span short_string_span(const ShortString *string) {
    return (Span){string->bytes, string->size};
}
