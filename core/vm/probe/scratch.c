#include "core/vm/probe/scratch.h"

#include "core/base/scratch_mark.h"
#include "core/base/vec.h"

#include <setjmp.h>
#include <stdlib.h>

static struct {
    lua_State *state; /* so that a leak checker sees it held */
    VEC(Span) blocks; /* in address order */
    bool out_of_memory;

    jmp_buf *escape;
    const char *checking;
    const char *failure;
    size_t reads_left;

    const void *watched;
    lua_State *watched_thread;
    Check watcher; /* NULL once it has run */
    bool resizing;
} scratch;

/* How many blocks start at or below the address. */
static size_t rank_of(const void *address) {
    size_t low = 0;
    for (size_t high = scratch.blocks.count; low < high;) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)scratch.blocks.items[middle].bytes <= (uintptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Span scratch_block(const void *address) {
    size_t rank = rank_of(address);
    Span block = rank ? scratch.blocks.items[rank - 1] : (Span){0};
    return (uintptr_t)address - (uintptr_t)block.bytes < block.size ? block : (Span){0};
}

size_t scratch_extent(const void *address) {
    Span block = scratch_block(address);
    return block.size ? block.size - ((uintptr_t)address - (uintptr_t)block.bytes) : 0;
}

size_t scratch_total_bytes(void) {
    size_t total = 0;
    for (size_t i = 0; i < scratch.blocks.count; i++)
        total += scratch.blocks.items[i].size;
    return total;
}

/* Padding gets a pattern, so that it never passes for a zero field or differs between runs. */
static void *add_block(size_t size) {
    enum { PATTERN = 0xA5 };
    char *bytes = vec_has_room(&scratch.blocks.any, sizeof(Span)) ? malloc(size) : NULL;
    scratch.out_of_memory |= !bytes;
    if (!bytes)
        return NULL;
    memset(bytes, PATTERN, size);
    size_t rank = rank_of(bytes);
    Span *place = scratch.blocks.items + rank;
    memmove(place + 1, place, (scratch.blocks.count++ - rank) * sizeof *place);
    *place = (Span){bytes, size};
    return bytes;
}

static void remove_block(void *bytes) {
    size_t rank = rank_of(bytes);
    Span *next = scratch.blocks.items + rank;
    memmove(next - 1, next, (scratch.blocks.count-- - rank) * sizeof *next);
    free(bytes);
}

/* Lua 5.3 aborts or hangs if a block cannot be shrunk, so that one stays where it is. */
static void *after_failure(void *old, size_t old_size, size_t size) {
    return size <= old_size ? old : NULL;
}

static void *allocate_and_note(void *ud, void *old, size_t old_size, size_t size) {
    (void)ud;
    Check watcher = scratch.watcher;
    if (watcher && old == scratch.watched) {
        scratch.watcher = NULL;
        scratch.resizing = size;
        scratch_check(scratch.watched_thread, watcher, scratch.checking);
    }
    void *block = size ? add_block(size) : NULL;
    if (size && !block)
        return after_failure(old, old_size, size);
    if (block && old)
        memcpy(block, old, old_size < size ? old_size : size);
    if (old)
        remove_block(old);
    return block;
}

static void *allocate_plainly(void *ud, void *old, size_t old_size, size_t size) {
    (void)ud;
    if (!size) {
        free(old);
        return NULL;
    }
    void *block = realloc(old, size);
    return block ? block : after_failure(old, old_size, size);
}

lua_State *scratch_open(void) {
    return scratch.state = lua_newstate(allocate_and_note, SCRATCH_MARK);
}

bool scratch_stop_watching(lua_State *L) {
    lua_setallocf(L, allocate_plainly, SCRATCH_MARK);
    VEC_FREE(&scratch.blocks);
    return !scratch.out_of_memory;
}

const void *scratch_guard(const void *address, size_t size) {
    if (!scratch.reads_left-- || (size && scratch_extent(address) < size))
        longjmp(*scratch.escape, 1);
    return address;
}

bool scratch_check(lua_State *L, Check check, const char *what) {
    enum { MOST_READS = 1 << 18 };
    jmp_buf here;
    jmp_buf *outer = scratch.escape;
    const char *outer_subject = scratch.checking;
    scratch.escape = &here;
    scratch.checking = what;
    scratch.reads_left = MOST_READS;
    volatile bool passed = false;
    if (!scratch.failure) {
        if (setjmp(here) == 0)
            passed = check(L);
    }
    if (!passed && !scratch.failure)
        scratch.failure = what;
    scratch.escape = outer;
    scratch.checking = outer_subject;
    scratch.reads_left = MOST_READS;
    return !scratch.failure;
}

const char *scratch_take_failure(void) {
    const char *failure = scratch.failure;
    scratch.failure = NULL;
    scratch.watcher = NULL;
    return failure;
}

void scratch_watch(lua_State *L, const void *block, Check check) {
    scratch.watched = block;
    scratch.watched_thread = L;
    scratch.watcher = check;
}

const void *scratch_watched_block(void) {
    return scratch.watched;
}

bool scratch_is_resizing(void) {
    return scratch.resizing;
}

bool scratch_is_watching(void) {
    return scratch.watcher;
}

bool scratch_end_watch(void) {
    bool happened = !scratch.watcher;
    scratch.watcher = NULL;
    return happened && !scratch.failure;
}
