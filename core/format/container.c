#include "core/format/container.h"

#include "core/os/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

static const char MAGIC[8] = "\x89LPROF\r\n";
enum { FIRST_VERSION = 1, VERSION = 2 };

typedef struct {
    Sink *sink;
    uLong crc;
} Writer;

struct Reader {
    FILE *file;
    Status status;
    uint32_t version;
    uLong crc;
    size_t at;
    size_t size;
    unsigned char block[SINK_CAPACITY];
};

static void put_bytes(Writer *writer, const void *bytes, size_t size) {
    writer->crc = crc32_z(writer->crc, bytes, size);
    sink_span(writer->sink, (Span){bytes, size});
}

static void put_u32(Writer *writer, uint32_t value) {
    const uint8_t bytes[] = {(uint8_t)value, (uint8_t)(value >> 8), (uint8_t)(value >> 16),
                             (uint8_t)(value >> 24)};
    put_bytes(writer, bytes, sizeof bytes);
}

static void put_crc(Writer *writer) {
    uLong crc = writer->crc;
    put_u32(writer, (uint32_t)crc);
    writer->crc = crc;
}

static Status put_block(void *context, Span bytes) {
    Writer *writer = context;
    put_u32(writer, (uint32_t)bytes.size);
    put_bytes(writer, bytes.bytes, bytes.size);
    put_crc(writer);
    return writer->sink->status;
}

static void put_tagged(const void *document, Sink *sink) {
    const Section *section = document;
    sink_varint(sink, section->tag);
    section->produce(section->document, sink);
}

static void put_section(Writer *writer, Section section) {
    sink_fail(writer->sink, sink_run(put_tagged, &section, put_block, writer));
    put_block(writer, span_of(""));
}

static void put_warnings(const void *warnings, Sink *sink) {
    container_put_pool(sink, warnings);
}

void container_write_sections(Content content, const Section *sections, size_t count,
                              const Warnings *warnings, Sink *sink) {
    Writer writer = {.sink = sink};
    put_bytes(&writer, MAGIC, sizeof MAGIC);
    put_u32(&writer, VERSION);
    put_u32(&writer, content);
    put_crc(&writer);
    put_section(&writer, sections[0]);
    if (pool_count(warnings))
        put_section(&writer, (Section){SECTION_WARNINGS, put_warnings, warnings});
    for (size_t i = 1; i < count; i++) {
        if (sections[i].produce)
            put_section(&writer, sections[i]);
    }
    put_block(&writer, span_of(""));
}

void container_put_all(Sink *sink, const uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        sink_varint(sink, values[i]);
}

