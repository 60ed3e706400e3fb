/* A libFuzzer target for the .lprof file reader. The input is a file's content, after a byte that
 * says what it holds; it gets sound checksums here. Whatever loads is queried in every way. */
#include "core/base/units.h"
#include "core/profile/comparison.h"
#include "core/profile/derive.h"
#include "core/profile/export/records.h"
#include "lheap/analysis/owner_filter.h"
#include "lheap/export/records.h"
#include "lheap/model/union.h"
#include "spec/fuzz/fuzzer.h"

/* An input's first byte has the kind of content in its lowest bit, and the body follows. Each
 * further section starts with this mark and a byte for its tag. */
static const char MARK[] = "\xFF\xFE\xFDtag";

/* With this bit instead, the rest is a whole file, so that the envelope is tried too. */
enum { WHOLE_FILE = 0x80 };

static void put_file(const void *document, Sink *sink) {
    enum { MOST_SECTIONS = 12 };
    const Span *input = document;
    const char *end = input->bytes + input->size;
    if (input->bytes[0] & WHOLE_FILE) {
        sink_span(sink, (Span){input->bytes + 1, input->size - 1});
        return;
    }
    Span contents[MOST_SECTIONS];
    Section sections[MOST_SECTIONS];
    size_t count = 0;
    for (const char *at = input->bytes; at < end && count < MOST_SECTIONS; count++) {
        SectionTag tag = count ? (uint8_t)*at % SECTION_TAG_LIMIT : SECTION_BODY;
        const char *mark = memmem(at + 1, (size_t)(end - at - 1), MARK, strlen(MARK));
        contents[count] = (Span){at + 1, (size_t)((mark ? mark : end) - at - 1)};
        sections[count] = (Section){tag, put_bytes, &contents[count]};
        at = mark ? mark + strlen(MARK) : end;
    }
    container_write_sections(input->bytes[0] & 1 ? CONTENT_PROFILE : CONTENT_SNAPSHOT, sections,
                             count, &(Warnings){0}, sink);
}

typedef struct {
    RecordWriter write;
    const void *report;
} Record;

static void put_record(const void *document, Sink *sink) {
    const Record *record = document;
    record->write(record->report, &(Data){sink}, NULL);
}

/* Filters and views look for what the profile has, or they would find nothing. */
static Span some_function(const Profile *profile) {
    size_t count = profile->tree.nodes.count;
    FunctionId id = count > 1 ? profile->tree.nodes.items[(count + 1) / 2].function : NO_ID;
    return id == NO_ID ? span_of("a") : profile_string(profile, profile_function(profile, id).name);
}

static void write_profile(Profile *profile) {
    save_and_load_profile(profile);
    for (Format format = 0; format < FORMAT_COUNT; format++) {
        /* A few bytes can ask for a million samples, which only takes time. */
        bool slow =
            format == FORMAT_CPUPROFILE && (profile->totals[METRIC_SAMPLES] > 10000 ||
                                            profile->totals[METRIC_TIME] > 5 * NS_PER_SECOND);
        if (profile_formats(&profile->facts) & FORMAT_BIT(format) && !slow)
            sink_run(profile_write,
                     &(Report){profile, format, profile->facts.peak ? METRIC_PEAK_BYTES : 0},
                     discard, NULL);
    }
}

static void view_profile(Profile *profile) {
    Report report = {profile, FORMAT_TEXT, .limit = 4, .key = span_of("route"),
                     .name = some_function(profile)};
    for (size_t i = 0; VIEW_NAMES[i / 2]; i++) {
        report.view = (View)(i / 2);
        report.metric = i % 2;
        report.order = (RowOrder)(i % 2);
        report.grouping = (Grouping)(i % 2);
        sink_run(sink_styled, &(Styled){profile_write, &report, {60, true}}, discard, NULL);
    }
    static const RecordWriter RECORDS[] = {record_callers, record_callees, record_labels,
                                           record_heap_sizes};
    for (size_t i = 0; i < COUNT_OF(RECORDS); i++)
        sink_run(put_record, &(Record){RECORDS[i], &report}, discard, NULL);
}

static void filter_profile(Profile *profile) {
    Span name = some_function(profile);
    const HostFrame *frame = profile->host_frames.count ? profile->host_frames.items : NULL;
    const Selection selections[] = {
        {.ignore = {1, {span_of("a")}}, .suspension = ONLY_RUNNING},
        {.focus = {1, {name.size ? name : span_of("a")}}, .function = name},
        {.label_count = 1, .labels = {{span_of("route"), span_of("/a")}}},
        {.zones = {1, {span_of("request")}}},
        {.suspension = ONLY_SUSPENDED},
        {.frame = frame && frame->kept ? frame : NULL},
    };
    for (size_t i = 0; i < COUNT_OF(selections); i++) {
        Profile *part = NULL;
        if (!profile_select(profile, &selections[i], &part) && part) {
            save_and_load_profile(part);
            sink_run(profile_write, &(Report){part, FORMAT_TEXT}, discard, NULL);
        }
        profile_release(part);
    }
}

