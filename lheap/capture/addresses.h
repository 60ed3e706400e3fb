/* A set of object addresses as a bitmap. A member's index is its rank, which is cheaper than
 * hashing and never touches the object. */
#pragma once

#include "core/base/map.h"
#include "core/os/cpu.h"

enum {
    CHUNK_SHIFT = 20,
    GRANULE_SHIFT = 3,
    WORDS_IN_CHUNK = 1 << (CHUNK_SHIFT - GRANULE_SHIFT - 6)
};

typedef struct {
    uint64_t members;
    uint64_t before; /* how many members come before this word, once ranked */
} BitmapWord;

typedef struct {
    uintptr_t number; /* an address shifted by CHUNK_SHIFT */
    size_t first_word;
} Chunk;

/* A zeroed one is empty. */
typedef struct {
    VEC(BitmapWord) words;
    VEC(Chunk) chunks; /* in address order, once ranked */
    Map chunk_ids;
    Chunk recent[1024];
} Addresses;

/* Sets aside room for a heap of that size, if there is the memory. */
void addresses_expect(Addresses *set, uint64_t heap_bytes);

bool addresses_recall(Addresses *set, uintptr_t number, bool add);

static inline BitmapWord *addresses_recent_word(const Addresses *set, const void *address) {
    uintptr_t number = (uintptr_t)address >> CHUNK_SHIFT;
    const Chunk *recent = &set->recent[number % COUNT_OF(set->recent)];
    size_t within = ((uintptr_t)address >> (GRANULE_SHIFT + 6)) % WORDS_IN_CHUNK;
    return recent->number == number + 1 ? &set->words.items[recent->first_word + within] : NULL;
}

/* The word that covers `address`; NULL if there is none and none could be added. */
static inline BitmapWord *addresses_word(Addresses *set, const void *address, bool add) {
    BitmapWord *word = addresses_recent_word(set, address);
    if (!word && addresses_recall(set, (uintptr_t)address >> CHUNK_SHIFT, add))
        word = addresses_recent_word(set, address);
    return word;
}

static inline uint64_t addresses_bit(const void *address) {
    return (uint64_t)1 << ((uintptr_t)address >> GRANULE_SHIFT) % 64;
}

/* Fails for lack of memory. */
static inline bool addresses_add(Addresses *set, const void *address) {
    BitmapWord *word = addresses_word(set, address, true);
    if (word)
        word->members |= addresses_bit(address);
    return word;
}

static inline bool addresses_has(Addresses *set, const void *address) {
    const BitmapWord *word = addresses_word(set, address, false);
    return word && word->members & addresses_bit(address);
}

/* Numbers the members in address order, from `first`, and returns the next number. Add nothing
 * afterwards. */
size_t addresses_rank(Addresses *set, size_t first);

static inline uint32_t addresses_index_in(const BitmapWord *word, const void *address) {
    uint64_t bit = addresses_bit(address);
    return word && word->members & bit
               ? (uint32_t)word->before + count_bits(word->members & (bit - 1))
               : NO_ID;
}

/* NO_ID if the address is not a member. */
static inline uint32_t addresses_index(Addresses *set, const void *address) {
    return addresses_index_in(addresses_word(set, address, false), address);
}

/* The same, but looks only in the `recent` cache, so it may give NO_ID for a member too. */
static inline uint32_t addresses_recent_index(const Addresses *set, const void *address) {
    return addresses_index_in(addresses_recent_word(set, address), address);
}

/* A zeroed one stands before the first member. */
typedef struct {
    size_t next_word; /* counted over the chunks in order */
    uint64_t members;
    uintptr_t base;
} AddressCursor;

/* The members in order, then NULL. */
static inline const void *addresses_next(const Addresses *set, AddressCursor *cursor) {
    while (!cursor->members) {
        if (cursor->next_word == set->words.count)
            return NULL;
        const Chunk *chunk = &set->chunks.items[cursor->next_word / WORDS_IN_CHUNK];
        size_t within = cursor->next_word++ % WORDS_IN_CHUNK;
        cursor->members = set->words.items[chunk->first_word + within].members;
        cursor->base = chunk->number << CHUNK_SHIFT | within << (GRANULE_SHIFT + 6);
    }
    uintptr_t offset = (uintptr_t)__builtin_ctzll(cursor->members) << GRANULE_SHIFT;
    cursor->members &= cursor->members - 1;
    return (const void *)(cursor->base + offset);
}

void addresses_free(Addresses *set);
