/* Makes lprof's own allocations and writes fail on demand, through the linker's --wrap. */
#pragma once

#include <stdbool.h>

typedef struct {
    _Atomic long countdown; /* 0 for never */
    long period;
    _Atomic long failures;
} Fault;

enum { FAULT_LUA, FAULT_OWN, FAULT_WRITE, FAULT_KINDS };

/* One of each kind. If the variable FAULTS names a file, this array is that file. A spec can then
 * arm any program that loads the library, and the program's children count along. */
extern Fault *faults;

/* LeakSanitizer does not see these. */
extern _Atomic long mapped_pages;

/* Counts a turn. If that is to fail, sets errno to `cause`. */
bool fault_strikes(int kind, int cause);
