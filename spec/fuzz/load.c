/* A libFuzzer target for the .lprof file reader. The input is a file's content, after a byte that
 * says what it holds; it gets sound checksums here. Whatever loads is queried in every way. */
#include "core/profile/derive.h"
#include "core/profile/export/writers.h"
#include "core/profile/matching.h"
#include "lheap/analysis/owner_filter.h"
#include "lheap/export/records.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static Status discard(void *context, Span bytes) {
    (void)context, (void)bytes;
    return STATUS_OK;
}

/* An input's first byte has the kind of content in its lowest bit. Its upper six give the size of
 * the addendum, which ends the input. With the bit between them, the addendum's first byte is the
 * tag of another section, which takes its place. */
static size_t addendum_size(const Span *input) {
    size_t size = (uint8_t)input->bytes[0] >> 2;
    return size < input->size ? size : 0;
}

static bool has_own_tag(const Span *input) {
    return input->bytes[0] & 2 && addendum_size(input);
}

static void put_body(const void *document, Sink *sink) {
    const Span *input = document;
    sink_span(sink, (Span){input->bytes + 1, input->size - 1 - addendum_size(input)});
}

static void put_addendum(const void *document, Sink *sink) {
    const Span *input = document;
    size_t size = addendum_size(input) - has_own_tag(input);
    sink_span(sink, (Span){input->bytes + input->size - size, size});
}

static void put_file(const void *document, Sink *sink) {
    const Span *input = document;
    size_t size = addendum_size(input);
    SectionTag tag = has_own_tag(input)
                         ? (uint8_t)input->bytes[input->size - size] % SECTION_TAG_LIMIT
                         : SECTION_ADDENDUM;
    const Section sections[] = {{SECTION_BODY, put_body, input},
                                {tag, size ? put_addendum : NULL, input}};
    container_write_sections(input->bytes[0] & 1 ? CONTENT_PROFILE : CONTENT_SNAPSHOT, sections,
                             COUNT_OF(sections), &(Warnings){0}, sink);
}

static void write_profile(Profile *profile) {
    for (Format format = 0; format < FORMAT_COUNT; format++) {
        /* A few bytes can ask for a million samples, which only takes time. */
        bool slow = format == FORMAT_CPUPROFILE && profile->totals[METRIC_SAMPLES] > 10000;
        if (profile_formats(&profile->facts) & FORMAT_BIT(format) && !slow)
            sink_run(profile_write,
                     &(Report){profile, format, profile->facts.peak ? METRIC_PEAK_BYTES : 0},
                     discard, NULL);
    }
    for (View view = VIEW_TREE; view <= VIEW_INVERTED; view++)
        sink_run(sink_styled,
                 &(Styled){profile_write, &(Report){profile, FORMAT_TEXT, 1, view}, {60, true}},
                 discard, NULL);
}

static void query_profile(Profile *profile) {
    Profile *derived[4] = {0};
    write_profile(profile);
    if (!profile_of_owner(profile, span_of("mod"), &derived[0]) &&
        !profile_match(derived[0], profile, &derived[1]) &&
        !profile_combine(profile, derived[1], true, &derived[2]))
        write_profile(derived[2]);
    if (!profile_with_label(profile, (LabelText){span_of("mod"), span_of("")}, &derived[3]))
        write_profile(derived[3]);
    for (size_t i = 0; i < 4; i++)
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
    for (ObjectIndex object = 0; object < snapshot->graph.objects.count; object += 1 + object)
        sink_run(put_object, &(HeapReport){snapshot, .limit = 5, .object = object}, discard, NULL);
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
