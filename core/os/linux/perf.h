/* A perf event that signals the calling thread after each period of its CPU time. It fires only in
 * user mode, so it never interrupts a system call. All but perf_open is safe in a signal handler.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool open;
    int descriptor;
    uint64_t id;
} PerfEvent;

/* It starts disabled. Not `open` where perf events are refused, or turned off by LPROF_PERF=0. */
PerfEvent perf_open(int64_t period, int signal);

/* Starts a new period, and allows `signals` more signals; the last comes with POLL_HUP. Returns
 * false, and is no longer `open`, if the host has closed the descriptor. */
bool perf_arm(PerfEvent *event, int64_t period, int signals);

/* Whether it is open and armed. Only its own thread can tell. */
bool perf_is_counting(PerfEvent *event);

/* A forked child shares the event with its parent, and must close it without disabling it. */
void perf_close(PerfEvent *event, bool disable);
