/* What is known of a heap that is being watched, and what its owner does with the snapshots. */
#pragma once

#include "lheap/capture/capture.h"

typedef enum {
    OCCASION_NONE,
    OCCASION_GARBAGE, /* the heap passed the size, but a collection would have left less */
    OCCASION_ABOVE,
    OCCASION_NO_MEMORY,
} Occasion;

/* What becomes of a snapshot when there is another. */
typedef enum {
    KEEPS_BEST, /* a new one replaces it, so is taken only if it is of more use */
    KEEPS_ALL,
    KEEPS_FIRST, /* the output is a stream, so only a final snapshot is taken */
} Keeping;

typedef struct HeapWatch HeapWatch;

/* These may run inside the allocator: no Lua API. `before` and `after` come in pairs. */
typedef struct {
    void (*before)(HeapWatch *watch);
    Status (*save)(HeapWatch *watch, Occasion occasion, Snapshot *snapshot); /* in the child */
    /* With OCCASION_NONE, the child found nothing to save. */
    void (*after)(HeapWatch *watch, Occasion occasion, Status status);
} HeapKeeper;

typedef struct {
    const void *block;
    size_t old_size;
    size_t size; /* 0 for no request */
} Request;

struct HeapWatch {
    /* The owner sets these three, and zeroes the rest. */
    const HeapKeeper *keeper;
    Keeping keeping;
    CaptureOptions options;

    Runtime *runtime; /* NULL unless it is watching */
    Status failure;   /* why it could not start, or may have missed the size */
    HeapWatch *next;
    ProcessId process;
    Recording *sites;
    AllocatorLink *link;
    lua_Alloc seen_on_top;
    bool is_covered; /* by a host's allocator, whose refusals we do not see */
    int moves;

    /* Unlike Lua's count, this includes string buffers and external strings. */
    int64_t bytes;
    int64_t highest;
    int64_t allocated; /* in all */

    int64_t above;       /* 0 for none */
    int64_t look_over;   /* `above`, until there is no more to look for */
    int64_t look_after;  /* a value of `allocated` */
    int64_t look_anyway; /* a value of `bytes` */
    int64_t due_since;   /* a value of `allocated`, or 0 */
    int looks;
    bool waits_for_safe_points; /* a child made in the allocator has failed */

    Request refused; /* the latest request for more, if it failed */
    int64_t wanted;  /* the size of the request for which it last ran out */
    int64_t lowest;  /* since memory last ran out */
    int shortages;
    bool missed_shortage;

    Occasion kept;
    int64_t kept_bytes;
};
