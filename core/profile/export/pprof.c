/* pprof's profile.proto, gzipped. */
#include "core/base/units.h"
#include "core/format/escape.h"
#include "core/format/gzip.h"
#include "core/profile/export/pprof_tags.h"
#include "core/profile/export/writers.h"
#include "core/profile/query.h"

#include <errno.h>
#include <stdlib.h>

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,
};

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

typedef struct {
    const Profile *profile;
    bool with_peak; /* only on request, since tools refuse to compare files of different types */
    Sink *sink;
    Bytes message; /* a submessage, held until its size is known */
    Bytes inner;
    Sink *text; /* escapes into `message` */
    Pool strings;
    Map location_ids;
    VEC(uint64_t) locations; /* a function and a line each, in the order of their ids */
    Ids name_counts;         /* by the profile's string: how many functions have that name */
    Bytes name;
    Tagger tagger;
} Encoder;

static void add_varint(Encoder *encoder, Bytes *bytes, uint64_t value) {
    for (bool more = true; more; value >>= 7) {
        more = value >= 0x80;
        if (!VEC_PUSH(bytes, (char)(value | (more ? 0x80 : 0))))
            sink_fail(encoder->sink, ENOMEM);
    }
}

static void add_field(Encoder *encoder, Bytes *bytes, unsigned field, uint64_t value) {
    add_varint(encoder, bytes, field << 3 | WIRE_VARINT);
    add_varint(encoder, bytes, value);
}

/* Moves `inner` into `message`. */
static void add_inner(Encoder *encoder, unsigned field) {
    add_varint(encoder, &encoder->message, field << 3 | WIRE_BYTES);
    add_varint(encoder, &encoder->message, encoder->inner.count);
    Span inner = {encoder->inner.items, encoder->inner.count};
    if (inner.size)
        sink_fail(encoder->sink, sink_to_vec(&encoder->message.any, inner));
    encoder->inner.count = 0;
}

/* Moves `message` to the output. */
static void put_message(Encoder *encoder, unsigned field) {
    sink_varint(encoder->sink, field << 3 | WIRE_BYTES);
    sink_varint(encoder->sink, encoder->message.count);
    sink_span(encoder->sink, (Span){encoder->message.items, encoder->message.count});
    encoder->message.count = 0;
}

static void put_field(Encoder *encoder, unsigned field, uint64_t value) {
    sink_varint(encoder->sink, field << 3 | WIRE_VARINT);
    sink_varint(encoder->sink, value);
}

/* A new string is written through `message`, so do not call this while a message is being built. */
static uint64_t string_index(Encoder *encoder, Span text) {
    size_t known = pool_count(&encoder->strings);
    StringId id = pool_intern(&encoder->strings, text);
    if (id == known) {
        escape_plain(encoder->text, text, "");
        sink_flush(encoder->text);
        put_message(encoder, PROFILE_STRING);
    }
    sink_fail(encoder->sink, id == NO_ID ? ENOMEM : encoder->text->status);
    return id;
}

static void put_value_type(Encoder *encoder, unsigned field, const char *type, const char *unit) {
    enum { TYPE = 1, UNIT = 2 };
    uint64_t type_index = string_index(encoder, span_of(type));
    uint64_t unit_index = string_index(encoder, span_of(unit));
    add_field(encoder, &encoder->message, TYPE, type_index);
    add_field(encoder, &encoder->message, UNIT, unit_index);
    put_message(encoder, field);
}

/* Without a mapping that claims to be symbolized, pprof warns and looks for a binary. */
static void put_mapping(Encoder *encoder) {
    enum { ID = 1, FILE_NAME = 5, HAS_FUNCTIONS = 7, HAS_LINE_NUMBERS = 9 };
    uint64_t name = string_index(encoder, span_of("lua"));
    add_field(encoder, &encoder->message, ID, 1);
    add_field(encoder, &encoder->message, FILE_NAME, name);
    for (unsigned flag = HAS_FUNCTIONS; flag <= HAS_LINE_NUMBERS; flag++)
        add_field(encoder, &encoder->message, flag, 1);
    put_message(encoder, PROFILE_MAPPING);
}

static void add_to_name(Encoder *encoder, const char *separator, Span text) {
    sink_fail(encoder->sink, sink_to_vec(&encoder->name.any, span_of(separator)));
    sink_fail(encoder->sink, sink_to_vec(&encoder->name.any, text));
}

static void add_number_to_name(Encoder *encoder, const char *separator, int64_t number) {
    ShortString digits = units_decimal(number, 0);
    add_to_name(encoder, separator, short_string_span(&digits));
}

