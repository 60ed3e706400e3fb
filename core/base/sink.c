#include "core/base/sink.h"

#include "core/base/vec.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

Sink *sink_new(SinkTarget target, void *context) {
    Sink *sink = malloc(sizeof *sink);
    if (sink) {
        sink->style = (TextStyle){0};
        sink->target = target;
        sink->context = context;
        sink->status = STATUS_OK;
        sink->used = 0;
    }
    return sink;
}

Status sink_run(Producer produce, const void *document, SinkTarget target, void *context) {
    Sink *sink = sink_new(target, context);
    if (!sink)
        return ENOMEM;
    produce(document, sink);
    sink_flush(sink);
    Status status = sink->status;
    free(sink);
    return status;
}

void sink_styled(const void *styled, Sink *sink) {
    const Styled *request = styled;
    sink->style = request->style;
    request->produce(request->document, sink);
}

Status sink_to_vec(void *vec, Span bytes) {
    void *end = vec_extend(vec, 1, bytes.size);
    if (!end)
        return ENOMEM;
    if (bytes.size)
        memcpy(end, bytes.bytes, bytes.size);
    return STATUS_OK;
}

Status sink_to_stream(void *stream, Span bytes) {
    return fwrite(bytes.bytes, 1, bytes.size, stream) == bytes.size ? STATUS_OK : errno;
}

void sink_fail(Sink *sink, Status status) {
    if (!sink->status)
        sink->status = status;
}

void sink_flush(Sink *sink) {
    if (sink->used && !sink->status)
        sink->status = sink->target(sink->context, (Span){sink->buffer, sink->used});
    sink->used = 0;
}

void sink_span(Sink *sink, Span bytes) {
    while (bytes.size) {
        if (sink->used == SINK_CAPACITY)
            sink_flush(sink);
        size_t room = SINK_CAPACITY - sink->used;
        size_t size = bytes.size < room ? bytes.size : room;
        memcpy(sink->buffer + sink->used, bytes.bytes, size);
        sink->used += size;
        bytes = (Span){bytes.bytes + size, bytes.size - size};
    }
}

void sink_between(Sink *sink, const char *before, ShortString words, const char *after) {
    sink_text(sink, before);
    sink_span(sink, short_string_span(&words));
    sink_text(sink, after);
}

void sink_integer(Sink *sink, int64_t value) {
    if (value < 0)
        sink_char(sink, '-');
    sink_commit(sink, put_digits(sink_room(sink, MOST_DIGITS),
                                 value < 0 ? -(uint64_t)value : (uint64_t)value));
}

void sink_varint(Sink *sink, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        sink_char(sink, (char)(value | 0x80));
    sink_char(sink, (char)value);
}