void container_put_int(Sink *sink, int64_t value) {
    sink_varint(sink, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

void container_put_pool(Sink *sink, const Pool *pool) {
    sink_varint(sink, pool_count(pool));
    for (StringId id = 0; id < pool_count(pool); id++) {
        sink_varint(sink, pool_get(pool, id).size);
        sink_span(sink, pool_get(pool, id));
    }
}

void reader_fail(Reader *reader, Status status) {
    if (!reader->status)
        reader->status = status;
}

bool reader_ok(const Reader *reader) {
    return !reader->status;
}

static size_t get_bytes(Reader *reader, void *bytes, size_t size) {
    size_t got = reader->status ? 0 : fread(bytes, 1, size, reader->file);
    if (got < size)
        reader_fail(reader, ferror(reader->file) ? errno : STATUS_FILE_TRUNCATED);
    reader->crc = crc32_z(reader->crc, bytes, got);
    return got;
}

static uint32_t get_u32(Reader *reader) {
    uint8_t bytes[4] = {0};
    get_bytes(reader, bytes, sizeof bytes);
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static void check_crc(Reader *reader) {
    uLong crc = reader->crc;
    if (get_u32(reader) != crc)
        reader_fail(reader, STATUS_FILE_DAMAGED);
    reader->crc = crc;
}

static void get_block(Reader *reader) {
    uint32_t size = get_u32(reader);
    if (size > sizeof reader->block)
        reader_fail(reader, STATUS_FILE_DAMAGED);
    get_bytes(reader, reader->block, size);
    check_crc(reader);
    reader->at = 0;
    reader->size = reader->status ? 0 : size;
}

uint8_t reader_byte(Reader *reader) {
    if (reader->at == reader->size && !reader->status) {
        get_block(reader);
        if (!reader->size)
            reader_fail(reader, STATUS_FILE_DAMAGED);
    }
    return reader->status ? 0 : reader->block[reader->at++];
}

uint64_t reader_uint(Reader *reader, uint64_t limit) {
    uint64_t value = 0;
    unsigned char byte = 0x80;
    for (unsigned shift = 0; shift < 64 && byte >= 0x80; shift += 7) {
        byte = reader_byte(reader);
        value |= (uint64_t)(byte & 0x7F) << shift;
    }
    if (byte >= 0x80 || value >= limit)
        reader_fail(reader, STATUS_FILE_DAMAGED);
    return reader->status ? 0 : value;
}

int64_t reader_int(Reader *reader) {
    uint64_t folded = reader_uint(reader, UINT64_MAX);
    return (int64_t)(folded & 1 ? ~(folded >> 1) : folded >> 1);
}

void reader_pool(Reader *reader, Pool *empty) {
    VEC(char) text = {0};
    uint64_t count = reader_uint(reader, NO_ID);
    for (StringId id = 0; id < count && !reader->status; id++) {
        text.count = 0;
        for (uint64_t left = reader_uint(reader, INT64_MAX); left && !reader->status; left--) {
            if (!VEC_PUSH(&text, (char)reader_byte(reader)))
                reader_fail(reader, ENOMEM);
        }
        StringId interned = pool_intern(empty, (Span){text.items, text.count});
        if (interned != id)
            reader_fail(reader, interned == NO_ID ? ENOMEM : STATUS_FILE_DAMAGED);
    }
    VEC_FREE(&text);
}

static Content get_header(Reader *reader) {
    char magic[sizeof MAGIC];
    size_t got = get_bytes(reader, magic, sizeof magic);
    if (got == 0 && reader->status == STATUS_FILE_TRUNCATED)
        reader->status = STATUS_FILE_EMPTY;
    else if (memcmp(magic, MAGIC, got) != 0)
        reader->status = STATUS_FILE_FOREIGN;
    reader->version = get_u32(reader);
    Content content = get_u32(reader);
    check_crc(reader);
    if (reader->version < FIRST_VERSION || reader->version > VERSION)
        reader_fail(reader, reader->version > VERSION ? STATUS_FILE_NEWER : STATUS_FILE_DAMAGED);
    if (content != CONTENT_PROFILE && content != CONTENT_SNAPSHOT)
        reader_fail(reader, STATUS_FILE_NEWER);
    return content;
}

static void end_section(Reader *reader) {
    bool content_left = reader->at < reader->size;
    get_block(reader);
    if (content_left || reader->size)
        reader_fail(reader, STATUS_FILE_DAMAGED);
}

/* Later releases may add sections, which are skipped. */
static void get_other_sections(Reader *reader, const Consumer *consumers, void *result,
                               Warnings *warnings) {
    for (get_block(reader); reader->size; get_block(reader)) {
        uint64_t tag = reader_uint(reader, UINT64_MAX);
        if (tag == SECTION_WARNINGS) {
            reader_pool(reader, warnings);
            end_section(reader);
        } else if (tag > SECTION_WARNINGS && tag < SECTION_TAG_LIMIT && consumers[tag]) {
            consumers[tag](reader, result);
            end_section(reader);
        }
        while (reader->size)
            get_block(reader);
    }
}

/* The first version has only the body, without a tag. */
static void get_file(Reader *reader, Content expected, const Consumer *consumers, void *result,
                     Warnings *warnings) {
    Content content = get_header(reader);
    bool has_sections = reader->version > FIRST_VERSION;
    if (has_sections && reader_uint(reader, UINT64_MAX) != SECTION_BODY)
        reader_fail(reader, STATUS_FILE_DAMAGED);
    if (content != expected)
        reader_fail(reader,
                    expected == CONTENT_PROFILE ? STATUS_NOT_A_PROFILE : STATUS_NOT_A_SNAPSHOT);
    if (reader->status)
        return;
    consumers[SECTION_BODY](reader, result);
    end_section(reader);
    if (has_sections)
        get_other_sections(reader, consumers, result, warnings);
    if (!reader->status && fgetc(reader->file) != EOF)
        reader_fail(reader, STATUS_FILE_DAMAGED);
}

Status container_load_sections(const char *path, Content expected,
                               const Consumer consumers[SECTION_TAG_LIMIT], void *result,
                               Warnings *warnings) {
    FILE *file = file_open_to_read(path);
    if (!file)
        return errno;
    Status status = ENOMEM;
    Reader *reader = calloc(1, sizeof *reader);
    if (reader) {
        reader->file = file;
        get_file(reader, expected, consumers, result, warnings);
        status = reader->status;
    }
    free(reader);
    (void)fclose(file);
    return status;
}