/* pprof merges functions by name, so the source and line are added to a name that is shared, or is
 * a placeholder such as (anonymous). */
static uint64_t name_index(Encoder *encoder, Function function) {
    Span name = profile_string(encoder->profile, function.name);
    Span source = profile_string(encoder->profile, function.source);
    bool nameless = function.kind == FUNCTION_LUA && span_starts_with(name, span_of("("));
    if (!nameless && encoder->name_counts.items[function.name] == 1)
        return string_index(encoder, name);
    encoder->name.count = 0;
    add_to_name(encoder, "", name);
    add_to_name(encoder, " ", source);
    if (function.line)
        add_number_to_name(encoder, ":", function.line);
    if (function.variant)
        add_number_to_name(encoder, " #", (int64_t)function.variant + 1);
    return string_index(encoder, bytes_span(&encoder->name));
}

static void count_names(Encoder *encoder) {
    for (FunctionId id = 0; id < pool_count(&encoder->profile->functions); id++)
        encoder->name_counts.items[profile_function(encoder->profile, id).name]++;
}

/* pprof would show a removed line beside the text that is there now. */
static uint32_t present_line(uint32_t line) {
    return line & REMOVED_LINE ? 0 : line;
}

/* system_name stays empty, or pprof demangles the name and drops anything in angle brackets. */
static void put_function(Encoder *encoder, FunctionId id) {
    enum { ID = 1, NAME = 2, FILE_NAME = 4, START_LINE = 5 };
    Function function = profile_function(encoder->profile, id);
    uint64_t name = name_index(encoder, function);
    uint64_t source = string_index(encoder, profile_string(encoder->profile, function.source));
    add_field(encoder, &encoder->message, ID, id + 1);
    add_field(encoder, &encoder->message, NAME, name);
    add_field(encoder, &encoder->message, FILE_NAME, source);
    add_field(encoder, &encoder->message, START_LINE, present_line(function.line));
    put_message(encoder, PROFILE_FUNCTION);
}

static uint32_t location_id(Encoder *encoder, FunctionId function, uint32_t line) {
    uint64_t key = (uint64_t)function << 32 | present_line(line);
    uint32_t id = map_get(&encoder->location_ids, key);
    if (id == NO_ID) {
        id = (uint32_t)encoder->locations.count + 1;
        if (!VEC_PUSH(&encoder->locations, key) || !map_put(&encoder->location_ids, key, id))
            sink_fail(encoder->sink, ENOMEM);
    }
    return id;
}

/* Parca accepts locations only in the order of their ids. */
static void put_locations(Encoder *encoder) {
    enum { ID = 1, MAPPING = 2, LINE = 4, LINE_FUNCTION = 1, LINE_NUMBER = 2 };
    for (size_t i = 0; i < encoder->locations.count; i++) {
        uint64_t key = encoder->locations.items[i];
        add_field(encoder, &encoder->message, ID, i + 1);
        add_field(encoder, &encoder->message, MAPPING, 1);
        add_field(encoder, &encoder->inner, LINE_FUNCTION, (key >> 32) + 1);
        add_field(encoder, &encoder->inner, LINE_NUMBER, (uint32_t)key);
        add_inner(encoder, LINE);
        put_message(encoder, PROFILE_LOCATION);
    }
}

static void put_sample(Encoder *encoder, const Cell *cell, NodeId line_owner, StringId owner) {
    enum { LOCATIONS = 1, VALUES = 2, LABEL = 3, LABEL_KEY = 1, LABEL_TEXT = 2 };
    const Profile *profile = encoder->profile;
    Tags tags;
    uint64_t keys[MOST_TAGS];
    uint64_t texts[MOST_TAGS];
    sink_fail(encoder->sink, tagger_tag(&encoder->tagger, cell, owner, &tags));
    for (size_t i = 0; i < tags.count; i++) {
        keys[i] = string_index(encoder, tags.items[i].key);
        texts[i] = string_index(encoder, tags.items[i].value);
    }
    for (NodeId id = cell->node; id != ROOT; id = profile->tree.nodes.items[id].parent) {
        FunctionId function = profile->tree.nodes.items[id].function;
        uint32_t line = id == line_owner ? cell->line : profile_function(profile, function).line;
        add_varint(encoder, &encoder->inner, location_id(encoder, function, line));
    }
    add_inner(encoder, LOCATIONS);
    /* By pprof's convention a count precedes its amount, so each pair of metrics is swapped. */
    for (size_t metric = 0; metric < profile_metric_count(profile) && metric < BASIC_METRICS;
         metric++)
        add_varint(encoder, &encoder->inner, (uint64_t)cell->values[metric ^ 1]);
    if (encoder->with_peak)
        add_varint(encoder, &encoder->inner, (uint64_t)cell->values[METRIC_PEAK_BYTES]);
    add_inner(encoder, VALUES);
    for (size_t i = 0; i < tags.count; i++) {
        add_field(encoder, &encoder->inner, LABEL_KEY, keys[i]);
        add_field(encoder, &encoder->inner, LABEL_TEXT, texts[i]);
        add_inner(encoder, LABEL);
    }
    put_message(encoder, PROFILE_SAMPLE);
}

