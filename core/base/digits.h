/* Writes numbers in decimal, fast enough for files that hold hundreds of millions. */
#pragma once

#include <stdint.h>
#include <string.h>

enum { MOST_DIGITS = 20 };

/* "0000" to "9999", in a row. */
#pragma GCC visibility push(hidden)
extern const char FOUR_DIGITS[];
#pragma GCC visibility pop

char *put_many_digits(char *at, uint64_t value);

static inline uint64_t four_digits(uint32_t value) {
    uint32_t digits;
    memcpy(&digits, FOUR_DIGITS + 4 * (size_t)value, sizeof digits);
    return digits;
}

/* Needs room for MOST_DIGITS, and returns the number's end. Up to eight digits are put together in
 * one little-endian word, from which the leading zeros are shifted out. */
static inline char *put_digits(char *at, uint64_t value) {
    if (value < 10) {
        *at = (char)('0' + value);
        return at + 1;
    }
    if (value >= 100000000)
        return put_many_digits(at, value);
    uint64_t digits = four_digits((uint32_t)value / 10000) | four_digits((uint32_t)value % 10000)
                                                                 << 32;
    unsigned zeros = (unsigned)__builtin_ctzll(digits ^ 0x3030303030303030) / 8;
    digits >>= 8 * zeros;
    memcpy(at, &digits, sizeof digits);
    return at + 8 - zeros;
}
