/* Hints to the compiler, for the few paths that run at every allocation or for every object. */
#pragma once

#include <stdbool.h>

#define UNLIKELY(condition) __builtin_expect(!!(condition), false)

/* Lets constant arguments make a special copy of a function at each call. */
#define ALWAYS_INLINE __attribute__((always_inline)) static inline

/* Keeps a rare path's registers and stack out of the common one. */
#define NEVER_INLINE __attribute__((noinline))
