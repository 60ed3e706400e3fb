/* A sparse local copy of a target's memory, which is filled as it is read. A byte keeps the value
 * that it was first fetched with until mirror_forget, so a walker never sees memory change. */
#pragma once

#include "core/os/target.h"

/* The address space is copied in windows. Each reaches into the next, so that up to
 * MIRROR_LONGEST_SPAN bytes from any address lie in one. */
enum { WINDOW_SHIFT = 28, MIRROR_LONGEST_SPAN = 2 << 20, MIRROR_BLOCK = 128 };

typedef struct {
    uintptr_t number; /* its first address, shifted */
    char *bytes;
    uint8_t *fetched; /* a bit for each block */
    bool in_use;      /* something has been fetched into it */
} Window;

/* A zeroed one with a target is empty. */
typedef struct {
    const Target *target;
    size_t read_ahead; /* 0 or a power of two: how much is fetched around a missing block */
    VEC(Window) windows;
    Window recent[64];
    uintptr_t holes[64];     /* the last bytes of some pages that could not be read */
    VEC(Transfer) transfers; /* since mirror_forget; the first `done` have been made */
    size_t done;
    size_t bytes_used;
    bool lacked_room; /* our own memory ran out, so some read or search may have failed for that */
} Mirror;

void *mirror_fetch(Mirror *mirror, uintptr_t address, size_t size);

/* The copy of up to MIRROR_LONGEST_SPAN bytes, or NULL if they cannot be read. It may be changed.
 */
static inline void *mirror_at(Mirror *mirror, uintptr_t address, size_t size) {
    const Window *window = &mirror->recent[(address >> WINDOW_SHIFT) % COUNT_OF(mirror->recent)];
    size_t offset = address % ((size_t)1 << WINDOW_SHIFT);
    size_t block = offset / MIRROR_BLOCK;
    bool is_there = window->bytes && window->number == address >> WINDOW_SHIFT &&
                    offset % MIRROR_BLOCK + size <= MIRROR_BLOCK &&
                    window->fetched[block / 8] >> block % 8 & 1;
    return is_there ? window->bytes + offset : mirror_fetch(mirror, address, size);
}

/* 0 if it cannot be read. */
static inline uintptr_t mirror_word(Mirror *mirror, uintptr_t address) {
    uintptr_t word = 0;
    const void *copy = mirror_at(mirror, address, sizeof word);
    if (copy)
        memcpy(&word, copy, sizeof word);
    return word;
}

/* Has any number of bytes fetched along with others, in order, by the next mirror_flush. Nothing
 * may be read until then. */
void mirror_want(Mirror *mirror, uintptr_t address, size_t size);
void mirror_flush(Mirror *mirror);

/* Fetches these bytes again, and no others. */
void mirror_reload(Mirror *mirror, uintptr_t address, size_t size);

/* Gets local memory ready for a range, which makes fetching it several times faster. */
void mirror_reserve(Mirror *mirror, uintptr_t address, size_t size);

/* Everything will be fetched afresh. */
void mirror_forget(Mirror *mirror);

/* The same, and gives all the memory back. The mirror stays usable. */
void mirror_free(Mirror *mirror);
