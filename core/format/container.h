/* The .lprof file's envelope, and the values that its content is made of. docs/formats.md has the
 * grammar. */
#pragma once

#include "core/format/warnings.h"

#include <errno.h>

typedef enum {
    CONTENT_PROFILE = 1,
    CONTENT_SNAPSHOT = 2,
} Content;

/* These numbers are written to files. A reader skips the sections that it does not know. */
typedef enum {
    SECTION_BODY = 1,
    SECTION_WARNINGS = 2,
    SECTION_ADDENDUM = 3,
    SECTION_PEAK = 4,
    SECTION_CIRCUMSTANCES = 5,
    SECTION_CALLERS = 6,
    SECTION_ORDER = 7,
    SECTION_DETAILS = 8,
    SECTION_ZONES = 9,
    SECTION_TRACKS = 10,
    SECTION_DIGESTS = 11,
    SECTION_COMPARISON = 12,
    SECTION_TAG_LIMIT,
} SectionTag;

typedef struct {
    SectionTag tag;
    Producer produce; /* NULL to leave the section out */
    const void *document;
} Section;

/* Writes the sections in the order given. The first is the body. */
void container_write_sections(Content content, const Section *sections, size_t count,
                              const Warnings *warnings, Sink *sink);

/* Writes each argument as a uint. */
#define CONTAINER_PUT(sink, ...)                                                                   \
    container_put_all(sink, (const uint64_t[]){__VA_ARGS__},                                       \
                      COUNT_OF(((const uint64_t[]){__VA_ARGS__})))
void container_put_all(Sink *sink, const uint64_t *values, size_t count);
void container_put_int(Sink *sink, int64_t value);
void container_put_pool(Sink *sink, const Pool *pool);

/* After the first failure every read gives 0. A count in the file may be wrong, so nothing is
 * allocated for it in advance: collections grow as their items arrive. */
typedef struct Reader Reader;

/* Reads one whole section into `result`, or fails. */
typedef void (*Consumer)(Reader *reader, void *result);

/* Checks the envelope, and that the file holds the `expected` content. `consumers` has a function,
 * or NULL, for each tag. They are called in the file's order. */
Status container_load_sections(const char *path, Content expected,
                               const Consumer consumers[SECTION_TAG_LIMIT], void *result,
                               Warnings *warnings);

/* A value of `limit` or more means that the file is damaged. */
uint64_t reader_uint(Reader *reader, uint64_t limit);
static inline uint32_t reader_id(Reader *reader, uint64_t limit) {
    return (uint32_t)reader_uint(reader, limit);
}

/* Reads a count below `limit`, and loops that many times or until a failure. */
#define EACH_ITEM(reader, limit)                                                                   \
    for (uint64_t left = reader_uint(reader, limit); left && reader_ok(reader); left--)

int64_t reader_int(Reader *reader);
uint8_t reader_byte(Reader *reader);
void reader_pool(Reader *reader, Pool *empty);

/* Records a failure; does nothing for STATUS_OK. */
void reader_fail(Reader *reader, Status status);
bool reader_ok(const Reader *reader);

/* The file is damaged unless the condition holds. */
static inline void reader_expect(Reader *reader, bool holds) {
    reader_fail(reader, holds ? STATUS_OK : STATUS_FILE_DAMAGED);
}

/* Takes the outcome of storing what was read, such as that of VEC_PUSH. */
static inline void reader_stored(Reader *reader, bool had_memory) {
    reader_fail(reader, had_memory ? STATUS_OK : ENOMEM);
}
