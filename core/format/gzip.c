#include "core/format/gzip.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

typedef struct {
    z_stream stream;
    Sink *sink;
} Compressor;

static Status compress_into_sink(Compressor *compressor, Span bytes, int flush) {
    z_stream *stream = &compressor->stream;
    char output[4096];
    stream->next_in = (const Bytef *)bytes.bytes;
    stream->avail_in = (uInt)bytes.size;
    do {
        stream->next_out = (Bytef *)output;
        stream->avail_out = sizeof output;
        deflate(stream, flush);
        sink_span(compressor->sink, (Span){output, sizeof output - stream->avail_out});
    } while (stream->avail_out == 0);
    return compressor->sink->status;
}

static Status to_compressor(void *compressor, Span bytes) {
    return compress_into_sink(compressor, bytes, Z_NO_FLUSH);
}

void gzip_write(Producer produce, const void *document, Sink *sink) {
    enum { WITH_GZIP_HEADER = 16, DEFAULT_MEMORY_LEVEL = 8 };
    Compressor compressor = {.sink = sink};
    if (deflateInit2(&compressor.stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                     MAX_WBITS + WITH_GZIP_HEADER, DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY)) {
        sink_fail(sink, ENOMEM);
        return;
    }
    sink_fail(sink, sink_run(produce, document, to_compressor, &compressor));
    compress_into_sink(&compressor, (Span){0}, Z_FINISH);
    deflateEnd(&compressor.stream);
}
