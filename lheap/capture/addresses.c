#include "lheap/capture/addresses.h"

static uint32_t add_chunk(Addresses *set, uintptr_t number) {
    uint32_t id = (uint32_t)set->chunks.count;
    Chunk chunk = {number, set->words.count};
    set->words.any.source = MEMORY_PAGES;
    bool added = VEC_EXTEND(&set->words, WORDS_IN_CHUNK) && VEC_PUSH(&set->chunks, chunk) &&
                 map_put(&set->chunk_ids, number, id);
    return added ? id : NO_ID;
}

/* One large block gets huge pages. What is left over is given back when the set is ranked. */
void addresses_expect(Addresses *set, uint64_t heap_bytes) {
    set->words.any.source = MEMORY_PAGES;
    vec_reserve(&set->words.any,
                (size_t)(heap_bytes >> CHUNK_SHIFT) * 2 * WORDS_IN_CHUNK * sizeof(BitmapWord));
}

/* Entries of `recent` hold the number plus one, so that a zeroed one matches nothing. */
bool addresses_recall(Addresses *set, uintptr_t number, bool add) {
    uint32_t id = map_get(&set->chunk_ids, number);
    if (id == NO_ID && add)
        id = add_chunk(set, number);
    if (id != NO_ID)
        set->recent[number % COUNT_OF(set->recent)] =
            (Chunk){number + 1, (size_t)id * WORDS_IN_CHUNK};
    return id != NO_ID;
}

static int compare_chunks(const void *left, const void *right) {
    return ((const Chunk *)left)->number < ((const Chunk *)right)->number ? -1 : 1;
}

size_t addresses_rank(Addresses *set, size_t first) {
    VEC_TRIM(&set->words);
    VEC_SORT(&set->chunks, compare_chunks);
    for (size_t i = 0; i < set->chunks.count; i++) {
        BitmapWord *words = &set->words.items[set->chunks.items[i].first_word];
        for (size_t at = 0; at < WORDS_IN_CHUNK; at++) {
            words[at].before = first;
            first += count_bits(words[at].members);
        }
    }
    return first;
}

void addresses_free(Addresses *set) {
    VEC_FREE(&set->words);
    VEC_FREE(&set->chunks);
    map_free(&set->chunk_ids);
    *set = (Addresses){0};
}
