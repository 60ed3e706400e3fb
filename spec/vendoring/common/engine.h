#pragma once

/* Writes time.lprof, time.html and heap.lprof. Returns 0 for success. */
int engine_run(void);