static void put_sample_types(Encoder *encoder, ProfileKind kind) {
    if (kind != PROFILE_ALLOC) {
        put_value_type(encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
        put_value_type(encoder, PROFILE_SAMPLE_TYPE, PROFILE_KIND_NAMES[kind], "nanoseconds");
        put_value_type(encoder, PROFILE_PERIOD_TYPE, PROFILE_KIND_NAMES[kind], "nanoseconds");
        return;
    }
    put_value_type(encoder, PROFILE_SAMPLE_TYPE, "alloc_objects", "count");
    put_value_type(encoder, PROFILE_SAMPLE_TYPE, "alloc_space", "bytes");
    put_value_type(encoder, PROFILE_SAMPLE_TYPE, "inuse_objects", "count");
    put_value_type(encoder, PROFILE_SAMPLE_TYPE, "inuse_space", "bytes");
    if (encoder->with_peak)
        put_value_type(encoder, PROFILE_SAMPLE_TYPE, "peak_space", "bytes");
    put_value_type(encoder, PROFILE_PERIOD_TYPE, "space", "bytes");
    put_field(encoder, PROFILE_DEFAULT_TYPE,
              string_index(encoder, span_of(encoder->with_peak ? "peak_space" : "alloc_space")));
}

static void put_header(Encoder *encoder) {
    const Profile *profile = encoder->profile;
    string_index(encoder, span_of(""));
    put_sample_types(encoder, profile->facts.kind);
    put_field(encoder, PROFILE_PERIOD, (uint64_t)profile->facts.interval);
    put_field(encoder, PROFILE_TIME, (uint64_t)profile->facts.started);
    put_field(encoder, PROFILE_DURATION, (uint64_t)profile->facts.duration);
    Span title = profile_string(profile, profile->title);
    if (title.size)
        put_field(encoder, PROFILE_COMMENT, string_index(encoder, title));
    for (StringId id = 0; id < pool_count(&profile->warnings); id++)
        put_field(encoder, PROFILE_COMMENT,
                  string_index(encoder, pool_get(&profile->warnings, id)));
    put_mapping(encoder);
}

static void put_profile(const void *document, Sink *sink) {
    const Report *report = document;
    const Profile *profile = report->profile;
    Encoder encoder = {profile, report->metric == METRIC_PEAK_BYTES, sink};
    encoder.tagger = tagger_new(profile);
    encoder.text = sink_new(sink_to_vec, &encoder.message.any);
    NodeId *line_owners = query_line_owners(profile);
    StringId *owners = query_node_owners(profile);
    if (encoder.text && line_owners && owners &&
        VEC_EXTEND(&encoder.name_counts, pool_count(&profile->strings))) {
        count_names(&encoder);
        put_header(&encoder);
        for (FunctionId id = 0; id < pool_count(&profile->functions); id++)
            put_function(&encoder, id);
        for (size_t i = 0; i < profile->tree.cells.count && !sink->status; i++) {
            Cell cell = profile->tree.cells.items[i];
            cell.values[METRIC_PEAK_BYTES] *= encoder.with_peak;
            if (!cell_is_empty(&cell))
                put_sample(&encoder, &cell, line_owners[cell.node], owners[cell.node]);
        }
        put_locations(&encoder);
    } else {
        sink_fail(sink, ENOMEM);
    }
    free(line_owners);
    free(owners);
    free(encoder.text);
    VEC_FREE(&encoder.message);
    VEC_FREE(&encoder.inner);
    pool_free(&encoder.strings);
    map_free(&encoder.location_ids);
    VEC_FREE(&encoder.locations);
    VEC_FREE(&encoder.name_counts);
    VEC_FREE(&encoder.name);
    tagger_free(&encoder.tagger);
}

void write_pprof(const Report *report, Sink *sink) {
    gzip_write(put_profile, report, sink);
}
