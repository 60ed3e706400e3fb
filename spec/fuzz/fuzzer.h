/* What the libFuzzer targets share. */
#pragma once

#include "core/profile/export/writers.h"
#include "lheap/export/report.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed);

static inline Status discard(void *context, Span bytes) {
    (void)context, (void)bytes;
    return STATUS_OK;
}

static inline void put_bytes(const void *span, Sink *sink) {
    sink_span(sink, *(const Span *)span);
}

/* A file in memory. The caller closes its stream. */
typedef struct {
    FILE *stream;
    char path[32];
    Status status; /* of writing it */
} Scratch;

static inline Scratch scratch_of(Producer produce, const void *document) {
    Scratch file = {fdopen(memfd_create("scratch", 0), "w")};
    if (!file.stream)
        abort();
    (void)snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", fileno(file.stream));
    file.status = sink_run(produce, document, sink_to_stream, file.stream);
    if (fflush(file.stream))
        abort();
    return file;
}

static inline void expect_loaded(Scratch file, Status status) {
    (void)fclose(file.stream);
    if (file.status || !status)
        return;
    (void)fprintf(stderr, "What was saved does not load: %s\n", status_message(status));
    abort();
}

/* Whatever lprof saves, it must load again. */
static inline void save_and_load_snapshot(Snapshot *snapshot) {
    Scratch file = scratch_of(heap_write, &(HeapReport){snapshot, .format = FORMAT_LPROF_FILE});
    Snapshot *loaded = NULL;
    expect_loaded(file, snapshot_load(file.path, &loaded));
    snapshot_release(loaded);
}

static inline void save_and_load_profile(const Profile *profile) {
    Scratch file = scratch_of(profile_write, &(Report){profile, FORMAT_LPROF_FILE});
    Profile *loaded = NULL;
    expect_loaded(file, profile_load(file.path, &loaded));
    profile_release(loaded);
}
