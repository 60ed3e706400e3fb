/* A libFuzzer target for the .lprof file reader. The input is a file's content, after a byte that
 * says what it holds; it gets sound checksums here. Whatever loads is queried in every way. */
#include "core/base/units.h"
#include "core/profile/comparison.h"
#include "core/profile/derive.h"
#include "core/profile/export/writers.h"
#include "lheap/analysis/owner_filter.h"
#include "lheap/export/records.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static Status discard(void *context, Span bytes) {
    (void)context, (void)bytes;
    return STATUS_OK;
}

/* An input's first byte has the kind of content in its lowest bit, and the body follows. Each
 * further section starts with this mark and a byte for its tag. */
static const char MARK[] = "\xFF\xFE\xFDtag";

static void put_bytes(const void *span, Sink *sink) {
    sink_span(sink, *(const Span *)span);
}

static void put_file(const void *document, Sink *sink) {
    enum { MOST_SECTIONS = 12 };
    const Span *input = document;
    const char *end = input->bytes + input->size;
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

static void write_profile(Profile *profile) {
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
    static const View VIEWS[] = {VIEW_TREE, VIEW_INVERTED, VIEW_FRAMES, VIEW_ZONES, VIEW_CALLERS};
    for (size_t i = 0; i < 2 * COUNT_OF(VIEWS); i++) {
        Report report = {profile,          FORMAT_TEXT, 1,
                         VIEWS[i / 2],     4,           .name = span_of("(main chunk)"),
                         .grouping = i % 2};
        sink_run(sink_styled, &(Styled){profile_write, &report, {60, true}}, discard, NULL);
    }
}

static void query_profile(Profile *profile) {
    enum { DERIVED = 6 };
    Profile *derived[DERIVED] = {0};
    write_profile(profile);
    if (!profile_of_owner(profile, span_of("mod"), &derived[0]) &&
        !profile_compare(
            (Runs[]){{(const Profile *[]){derived[0], profile}, profile->facts.is_diff ? 1 : 2},
                     {(const Profile *[]){profile}, 1}},
            true, &derived[1]))
        write_profile(derived[1]);
    if (!profile_select(profile, &(Selection){.ignore = {1, {span_of("a")}}}, &derived[2]))
        write_profile(derived[2]);
    if (!profile_with_label(profile, (LabelText){span_of("mod"), span_of("")}, &derived[3]))
        write_profile(derived[3]);
    if (!profile_in_zone(profile, span_of("request"), &derived[4]))
        write_profile(derived[4]);
    if (!profile_combine(profile, profile, false, &derived[5]))
        write_profile(derived[5]);
    for (size_t i = 0; i < DERIVED; i++)
        profile_release(derived[i]);
}

static void put_object(const void *report, Sink *sink) {
    heap_record_object(report, &(Data){sink}, NULL);
    heap_record_paths(report, &(Data){sink}, NULL);
}

static void write_snapshot(Snapshot *snapshot, Snapshot *base) {
    for (Format format = 0; format < FORMAT_COUNT; format++) {
        if (heap_formats(base) & FORMAT_BIT(format))
            sink_run(heap_write, &(HeapReport){snapshot, base, format, HEAP_SUMMARY, 20}, discard,
                     NULL);
    }
}

static void query_snapshot(Snapshot *snapshot) {
    Snapshot *filtered = NULL;
    write_snapshot(snapshot, NULL);
    for (ObjectIndex object = 0; object < snapshot->graph.objects.count; object += 1 + object) {
        HeapReport report = {snapshot, NULL, FORMAT_TEXT, HEAP_OBJECT, 5, .object = object};
        sink_run(put_object, &report, discard, NULL);
        sink_run(heap_write, &report, discard, NULL);
    }
    for (int i = 0; i < 4; i++)
        sink_run(heap_write,
                 &(HeapReport){snapshot, NULL, i % 2 ? FORMAT_JSON : FORMAT_TEXT,
                               i / 2 ? HEAP_FIND : HEAP_TREE, 5, .text = span_of("a")},
                 discard, NULL);
    if (!owner_filter_apply(snapshot, span_of("mod"), &filtered)) {
        write_snapshot(snapshot, filtered);
        write_snapshot(filtered, snapshot);
    }
    snapshot_release(filtered);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size);

int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
    FILE *file = size ? fdopen(memfd_create("input", 0), "w") : NULL;
    if (!file)
        return 0;
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    sink_run(put_file, &(Span){bytes, size}, sink_to_stream, file);
    (void)fflush(file);
    Profile *profile = NULL;
    Snapshot *snapshot = NULL;
    if (!profile_load(path, &profile))
        query_profile(profile);
    if (!snapshot_load(path, &snapshot))
        query_snapshot(snapshot);
    profile_release(profile);
    snapshot_release(snapshot);
    return fclose(file);
}
