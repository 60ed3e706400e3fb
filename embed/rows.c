/* lprof_rows. It reads the same records that the Lua API turns into tables, so the two agree. */
#include "core/profile/export/records.h"
#include "embed/errors.h"
#include "embed/options.h"
#include "embed/result.h"
#include "embed/structs.h"
#include "embed/values.h"

#include <errno.h>

static const char *const QUERY_NAMES[] = {"functions", "lines",   "types",   "owners", "labels",
                                          "zones",     "callers", "callees", NULL};
static const RecordWriter QUERIES[] = {record_functions, record_lines,  record_types,
                                       record_owners,    record_labels, record_zones,
                                       record_callers,   record_callees};

typedef struct {
    lprof_Rows list;
    VEC(const lprof_Row *) pointers;
    VEC(lprof_Row) rows;
    Bytes texts;
} OwnedRows;

typedef struct {
    RecordWriter write_record;
    Report report;
} Query;

static void store_text(lprof_Row *row, Span field, const char *text, size_t size) {
    if (span_is(field, "name")) {
        row->name = text;
        row->name_size = size;
    } else if (span_is(field, "source")) {
        row->source = text;
    } else if (span_is(field, "kind")) {
        row->kind = text;
    } else if (span_is(field, "key")) {
        row->key = text;
    }
}

static void store_number(lprof_Row *row, Span field, const TapeEntry *entry) {
    double amount = entry->decimals ? to_seconds(entry->value) : (double)entry->value;
    if (span_is(field, "line"))
        row->line = entry->value;
    else if (span_is(field, "count"))
        row->count = entry->value;
    else if (span_is(field, "self"))
        row->self = amount;
    else if (span_is(field, "total"))
        row->total = amount;
    else if (span_is(field, "longest"))
        row->longest = amount;
    else if (span_is(field, "suspended"))
        row->suspended = amount;
    else if (span_is(field, "self_margin"))
        row->self_margin = amount;
    else if (span_is(field, "total_margin"))
        row->total_margin = amount;
    else if (span_is(field, "removed"))
        row->removed = 1;
}

/* The tape is a list of flat records. Its strings need no more room than it has itself. */
static bool read_tape(const Bytes *tape, OwnedRows *owned) {
    char *text = VEC_EXTEND(&owned->texts, tape->count);
    if (!text)
        return false;
    for (size_t at = sizeof(TapeEntry); at < tape->count;) {
        TapeEntry entry;
        memcpy(&entry, tape->items + at, sizeof entry);
        at += sizeof entry;
        if (entry.kind == TAPE_OPEN && !VEC_PUSH(&owned->rows, EMPTY_ROW))
            return false;
        if (!entry.key || !owned->rows.count)
            continue;
        lprof_Row *row = &owned->rows.items[owned->rows.count - 1];
        if (entry.kind == TAPE_STRING) {
            Span bytes = {tape->items + at, (size_t)entry.value};
            store_text(row, span_of(entry.key), text, bytes.size);
            text = span_to_text(text, bytes);
            at += bytes.size;
        } else {
            store_number(row, span_of(entry.key), &entry);
        }
    }
    if (!VEC_EXTEND(&owned->pointers, owned->rows.count))
        return false;
    for (size_t i = 0; i < owned->rows.count; i++)
        owned->pointers.items[i] = &owned->rows.items[i];
    owned->list = (lprof_Rows){owned->rows.count, owned->pointers.items};
    return true;
}

static Status read_query(const Profile *profile, const char *name, const lprof_RowOptions *given,
                         Query *query) {
    lprof_RowOptions options;
    size_t index;
    if (READ_STRUCT(given, &options, by) ||
        read_choice("query", name ? name : "", QUERY_NAMES, &index))
        return STATUS_BAD_OPTION;
    *query = (Query){QUERIES[index],
                     {.profile = profile,
                      .view = options.key ? VIEW_LABELS : VIEW_SUMMARY,
                      .limit = options.limit ? options.limit : SIZE_MAX,
                      .key = span_or_empty(options.key),
                      .name = span_or_empty(options.name)}};
    if (!options.name ==
        (query->write_record == record_callers || query->write_record == record_callees))
        return error_note_detail(
            STATUS_BAD_OPTION,
            "the rows of callers and callees, and only those, need the option 'name'");
    if ((options.sort || options.by) && query->write_record != record_functions)
        return error_note_detail(STATUS_BAD_OPTION,
                                 "options 'sort' and 'by' are for the rows of functions");
    if (read_arrangement(options.sort, options.by, &query->report))
        return STATUS_BAD_OPTION;
    if (options.key && query->write_record != record_labels)
        return error_note_detail(STATUS_BAD_OPTION, "option 'key' is for the rows of labels");
    if (options.metric && query->write_record == record_zones)
        return error_note_detail(STATUS_BAD_OPTION, "the rows of zones have no 'metric'");
    return read_metric(profile, options.metric, &query->report.metric);
}

EXPORTED int lprof_rows(const lprof_Result *result, const char *name,
                        const lprof_RowOptions *options, lprof_Rows **out) {
    if (!out)
        return error_note_detail(EINVAL, "the place for the rows is NULL");
    *out = NULL;
    if (result_check(result))
        return EINVAL;
    if (!result->profile)
        return error_note_detail(EINVAL, "a heap snapshot has no rows; write a report of it");
    Query query;
    if (read_query(result->profile, name, options, &query))
        return STATUS_BAD_OPTION;
    OwnedRows *owned = calloc(1, sizeof *owned);
    if (!owned)
        return error_note(ENOMEM, NULL);
    Bytes tape = {0};
    Status status = data_record_tape(query.write_record, &query.report, &tape.any);
    if (!status && !read_tape(&tape, owned))
        status = ENOMEM;
    VEC_FREE(&tape);
    if (status)
        lprof_free_rows(&owned->list);
    else
        *out = &owned->list;
    return error_note(status, NULL);
}

EXPORTED void lprof_free_rows(lprof_Rows *rows) {
    OwnedRows *owned = (OwnedRows *)rows;
    if (!owned)
        return;
    VEC_FREE(&owned->pointers);
    VEC_FREE(&owned->rows);
    VEC_FREE(&owned->texts);
    free(owned);
}
