/* A short name built on the stack, without allocating. What does not fit is cut off. */
#pragma once

#include "core/base/span.h"

typedef struct {
    size_t size;
    char bytes[160];
} Label;

static inline void label_add(Label *label, Span text) {
    size_t room = sizeof label->bytes - label->size;
    size_t size = text.size < room ? text.size : room;
    if (size)
        memcpy(label->bytes + label->size, text.bytes, size);
    label->size += size;
}

/* Appends `member`, after `separator` unless the label is empty. */
static inline void label_add_member(Label *label, const char *separator, Span member) {
    if (label->size)
        label_add(label, span_of(separator));
    label_add(label, member);
}

static inline Span label_span(const Label *label) {
    return (Span){label->bytes, label->size};
}