static void query_profile(Profile *profile) {
    enum { OWNED, DIFFERENCE, SUM, STATES, DERIVED };
    Profile *derived[DERIVED] = {0};
    write_profile(profile);
    view_profile(profile);
    filter_profile(profile);
    if (!profile_of_owner(profile, span_of("mod"), &derived[OWNED]) &&
        !profile_compare(
            (Runs[]){{(const Profile *[]){derived[OWNED], profile, profile, profile, profile},
                      profile->facts.is_diff ? 1 : 5},
                     {(const Profile *[]){profile}, 1}},
            true, &derived[DIFFERENCE])) {
        write_profile(derived[DIFFERENCE]);
        view_profile(derived[DIFFERENCE]);
    }
    if (!profile_combine(profile, profile, false, &derived[SUM]))
        write_profile(derived[SUM]);
    LabelText states[] = {{span_of("state"), span_of("1")}, {span_of("state"), span_of("2")}};
    if (!profile->facts.is_diff &&
        !profile_of_parts((ProfilePart[]){{profile, states, 1}, {profile, states + 1, 1}}, 2,
                          &derived[STATES]))
        save_and_load_profile(derived[STATES]);
    for (size_t i = 0; i < DERIVED; i++)
        profile_release(derived[i]);
}

static void write_snapshot(HeapReport report) {
    report.limit = 20;
    for (report.format = 0; report.format < FORMAT_COUNT; report.format++) {
        if (heap_formats(report.base) & FORMAT_BIT(report.format))
            sink_run(heap_write, &report, discard, NULL);
    }
}

static void view_snapshot(Snapshot *snapshot) {
    for (ObjectIndex object = 0; object < snapshot->graph.objects.count; object += 1 + object) {
        HeapReport report = {snapshot, NULL, FORMAT_TEXT, HEAP_OBJECT, 5, .object = object};
        sink_run(put_record, &(Record){heap_record_object, &report}, discard, NULL);
        sink_run(put_record, &(Record){heap_record_paths, &report}, discard, NULL);
        sink_run(heap_write, &report, discard, NULL);
    }
    HeapReport report = {snapshot, NULL, FORMAT_TEXT, .limit = 5, .text = span_of("a")};
    for (report.view = HEAP_TYPES; HEAP_VIEW_NAMES[report.view]; report.view++)
        sink_run(sink_styled, &(Styled){heap_write, &report, {60, true}}, discard, NULL);
    sink_run(put_record, &(Record){heap_record_tree, &report}, discard, NULL);
    sink_run(put_record, &(Record){heap_record_found, &report}, discard, NULL);
}

/* A part of the snapshot, the whole, and twice the whole make a series that grows. */
static void query_snapshot(Snapshot *snapshot) {
    Snapshot *part = NULL;
    Snapshot *twice = snapshot_new();
    save_and_load_snapshot(snapshot);
    write_snapshot((HeapReport){snapshot});
    view_snapshot(snapshot);
    if (!owner_filter_apply(snapshot, span_of("mod"), &part)) {
        save_and_load_snapshot(part);
        write_snapshot((HeapReport){part, snapshot});
        write_snapshot((HeapReport){snapshot, part, .series = (Snapshot *[]){part, part, snapshot},
                                    .series_count = 3});
    }
    if (part && !graph_init(&twice->graph, span_of("")) &&
        !graph_unite(&twice->graph, (const Graph *[]){&snapshot->graph, &snapshot->graph}, 2)) {
        save_and_load_snapshot(twice);
        sink_run(heap_write,
                 &(HeapReport){twice, part, FORMAT_TEXT,
                               .series = (Snapshot *[]){part, snapshot, twice}, .series_count = 3},
                 discard, NULL);
    }
    snapshot_release(twice);
    snapshot_release(part);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (!size)
        return 0;
    Scratch file = scratch_of(put_file, &(Span){(const char *)bytes, size});
    Profile *profile = NULL;
    Snapshot *snapshot = NULL;
    if (!profile_load(file.path, &profile))
        query_profile(profile);
    if (!snapshot_load(file.path, &snapshot))
        query_snapshot(snapshot);
    profile_release(profile);
    snapshot_release(snapshot);
    return fclose(file.stream);
}
