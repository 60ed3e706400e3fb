/* What the calling thread, its process and their children have used. Times are nanoseconds. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t thread_cpu;
    int64_t process_cpu;
    int64_t children_cpu; /* of those that have been waited for */
    int64_t waits;        /* how often the thread gave up the processor */
    int64_t preemptions;  /* how often the kernel took the processor from it */
} Usage;

Usage usage_so_far(void);

Usage usage_since(const Usage *earlier);

/* How much of a process's memory is resident. */
typedef struct {
    uint32_t process;
    uint64_t bytes; /* 0 if that cannot be told */
} Residence;

/* Both are of the calling process, and may be called in a signal handler. */
uint64_t usage_resident_bytes(void);
Residence usage_residence(void);

/* For a child that works for its parent: from now on usage_residence gives this. The child's own
 * size would lack the files that its parent has mapped. */
void usage_inherit_residence(Residence parents);
