/* A perf event that signals the calling thread after each period of its CPU time. It fires only in
 * user mode, so it never interrupts a system call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool open;
    int descriptor;
    uint64_t id;
} PerfEvent;

/* Not `open` where perf events are refused, or turned off by LPROF_PERF=0. */
PerfEvent perf_open(int64_t period, int signal);

void perf_enable(const PerfEvent *event);

/* A forked child shares the event with its parent, and must close it without disabling it. */
void perf_close(PerfEvent *event, bool disable);
