#include "core/os/address_space.h"

#include "core/base/memory.h"
#include "core/base/units.h"
#include "core/os/linux/own_signals.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MEGABYTE = 1 << 20, SMALLEST_WINDOW = 64 << 10, MOST_WINDOWS = 4096, FEWEST_WINDOWS = 16 };

/* Fields of /proc/self/stat, counted from 1. */
enum { STAT_NAME = 2, STAT_MAPPED_BYTES = 23, STAT_HEAP_START = 47 };

static const unsigned char LIMITS[] = {RLIMIT_AS, RLIMIT_DATA};

static _Atomic(void *) reserve;

/* The heap is mapped back in windows, and the oldest makes way for the next. */
static struct {
    int file;
    uintptr_t start;
    size_t size;
    size_t window_size;
    size_t windows[MOST_WINDOWS]; /* a ring of offsets */
    size_t oldest;
    size_t count;
    size_t most;
} paged;

/* INT64_MAX if there is none. */
static int64_t tightest_limit(void) {
    int64_t tightest = INT64_MAX;
    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        struct rlimit limit;
        if (getrlimit(LIMITS[i], &limit) == 0 && limit.rlim_cur < (rlim_t)tightest)
            tightest = (int64_t)limit.rlim_cur;
    }
    return tightest;
}

void address_space_reserve(void) {
    int64_t limit = reserve ? INT64_MAX : tightest_limit();
    if (limit == INT64_MAX)
        return;
    size_t size = (size_t)smaller(limit / 32, (int64_t)8 * MEGABYTE);
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    void *none = NULL;
    if (pages == MAP_FAILED)
        return;
    *(size_t *)pages = size;
    if (!atomic_compare_exchange_strong(&reserve, &none, pages))
        munmap(pages, size);
}

void address_space_release(void) {
    size_t *pages = atomic_exchange(&reserve, NULL);
    if (pages)
        munmap(pages, *pages);
}

void address_space_raise_limits(void) {
    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        struct rlimit limit;
        if (getrlimit(LIMITS[i], &limit) == 0)
            setrlimit(LIMITS[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
}

/* 0 if it cannot be read. */
static int64_t stat_field(int number) {
    char text[2048] = {0};
    int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    const char *at = file >= 0 && read(file, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(file);
    for (int field = STAT_NAME; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoll(at, NULL, 10) : 0;
}

static void drop_oldest_window(void) {
    munmap((void *)(paged.start + paged.windows[paged.oldest]), paged.window_size);
    paged.oldest = (paged.oldest + 1) % MOST_WINDOWS;
    paged.count--;
}

static bool map_window(size_t offset) {
    return mmap((void *)(paged.start + offset), paged.window_size, PROT_READ | PROT_WRITE,
                MAP_SHARED | MAP_FIXED, paged.file, (off_t)offset) != MAP_FAILED;
}

/* Any other fault ends the child, and without a core file. */
static void on_fault(int number, siginfo_t *signal, void *context) {
    (void)number, (void)context;
    size_t offset =
        ((uintptr_t)signal->si_addr - paged.start) / paged.window_size * paged.window_size;
    if (offset >= paged.size || signal->si_code != SEGV_MAPERR)
        _exit(1);
    if (paged.count == paged.most)
        drop_oldest_window();
    while (!map_window(offset)) {
        if (paged.count < FEWEST_WINDOWS / 2)
            _exit(1);
        drop_oldest_window();
    }
    paged.windows[(paged.oldest + paged.count++) % MOST_WINDOWS] = offset;
}

static bool copy_heap_to_file(void) {
    (void)signal(SIGXFSZ, SIG_IGN);
    paged.file = memfd_create("lprof-heap", MFD_CLOEXEC);
    for (size_t done = 0; done < paged.size;) {
        ssize_t written = write(paged.file, (const void *)(paged.start + done), paged.size - done);
        if (written <= 0) {
            close(paged.file);
            return false;
        }
        done += (size_t)written;
    }
    return true;
}

/* Stops malloc from trimming its heap, and has it write to each new block. That maps the block back
 * in before it can be passed to read(), which would fail on a missing page. mallopt writes to the
 * heap, so this comes before the copy. musl's malloc has no such heap. */
static bool prepare_malloc(void) {
#ifdef __GLIBC__
    enum { FILLING = 0xFF };
    mallopt(M_TRIM_THRESHOLD, -1);
    mallopt(M_PERTURB, FILLING);
    return true;
#else
    return false;
#endif
}

/* The kernel places new mappings far from this heap, so none takes the place of a missing part. */
void address_space_page_heap_out(void) {
    enum { ROOM_FOR_EACH_BYTE = 2, SHARE_THAT_STAYS = 4 };
    if (paged.most || tightest_limit() == INT64_MAX)
        return;
    address_space_release();
    address_space_raise_limits();
    int64_t start = stat_field(STAT_HEAP_START);
    int64_t size = start ? (int64_t)(uintptr_t)sbrk(0) - start : 0;
    if (size < MEGABYTE ||
        tightest_limit() - stat_field(STAT_MAPPED_BYTES) > ROOM_FOR_EACH_BYTE * size)
        return;
    size_t window = SMALLEST_WINDOW;
    while ((size_t)size / SHARE_THAT_STAYS / window > MOST_WINDOWS)
        window *= 2;
    paged.window_size = window;
    paged.start = ((uintptr_t)start + window - 1) / window * window;
    paged.size = ((uintptr_t)(start + size) - paged.start) / window * window;
    bool holds_our_stack = (uintptr_t)__builtin_frame_address(0) - paged.start < paged.size;
    if (holds_our_stack)
        return;
    if (!prepare_malloc() || !copy_heap_to_file())
        return;
    paged.most = (size_t)larger((int64_t)(paged.size / SHARE_THAT_STAYS / window), FEWEST_WINDOWS);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    signal_unblock(SIGSEGV);
    munmap((void *)paged.start, paged.size);
}

void address_space_settle(void) {
    while (paged.count)
        drop_oldest_window();
    paged.most = paged.most ? MOST_WINDOWS : 0;
}
