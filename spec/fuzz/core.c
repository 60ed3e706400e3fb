/* A libFuzzer target for the readers of another program's memory. The input is a core file. Each
 * state in it is sampled, listed and captured, and the snapshot goes through every report. */
#include "attach/finder.h"
#include "attach/stack_dump.h"
#include "attach/still_copy.h"
#include "core/os/target_files.h"
#include "core/profile/export/writers.h"
#include "lheap/export/report.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static Status discard(void *context, Span bytes) {
    (void)context, (void)bytes;
    return STATUS_OK;
}

static Status save_and_load(Snapshot *snapshot) {
    char path[64];
    FILE *file = tmpfile();
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    Snapshot *loaded = NULL;
    sink_run(heap_write, &(HeapReport){snapshot, .format = FORMAT_LPROF_FILE}, sink_to_stream,
             file);
    Status status = fflush(file) ? STATUS_OK : snapshot_load(path, &loaded);
    snapshot_release(loaded);
    (void)fclose(file);
    return status;
}

static void sample(ForeignState *state, uintptr_t thread) {
    state->reader->sample(state, (uintptr_t[]){state->main, thread}, 2, 4);
    state->reader->sample(state, &thread, 1, 128);
}

static Status use(void *context, ForeignState *state, Snapshot *snapshot,
                  const AddressList *threads) {
    enum { MOST_THREADS = 8 };
    (void)context;
    sample(state, state->main);
    for (size_t i = 0; i < threads->count && i < MOST_THREADS; i++)
        sample(state, threads->items[i]);
    state->reader->find_names(state);
    if (!snapshot)
        return STATUS_OK;
    if (save_and_load(snapshot))
        abort();
    for (Format format = 0; format < FORMAT_COUNT; format++) {
        if (heap_formats(false) & FORMAT_BIT(format))
            sink_run(heap_write, &(HeapReport){snapshot, .format = format}, discard, NULL);
    }
    return sink_run(heap_write, &(HeapReport){snapshot, snapshot, FORMAT_TEXT}, discard, NULL);
}

static void examine(Subject *subject) {
    subject_search(subject, SIZE_MAX);
    for (size_t i = 0; i < subject->target.threads.count; i++) {
        Finder finder = {0};
        finder_scan(&finder, subject, &subject->target.threads.items[i], 0);
        finder_look(&finder, subject, &subject->target.threads.items[i], true);
    }
    StackDump dump = {subject, .with_locals = true, .limit = SIZE_MAX};
    if (!stack_dump_take(&dump))
        sink_run(stack_dump_write, &dump, discard, NULL);
    stack_dump_free(&dump);
    still_copy_capture(subject, &(StillRequest){KEPT_OF_A_NAME, .with_threads = true, use});
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char path[64];
    int file = memfd_create("core", 0);
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (write(file, bytes, size) != (ssize_t)size)
        abort();
    Subject subject = {0};
    if (!target_open_core(path, &subject.target))
        examine(&subject);
    subject_close(&subject);
    close(file);
    return 0;
}

/* A byte that is put in or taken out would move every object, and a random word leads nowhere. So
 * this changes words in place, and often copies one over another. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed) {
    enum { WORD = sizeof(uint64_t), MOST_CHANGES = 6, HEADERS = 64 };
    size_t words = size / WORD;
    uint64_t random = hash_word(0, seed);
    if (words < HEADERS)
        return LLVMFuzzerMutate(bytes, size, most);
    for (uint64_t changes = random % MOST_CHANGES + 1; changes; changes--) {
        random = hash_word(0, random);
        uint8_t *word = bytes + (random >> 8) % (random % 64 ? words : HEADERS) * WORD;
        if (random & 64)
            memmove(word, bytes + (random >> 36) % words * WORD, WORD);
        else
            LLVMFuzzerMutate(word, WORD, WORD);
    }
    return size;
}
