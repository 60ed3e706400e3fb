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
