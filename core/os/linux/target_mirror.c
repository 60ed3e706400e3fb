#include "core/os/target_mirror.h"

#include "core/os/interrupt.h"

#include <sys/mman.h>

#define WINDOW_SIZE ((size_t)1 << WINDOW_SHIFT)
#define WINDOW_REACH (WINDOW_SIZE + MIRROR_LONGEST_SPAN)
#define WINDOW_MAPPING (WINDOW_REACH + WINDOW_REACH / MIRROR_BLOCK / 8)

enum { MOST_WINDOWS = 2048, HUGE_PAGE = 2 << 20 };

/* Memory that sampling has touched is given back after so many bytes. */
enum { MOST_KEPT = 32 << 20 };

static Window *find_window(Mirror *mirror, uintptr_t number) {
    for (size_t i = 0; i < mirror->windows.count; i++) {
        if (mirror->windows.items[i].number == number)
            return &mirror->windows.items[i];
    }
    return NULL;
}

static Window *find_or_add_window(Mirror *mirror, uintptr_t number) {
    Window *window = find_window(mirror, number);
    if (window || mirror->windows.count == MOST_WINDOWS)
        return window;
    char *bytes = vec_has_room(&mirror->windows.any, sizeof *window)
                      ? mmap(NULL, WINDOW_MAPPING, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                      : MAP_FAILED;
    mirror->lacked_room |= bytes == MAP_FAILED;
    if (bytes == MAP_FAILED)
        return NULL;
    madvise(bytes, WINDOW_MAPPING, MADV_NOHUGEPAGE);
    window = &mirror->windows.items[mirror->windows.count++];
    *window = (Window){number, bytes, (uint8_t *)bytes + WINDOW_REACH};
    return window;
}

static void drop_window(Mirror *mirror, Window *window) {
    munmap(window->bytes, WINDOW_MAPPING);
    *window = mirror->windows.items[--mirror->windows.count];
    memset(mirror->recent, 0, sizeof mirror->recent);
}

/* The first block from `block` on that is fetched, or is not; else `end`. */
static size_t find_block(const Window *window, size_t block, size_t end, bool fetched) {
    while (block < end && (window->fetched[block / 8] >> block % 8 & 1) != fetched)
        block += block % 8 == 0 && window->fetched[block / 8] == (fetched ? 0 : UINT8_MAX) ? 8 : 1;
    return block < end ? block : end;
}

static void mark_blocks(const Window *window, size_t block, size_t end, bool fetched) {
    while (block < end) {
        size_t whole_bytes = block % 8 ? 0 : (end - block) / 8;
        uint8_t *byte = &window->fetched[block / 8];
        if (whole_bytes)
            memset(byte, fetched ? UINT8_MAX : 0, whole_bytes);
        else
            *byte = (uint8_t)((*byte & ~(1U << block % 8)) | (unsigned)fetched << block % 8);
        block += whole_bytes ? 8 * whole_bytes : 1;
    }
}

/* Where two windows overlap, a transfer may be for the earlier one. */
static Window *window_of(Mirror *mirror, const Transfer *transfer) {
    Window *window = find_window(mirror, transfer->address >> WINDOW_SHIFT);
    return window && window->bytes + transfer->address % WINDOW_SIZE == transfer->into
               ? window
               : find_window(mirror, (transfer->address >> WINDOW_SHIFT) - 1);
}

static void unmark(Mirror *mirror, const Transfer *transfer) {
    const Window *window = window_of(mirror, transfer);
    size_t block = (size_t)((char *)transfer->into - window->bytes) / MIRROR_BLOCK;
    mark_blocks(window, block, block + transfer->size / MIRROR_BLOCK, false);
}

static void want_in_window(Mirror *mirror, const Window *window, size_t offset, size_t size) {
    size_t end = (offset + size + MIRROR_BLOCK - 1) / MIRROR_BLOCK;
    for (size_t block = offset / MIRROR_BLOCK;
         (block = find_block(window, block, end, false)) < end;) {
        size_t run_end = find_block(window, block, end, true);
        Transfer transfer = {(window->number << WINDOW_SHIFT) + block * MIRROR_BLOCK,
                             (run_end - block) * MIRROR_BLOCK,
                             window->bytes + block * MIRROR_BLOCK};
        if (!VEC_PUSH(&mirror->transfers, transfer)) {
            mirror->lacked_room = true;
            return;
        }
        mark_blocks(window, block, run_end, true);
        block = run_end;
    }
}

typedef void (*PartVisitor)(Mirror *mirror, const Window *window, size_t offset, size_t size);

/* Visits each window's part of a range, the overlap of an existing earlier window included. */
static void each_part(Mirror *mirror, uintptr_t address, size_t size, PartVisitor visit) {
    while (size && address + size > address) {
        size_t offset = address % WINDOW_SIZE;
        size_t part = size < WINDOW_SIZE - offset ? size : WINDOW_SIZE - offset;
        const Window *window = find_or_add_window(mirror, address >> WINDOW_SHIFT);
        if (window)
            visit(mirror, window, offset, part);
        window = offset < MIRROR_LONGEST_SPAN ? find_window(mirror, (address >> WINDOW_SHIFT) - 1)
                                              : NULL;
        if (window)
            visit(mirror, window, WINDOW_SIZE + offset,
                  part < MIRROR_LONGEST_SPAN - offset ? part : MIRROR_LONGEST_SPAN - offset);
        address += part;
        size -= part;
    }
}

void mirror_want(Mirror *mirror, uintptr_t address, size_t size) {
    each_part(mirror, address, size, want_in_window);
}

static void touch(Mirror *mirror, const Window *window, size_t offset, size_t size) {
    find_window(mirror, window->number)->in_use = true;
    char *start = window->bytes + offset / SMALLEST_PAGE * SMALLEST_PAGE;
    if (size >= 2 * (size_t)HUGE_PAGE)
        madvise(start, size, MADV_HUGEPAGE);
    for (size_t at = 0; at < size; at += SMALLEST_PAGE)
        ((volatile char *)start)[at] = start[at];
}

void mirror_reserve(Mirror *mirror, uintptr_t address, size_t size) {
    each_part(mirror, address, size, touch);
}

/* Failed transfers are dropped, and so are the windows that only a wild pointer has led to. */
void mirror_flush(Mirror *mirror) {
    Transfer *transfers = mirror->transfers.items;
    for (size_t next = mirror->done; next < mirror->transfers.count; next++) {
        size_t made = target_read(mirror->target, transfers + next, mirror->transfers.count - next);
        for (; made; made--) {
            window_of(mirror, &transfers[next])->in_use = true;
            mirror->bytes_used += transfers[next].size;
            transfers[mirror->done++] = transfers[next++];
        }
        if (next < mirror->transfers.count)
            unmark(mirror, &transfers[next]);
    }
    mirror->transfers.count = mirror->done;
    for (size_t i = mirror->windows.count; i-- > 0;) {
        if (!mirror->windows.items[i].in_use)
            drop_window(mirror, &mirror->windows.items[i]);
    }
}

static void *find_copy(Mirror *mirror, uintptr_t address, size_t size) {
    const Window *window = find_window(mirror, address >> WINDOW_SHIFT);
    size_t offset = address % WINDOW_SIZE;
    size_t end = (offset + size + MIRROR_BLOCK - 1) / MIRROR_BLOCK;
    if (!window || find_block(window, offset / MIRROR_BLOCK, end, false) < end)
        return NULL;
    mirror->recent[window->number % COUNT_OF(mirror->recent)] = *window;
    return window->bytes + offset;
}

static void *fetch_around(Mirror *mirror, uintptr_t address, size_t size, size_t alignment) {
    const Window *window = find_or_add_window(mirror, address >> WINDOW_SHIFT);
    size_t offset = address % WINDOW_SIZE;
    size_t start = offset / alignment * alignment;
    if (window)
        want_in_window(mirror, window, start,
                       (offset + size + alignment - 1) / alignment * alignment - start);
    mirror_flush(mirror);
    return find_copy(mirror, address, size);
}

/* A failed read is slow, and a walk through freed memory makes thousands in the same few pages. So
 * such a page is not tried again until mirror_forget. */
static void *fetch_unless_hole(Mirror *mirror, uintptr_t address, size_t size) {
    uintptr_t page_end = address | (SMALLEST_PAGE - 1);
    uintptr_t *hole = &mirror->holes[address / SMALLEST_PAGE % COUNT_OF(mirror->holes)];
    if (*hole == page_end)
        return NULL;
    void *copy =
        mirror->read_ahead ? fetch_around(mirror, address, size, mirror->read_ahead) : NULL;
    copy = copy ? copy : fetch_around(mirror, address, size, MIRROR_BLOCK);
    if (!copy && size - 1 <= page_end - address && !mirror->lacked_room)
        *hole = page_end;
    return copy;
}

void *mirror_fetch(Mirror *mirror, uintptr_t address, size_t size) {
    void *copy = find_copy(mirror, address, size);
    /* A process may have mapped more since we last asked, but a core file has not. */
    if (copy || (!mirror->target->process && !target_mapping_at(mirror->target, address)))
        return copy;
    return fetch_unless_hole(mirror, address, size);
}

void mirror_reload(Mirror *mirror, uintptr_t address, size_t size) {
    void *copy = mirror_at(mirror, address, size);
    if (copy)
        target_read(mirror->target, &(Transfer){address, size, copy}, 1);
}

static void forget_transfers(Mirror *mirror) {
    for (size_t i = 0; i < mirror->transfers.count; i++)
        unmark(mirror, &mirror->transfers.items[i]);
    mirror->transfers.count = mirror->done = 0;
    memset(mirror->holes, 0, sizeof mirror->holes);
}

void mirror_forget(Mirror *mirror) {
    if (mirror->bytes_used > MOST_KEPT)
        mirror_free(mirror);
    else
        forget_transfers(mirror);
}

void mirror_free(Mirror *mirror) {
    while (mirror->windows.count)
        drop_window(mirror, mirror->windows.items);
    VEC_FREE(&mirror->windows);
    VEC_FREE(&mirror->transfers);
    mirror->done = mirror->bytes_used = 0;
    memset(mirror->holes, 0, sizeof mirror->holes);
}
