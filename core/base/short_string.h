/* A short name built on the stack, without allocating. If it does not fit, it is abbreviated. */
#pragma once

#include "core/base/abbreviation.h"

enum { SHORT_STRING_ROOM = 248 };

typedef struct {
    size_t size;
    char bytes[SHORT_STRING_ROOM];
} ShortString;

/* For short_string_add. The string may become shorter than it was. */
void short_string_overflow(ShortString *string, Span text);

static inline void short_string_add(ShortString *string, Span text) {
    if (text.size > sizeof string->bytes - string->size) {
        short_string_overflow(string, text);
    } else if (text.size) {
        memcpy(string->bytes + string->size, text.bytes, text.size);
        string->size += text.size;
    }
}

/* Appends a key, or the name of a class or a variable, as name_abbreviate gives it. */
void short_string_add_name(ShortString *string, Span name);

/* The same in double quotes, with Lua's escapes. */
void short_string_add_quoted(ShortString *string, Span name);

/* Appends a file's path. A long one keeps more of its end than of its start. */
void short_string_add_source(ShortString *string, Span source);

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
