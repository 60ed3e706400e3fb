/* Numbers as people read them. Nothing here depends on the host's locale. */
#pragma once

#include "core/base/short_string.h"

#include <stdint.h>

#define NS_PER_SECOND INT64_C(1000000000)
#define NS_PER_MILLISECOND INT64_C(1000000)
#define NS_PER_MICROSECOND INT64_C(1000)

typedef enum {
    UNIT_NANOSECONDS,
    UNIT_COUNT,
    UNIT_BYTES,
} Unit;

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

ShortString units_count(int64_t count);                 /* 12,345 */
ShortString units_duration(int64_t nanoseconds);        /* 12.3 ms */
ShortString units_bytes(int64_t bytes);                 /* 12.3 MB, in powers of 1000 */
ShortString units_percent(int64_t part, int64_t whole); /* 12.3% */
ShortString units_change(int64_t change,
                         int64_t base); /* +12.3%; a loss that rounds to nothing is -0.0% */
ShortString units_decimal(int64_t scaled, int decimals); /* (1230, 2) is 12.30 */

typedef ShortString (*Spelling)(int64_t);

static inline Spelling unit_spelling(Unit unit) {
    return unit == UNIT_NANOSECONDS ? units_duration
           : unit == UNIT_BYTES     ? units_bytes
                                    : units_count;
}

/* With a plus sign if it is positive. */
ShortString units_signed(int64_t value, Spelling spell);

/* Rounds to the nearest whole number of `unit`. */
int64_t units_round(int64_t value, int64_t unit);
