/* A buffered byte stream. The first failure sticks and later output is discarded, so a writer
 * checks once, at the end. */
#pragma once

#include "core/base/span.h"
#include "core/base/status.h"

#include <stdint.h>

enum { SINK_CAPACITY = 1 << 16 };

/* Receives 1 to SINK_CAPACITY bytes at a time. */
typedef Status (*SinkTarget)(void *context, Span bytes);

typedef struct {
    SinkTarget target;
    void *context;
    Status status;
    size_t used;
    char buffer[SINK_CAPACITY];
} Sink;

/* Writes a whole document, and reports failure through sink_fail. */
typedef void (*Producer)(const void *document, Sink *sink);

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
void sink_integer(Sink *sink, int64_t value);

/* Seven bits a byte, lowest first, as in protocol buffers. */
void sink_varint(Sink *sink, uint64_t value);

static inline void sink_char(Sink *sink, char byte) {
    if (sink->used == SINK_CAPACITY)
        sink_flush(sink);
    sink->buffer[sink->used++] = byte;
}

static inline void sink_text(Sink *sink, const char *text) {
    sink_span(sink, span_of(text));
}
