/* A buffered byte stream. The first failure sticks and later output is discarded, so a writer
 * checks once, at the end. */
#pragma once

#include "core/base/digits.h"
#include "core/base/short_string.h"
#include "core/base/status.h"

#include <stdint.h>

enum { SINK_CAPACITY = 1 << 16 };

/* Receives 1 to SINK_CAPACITY bytes at a time. */
typedef Status (*SinkTarget)(void *context, Span bytes);

/* For text that people read. Zeros are plain text of any width. */
typedef struct {
    size_t width;
    bool colour;
} TextStyle;

typedef struct {
    TextStyle style;
    SinkTarget target;
    void *context;
    Status status;
    size_t used;
    char buffer[SINK_CAPACITY];
} Sink;

/* Writes a whole document, and reports failure through sink_fail. */
typedef void (*Producer)(const void *document, Sink *sink);

typedef struct {
    Producer produce;
    const void *document;
    TextStyle style;
} Styled;

/* A Producer whose document is a Styled: it sets the sink's style and runs the inner producer. */
void sink_styled(const void *styled, Sink *sink);

/* NULL for lack of memory. The caller flushes it and frees it. */
Sink *sink_new(SinkTarget target, void *context);

/* Runs `produce` on a new sink that drains into `target`. */
Status sink_run(Producer produce, const void *document, SinkTarget target, void *context);

/* Targets whose contexts are a Vec of bytes and a FILE. */
Status sink_to_vec(void *vec, Span bytes);
Status sink_to_stream(void *stream, Span bytes);

/* Records a failure; does nothing for STATUS_OK. */
void sink_fail(Sink *sink, Status status);

void sink_flush(Sink *sink);
void sink_span(Sink *sink, Span bytes);
void sink_between(Sink *sink, const char *before, ShortString words, const char *after);
void sink_integer(Sink *sink, int64_t value);

/* Seven bits a byte, lowest first, as in protocol buffers. */
void sink_varint(Sink *sink, uint64_t value);

static inline void sink_char(Sink *sink, char byte) {
    if (sink->used == SINK_CAPACITY)
        sink_flush(sink);
    sink->buffer[sink->used++] = byte;
}

/* For tight loops: gives room for up to `size` bytes, and sink_commit says where they ended. */
static inline char *sink_room(Sink *sink, size_t size) {
    if (SINK_CAPACITY - sink->used < size)
        sink_flush(sink);
    return sink->buffer + sink->used;
}

static inline void sink_commit(Sink *sink, const char *end) {
    sink->used = (size_t)(end - sink->buffer);
}

static inline void sink_text(Sink *sink, const char *text) {
    sink_span(sink, span_of(text));
}
