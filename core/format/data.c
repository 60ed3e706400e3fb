#include "core/format/data.h"

#include "core/base/units.h"
#include "core/format/escape.h"

/* Returns whether the value is still to be written, as JSON. */
static bool start_value(Data *data, TapeEntry entry) {
    if (data->tape) {
        sink_span(data->sink, (Span){(const char *)&entry, sizeof entry});
        return false;
    }
    if (data->after_value && entry.kind != TAPE_CLOSE)
        sink_char(data->sink, ',');
    if (entry.key) {
        escape_json(data->sink, span_of(entry.key));
        sink_char(data->sink, ':');
    }
    data->after_value = entry.kind != TAPE_OPEN;
    return true;
}

void data_open(Data *data, const char *key, char bracket) {
    if (start_value(data, (TapeEntry){key, 0, TAPE_OPEN}))
        sink_char(data->sink, bracket);
}

void data_close(Data *data, char bracket) {
    if (start_value(data, (TapeEntry){NULL, 0, TAPE_CLOSE}))
        sink_char(data->sink, bracket);
}

void data_string(Data *data, const char *key, Span value) {
    if (start_value(data, (TapeEntry){key, (int64_t)value.size, TAPE_STRING}))
        escape_json(data->sink, value);
    else
        sink_span(data->sink, value);
}

void data_integer(Data *data, const char *key, int64_t value) {
    if (start_value(data, (TapeEntry){key, value, TAPE_NUMBER}))
        sink_integer(data->sink, value);
}

void data_boolean(Data *data, const char *key, bool value) {
    if (start_value(data, (TapeEntry){key, value, TAPE_BOOLEAN}))
        sink_text(data->sink, value ? "true" : "false");
}

void data_decimal(Data *data, const char *key, int64_t scaled, int decimals) {
    if (start_value(data, (TapeEntry){key, scaled, TAPE_NUMBER, decimals}))
        sink_between(data->sink, "", units_decimal(scaled, decimals), "");
}

typedef struct {
    RecordWriter write_record;
    const void *subject;
} TapeRequest;

static void write_tape(const void *document, Sink *sink) {
    const TapeRequest *request = document;
    request->write_record(request->subject, &(Data){.sink = sink, .tape = true}, NULL);
}

Status data_record_tape(RecordWriter write_record, const void *subject, Vec *tape) {
    return sink_run(write_tape, &(TapeRequest){write_record, subject}, sink_to_vec, tape);
}
