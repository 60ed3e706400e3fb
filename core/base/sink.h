/* A buffered byte stream. The first failure sticks and later output is discarded, so a writer
 * checks once, at the end. */
#pragma once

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

enum { MOST_DIGITS = 20 };

char *put_many_digits(char *at, uint64_t value);

/* Writes a number in decimal into room for MOST_DIGITS, and returns its end. Up to eight digits are
 * worked out side by side in one word, without a branch: halves, then quarters, then bytes. */
static inline char *put_digits(char *at, uint64_t value) {
    if (value >= 100000000)
        return put_many_digits(at, value);
    uint64_t halves = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = halves * 10486 >> 20 & 0x0000007F0000007F;
    uint64_t quarters = hundreds | (halves - 100 * hundreds) << 16;
    uint64_t tens = quarters * 103 >> 10 & 0x000F000F000F000F;
    uint64_t digits = tens | (quarters - 10 * tens) << 8;
    unsigned zeros = (unsigned)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
    digits = (digits | 0x3030303030303030) >> 8 * zeros; /* for a little-endian processor */
    memcpy(at, &digits, sizeof digits);
    return at + 8 - zeros;
}

static inline void sink_text(Sink *sink, const char *text) {
    sink_span(sink, span_of(text));
}
