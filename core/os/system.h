/* What the system can do, and how its compiler is told things. The build picks the folder that
 * says so, in system_traits.h:
 *
 *   SYSTEM_CAN_FORK            child_start works
 *   SYSTEM_FORKS_QUIETLY       so does child_run_quietly
 *   SYSTEM_DELAYS_SIGTERM      last_words.h does something
 *   SYSTEM_READS_OTHERS        the target_ headers and fatal_signals.h are implemented
 *   SYSTEM_HAS_CPU_TIMERS      else a thread of ours times the ticks, by the monotonic clock
 *   SYSTEM_SEPARATOR           what may stand for '/' in a path
 *   SYSTEM_HAS_WEAK_SYMBOLS    a library loads even if one that it refers to is missing
 *
 *   THREAD_LOCAL               for small variables, which an allocator may use
 *   EXPORTED                   the library hides every other symbol
 *   PRINTF_LIKE(format, first)
 *   CONSTANT_DATA(name, text)  assembly that defines a hidden symbol for read-only data */
#pragma once

#include "system_traits.h"
