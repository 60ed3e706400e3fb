/* A run of bytes that someone else owns. It may hold anything, NUL included. */
#pragma once

#include <stdbool.h>
#include <string.h>

typedef struct {
    const char *bytes;
    size_t size;
} Span;

static inline Span span_of(const char *text) {
    return (Span){text, strlen(text)};
}

/* Orders bytewise, a prefix first. */
static inline int span_compare(Span a, Span b) {
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.bytes, b.bytes, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool span_equal(Span a, Span b) {
    return a.size == b.size && span_compare(a, b) == 0;
}

static inline bool span_starts_with(Span span, Span start) {
    return span.size >= start.size && span_equal((Span){span.bytes, start.size}, start);
}

static inline bool span_ends_with(Span span, Span end) {
    return span.size >= end.size &&
           (!end.size || span_equal((Span){span.bytes + span.size - end.size, end.size}, end));
}

/* Where a `part` that is not empty first starts, or NULL. */
static inline const char *span_find(Span span, Span part) {
    for (size_t at = 0; at + part.size <= span.size; at++) {
        const char *first = memchr(span.bytes + at, part.bytes[0], span.size - part.size - at + 1);
        if (!first || memcmp(first, part.bytes, part.size) == 0)
            return first;
        at = (size_t)(first - span.bytes);
    }
    return NULL;
}

static inline bool span_contains(Span span, Span part) {
    return !part.size || span_find(span, part);
}

/* Returns the end of the copy. */
static inline char *span_copy_to(char *at, Span span) {
    return (char *)memcpy(at, span.bytes, span.size) + span.size;
}

static inline bool span_is(Span span, const char *text) {
    return span_equal(span, span_of(text));
}

/* These two return the span unchanged if it lacks the prefix or suffix. */
static inline Span span_without_start(Span span, const char *start) {
    size_t size = strlen(start);
    return span_starts_with(span, span_of(start)) ? (Span){span.bytes + size, span.size - size}
                                                  : span;
}

static inline Span span_without_end(Span span, const char *end) {
    return span_ends_with(span, span_of(end)) ? (Span){span.bytes, span.size - strlen(end)} : span;
}

/* What follows the last of any of the `separators`; the whole span if it has none. */
static inline Span span_after_last(Span span, const char *separators) {
    size_t start = span.size;
    while (start > 0 && !memchr(separators, span.bytes[start - 1], strlen(separators)))
        start--;
    return start ? (Span){span.bytes + start, span.size - start} : span;
}
