#include "attach/subject.h"

enum { READER_COUNT = 3, MOST_STATES = 1 << 16 };

static const Reader *const READERS[READER_COUNT] = {&READER_54, &READER_53, &READER_55};

static ForeignState *add_state(Subject *subject, const Reader *reader, uintptr_t global) {
    ForeignState *state =
        subject->states.count < MOST_STATES ? reader->open(&subject->mirror, global) : NULL;
    if (!state)
        return NULL;
    if (!vec_has_room(&subject->states.any, VEC_ITEM_SIZE(&subject->states)) ||
        !map_put(&subject->by_global, global, (uint32_t)subject->states.count)) {
        subject->mirror.lacked_room = true;
        reader->close(state);
        return NULL;
    }
    subject->states.items[subject->states.count++] = state;
    state->number = subject->states.count;
    return state;
}

ForeignState *subject_state_of(Subject *subject, uintptr_t thread) {
    subject->mirror.target = &subject->target;
    for (size_t i = 0; i < READER_COUNT; i++) {
        uintptr_t global = READERS[i]->global_of(&subject->mirror, thread);
        uint32_t known = global ? map_get(&subject->by_global, global) : NO_ID;
        if (known != NO_ID)
            return subject->states.items[known];
        ForeignState *state = global ? add_state(subject, READERS[i], global) : NULL;
        if (state)
            return state;
    }
    return NULL;
}

size_t subject_count_open(Subject *subject) {
    size_t count = 0;
    mirror_forget(&subject->mirror);
    for (size_t i = 0; i < subject->states.count; i++)
        count += subject->states.items[i]->reader->heap_bytes(subject->states.items[i]) != 0;
    return count;
}

enum { CHUNK = 1 << 18 };

typedef struct {
    Subject *subject;
    size_t enough;
    size_t found;
    char copy[CHUNK + LIKELY_MAIN_MARGIN];
} Search;

static void try_main(void *context, uintptr_t main) {
    Search *search = context;
    size_t known = search->subject->states.count;
    subject_state_of(search->subject, main);
    search->found += search->subject->states.count - known;
}

static bool search_range(void *context, uintptr_t start, uintptr_t end) {
    Search *search = context;
    for (size_t size; start < end && search->found < search->enough; start += size) {
        size = end - start < CHUNK ? end - start : CHUNK;
        size_t with_margin = end - start < sizeof search->copy ? end - start : sizeof search->copy;
        memset(search->copy + size, 0, LIKELY_MAIN_MARGIN);
        if (!target_read(&search->subject->target, &(Transfer){start, with_margin, search->copy},
                         1))
            continue;
        for (size_t i = 0; i < READER_COUNT; i++)
            READERS[i]->each_likely_main(search->copy, start, size, try_main, search);
        mirror_forget(&search->subject->mirror);
    }
    return search->found < search->enough;
}

void subject_search(Subject *subject, size_t enough) {
    Search *search = malloc(sizeof *search);
    subject->mirror.lacked_room |= !search;
    if (!search)
        return;
    search->subject = subject;
    search->enough = enough;
    search->found = subject_count_open(subject);
    if (search->found < enough)
        target_each_writable(&subject->target, search_range, search);
    free(search);
}

void subject_close(Subject *subject) {
    for (size_t i = 0; i < subject->states.count; i++)
        subject->states.items[i]->reader->close(subject->states.items[i]);
    VEC_FREE(&subject->states);
    map_free(&subject->by_global);
    mirror_free(&subject->mirror);
    target_close(&subject->target);
}
