/* Turns our values into those of the C API. */
#pragma once

#include "core/base/span.h"
#include "core/base/units.h"
#include "core/profile/profile.h"
#include "embed/lprof.h"

#define EMPTY_ROW ((lprof_Row){.name = "", .source = "", .kind = "", .key = ""})

static inline double to_seconds(int64_t nanoseconds) {
    return (double)nanoseconds / (double)NS_PER_SECOND;
}

/* An amount of a kind's first metric, in bytes or in seconds. */
static inline double to_amount(ProfileKind kind, int64_t amount) {
    return kind == PROFILE_ALLOC ? (double)amount : to_seconds(amount);
}

/* Copies the bytes and a zero into `room`, and returns what is left of it. */
static inline char *span_to_text(char *room, Span bytes) {
    if (bytes.size)
        memcpy(room, bytes.bytes, bytes.size);
    room[bytes.size] = 0;
    return room + bytes.size + 1;
}
