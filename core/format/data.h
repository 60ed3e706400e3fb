/* A streaming writer of nested records and lists. The same calls give JSON or a "tape", a binary
 * list of entries that the binding later turns into Lua tables. So each result needs only one
 * writer, and no Lua error can interrupt that writer.
 *
 * `key` is NULL for a list's element and for the outermost value. It must be a constant. */
#pragma once

#include "core/base/sink.h"
#include "core/base/vec.h"

typedef struct {
    Sink *sink;
    bool tape;
    bool after_value;
} Data;

/* `bracket` is '{' or '[' to open, and '}' or ']' to close. */
void data_open(Data *data, const char *key, char bracket);
void data_close(Data *data, char bracket);

void data_string(Data *data, const char *key, Span value);
void data_integer(Data *data, const char *key, int64_t value);
void data_boolean(Data *data, const char *key, bool value);

/* Writes scaled / 10^decimals. */
void data_decimal(Data *data, const char *key, int64_t scaled, int decimals);

static inline void data_text(Data *data, const char *key, const char *value) {
    data_string(data, key, span_of(value));
}

/* Writes one value, and reports failure through sink_fail. */
typedef void (*RecordWriter)(const void *subject, Data *data, const char *key);

typedef enum { TAPE_OPEN, TAPE_CLOSE, TAPE_STRING, TAPE_BOOLEAN, TAPE_NUMBER } TapeKind;

/* A tape is a run of these, unaligned. A string's bytes follow its entry. */
typedef struct {
    const char *key;
    int64_t value; /* a string's size */
    TapeKind kind;
    int decimals;
} TapeEntry;

/* Appends the tape of one value to `tape`, a vector of bytes. */
Status data_record_tape(RecordWriter write_record, const void *subject, Vec *tape);
