/* A libFuzzer target for the readers of another program's memory. The input is the image of a real
 * Lua, with damaged words. Each state in it is searched for, sampled, listed and captured. */
#include "attach/still_copy.h"
#include "spec/fuzz/image.h"

#include <elf.h>

enum { WORD = sizeof(uint64_t) };

/* A running process changes between two reads. Unless this is 0, it seeds such changes. It is kept
 * in a field that core files do not use. */
static uint64_t unrest;
enum { UNREST_AT = offsetof(Elf64_Ehdr, e_entry) };

/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*) */
size_t __real_target_read(const Target *target, const Transfer *transfers, size_t count);
size_t __wrap_target_read(const Target *target, const Transfer *transfers, size_t count);

size_t __wrap_target_read(const Target *target, const Transfer *transfers, size_t count) {
    size_t done = __real_target_read(target, transfers, count);
    for (size_t i = 0; unrest && i < done; i++) {
        unrest = hash_word(1, unrest);
        size_t words = transfers[i].size / WORD;
        char *copy = transfers[i].into;
        if (words && unrest % 4 == 0)
            memmove(copy + (unrest >> 8) % words * WORD, copy + (unrest >> 36) % words * WORD,
                    WORD);
    }
    return done;
}
/* NOLINTEND(*-reserved-identifier, cert-dcl*) */

static void sample(ForeignState *state, uintptr_t thread) {
    state->reader->sample(state, (uintptr_t[]){state->main, thread}, 2, 4);
    state->reader->sample(state, &thread, 1, 128);
}

static void report_samples(ForeignState *state) {
    state->reader->sees_collector(state);
    state->reader->unknown_cell(state);
    state->reader->find_names(state);
    for (size_t i = 0; i < state->tree.cells.count; i++)
        state->tree.cells.items[i].values[METRIC_TIME] = 1;
    Profile *built = profile_new((ProfileFacts){.kind = PROFILE_CPU, .interval = 1});
    Profile *profile = NULL;
    state->reader->add_to_profile(state, &state->tree, built);
    if (!profile_finish(built, &profile))
        save_and_load_profile(profile);
    profile_release(profile);
}

/* load.c gives whatever loads to every report, so one is enough here. */
static Status use(void *context, ForeignState *state, Snapshot *snapshot,
                  const AddressList *threads) {
    enum { MOST_THREADS = 12 };
    (void)context;
    for (size_t i = 0; i < threads->count && i < MOST_THREADS; i++)
        sample(state, threads->items[i]);
    if (!snapshot)
        return STATUS_OK;
    save_and_load_snapshot(snapshot);
    return sink_run(heap_write, &(HeapReport){snapshot, .format = FORMAT_TEXT}, discard, NULL);
}

static void examine(Subject *subject) {
    sample_running(subject);
    subject_search(subject, SIZE_MAX);
    for (size_t i = 0; i < subject->states.count; i++) {
        mirror_forget(&subject->mirror);
        sample(subject->states.items[i], subject->states.items[i]->main);
    }
    unrest = 0; /* the next two pause the process */
    list_stacks(subject);
    still_copy_capture(subject, &(StillRequest){KEPT_OF_A_NAME, .with_threads = true, use});
    for (size_t i = 0; i < subject->states.count; i++)
        report_samples(subject->states.items[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size < HEADING_BYTES)
        return 0;
    memcpy(&unrest, bytes + UNREST_AT, sizeof unrest);
    examine_image((Span){(const char *)bytes, size}, examine);
    return 0;
}

/* Many words are zero, and belong to no object. */
static uint8_t *choose_word(uint8_t *memory, size_t words, uint64_t *random) {
    enum { TRIES = 3 };
    uint64_t value = 0;
    uint8_t *word = memory;
    for (int tries = 0; tries < TRIES && !value; tries++) {
        *random = hash_word(1, *random);
        word = memory + (*random >> 8) % words * WORD;
        memcpy(&value, word, WORD);
    }
    return word;
}

/* A byte that is put in or taken out would move every object, and a random word leads nowhere. So
 * this changes words in place, and often copies one over another. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed) {
    enum { MOST_CHANGES = 8 };
    (void)most;
    if (size < HEADING_BYTES + WORD)
        return size;
    size_t words = (size - HEADING_BYTES) / WORD;
    uint64_t random = hash_word(0, seed);
    memcpy(bytes + UNREST_AT, &(uint64_t){random & 1 << 20 ? random : 0}, WORD);
    for (uint64_t changes = random % MOST_CHANGES + 1; changes; changes--) {
        uint8_t *word = choose_word(bytes + HEADING_BYTES, words, &random);
        if (random & 1)
            memmove(word, choose_word(bytes + HEADING_BYTES, words, &random), WORD);
        else
            LLVMFuzzerMutate(word, WORD, WORD);
    }
    return size;
}
