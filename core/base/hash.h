/* Fast hashes for tables and fingerprints. Not cryptographic. They must not change, because
 * the abbreviated names in saved snapshots end with one. */
#pragma once

#include "core/base/span.h"

#include <stdint.h>

static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 29;
}

static inline uint64_t hash_span(uint64_t hash, Span span) {
    hash = hash_word(hash, span.size);
    for (size_t at = 0; at < span.size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, span.bytes + at, span.size - at < sizeof word ? span.size - at : sizeof word);
        hash = hash_word(hash, word);
    }
    return hash;
}
