#include "core/base/digest.h"

#include <math.h>
#include <stdint.h>

enum { BLOCK = 64, ROUNDS = 64, WORDS = 8, DIGEST_BITS = 256 };

typedef struct {
    uint32_t state[WORDS];
    uint32_t constants[ROUNDS];
} Hasher;

static uint32_t fraction_bits(double root) {
    return (uint32_t)ldexp(root - floor(root), 32);
}

/* The standard defines its constants as the fractions of the first primes' roots. */
static void start(Hasher *hasher) {
    for (unsigned number = 2, found = 0; found < ROUNDS; number++) {
        unsigned divisor = 2;
        while (number % divisor)
            divisor++;
        if (divisor < number)
            continue;
        if (found < WORDS)
            hasher->state[found] = fraction_bits(sqrt(number));
        hasher->constants[found++] = fraction_bits(cbrt(number));
    }
}

static uint32_t rotate(uint32_t word, unsigned bits) {
    return word >> bits | word << (32 - bits);
}

static void absorb(Hasher *hasher, uint32_t schedule[ROUNDS]) {
    for (size_t i = BLOCK / 4; i < ROUNDS; i++) {
        uint32_t early = schedule[i - 15];
        uint32_t late = schedule[i - 2];
        schedule[i] = schedule[i - 16] + (rotate(early, 7) ^ rotate(early, 18) ^ early >> 3) +
                      schedule[i - 7] + (rotate(late, 17) ^ rotate(late, 19) ^ late >> 10);
    }
    uint32_t work[WORDS];
    memcpy(work, hasher->state, sizeof work);
    for (size_t i = 0; i < ROUNDS; i++) {
        uint32_t choice = (work[4] & work[5]) | (~work[4] & work[6]);
        uint32_t majority = (work[0] & work[1]) | (work[2] & (work[0] | work[1]));
        uint32_t mixed = work[7] + choice + hasher->constants[i] + schedule[i] +
                         (rotate(work[4], 6) ^ rotate(work[4], 11) ^ rotate(work[4], 25));
        uint32_t spread = rotate(work[0], 2) ^ rotate(work[0], 13) ^ rotate(work[0], 22);
        memmove(work + 1, work, sizeof work - sizeof *work);
        work[4] += mixed;
        work[0] = mixed + spread + majority;
    }
    for (size_t i = 0; i < WORDS; i++)
        hasher->state[i] += work[i];
}

/* The text is followed by a one bit, zeros, and its length in bits. */
static uint8_t padded_byte(Span text, size_t padded_size, size_t at) {
    size_t from_end = padded_size - 1 - at;
    if (at <= text.size)
        return at < text.size ? (uint8_t)text.bytes[at] : 0x80;
    uint64_t bits = (uint64_t)text.size * 8;
    return (uint8_t)(from_end < sizeof bits ? bits >> 8 * from_end : 0);
}

static Label spell(const uint32_t state[WORDS]) {
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    Label label = {0};
    for (unsigned first = 0; first < DIGEST_BITS; first += 6) {
        unsigned digit = 0;
        for (unsigned bit = first; bit < first + 6; bit++)
            digit = digit << 1 | (bit < DIGEST_BITS ? state[bit / 32] >> (31 - bit % 32) & 1 : 0);
        label_add(&label, (Span){&DIGITS[digit], 1});
    }
    label_add(&label, span_of("="));
    return label;
}

Label digest_of(Span text) {
    Hasher hasher;
    start(&hasher);
    size_t padded_size = (text.size + sizeof(uint64_t)) / BLOCK * BLOCK + BLOCK;
    for (size_t block = 0; block < padded_size; block += BLOCK) {
        uint32_t schedule[ROUNDS] = {0};
        for (size_t i = 0; i < BLOCK; i++)
            schedule[i / 4] = schedule[i / 4] << 8 | padded_byte(text, padded_size, block + i);
        absorb(&hasher, schedule);
    }
    return spell(hasher.state);
}
