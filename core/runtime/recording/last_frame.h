/* What a running recording knows of its latest host frame, for an overlay. The cost depends only on
 * what that frame did. Nothing here calls malloc or reads the state, so a function has the name
 * that is known so far, which a profile may yet improve. */
#pragma once

#include "core/runtime/recording/recording.h"

enum { HEAVIEST_FUNCTIONS = 16 };

/* A place in a LastFrame's `texts`, where a zero byte follows it. */
typedef struct {
    size_t start;
    size_t size;
} FrameText;

typedef struct {
    FrameText name;
    ZoneTally tally; /* of a zone; the rest is of a function, in the first metric */
    FrameText source;
    uint32_t line;
    FunctionKind kind;
    int64_t self;
    int64_t total;
} FrameRow;

typedef VEC(FrameRow) FrameRows;

/* What one code entry has in the frame. */
typedef struct {
    FunctionId function;
    size_t last_share; /* the latest that `total` counts, from 1; so recursion counts once */
    int64_t self;
    int64_t total;
} FunctionSum;

/* A zeroed one has no frame. It holds copies, and keeps its memory from frame to frame. */
typedef struct {
    ProfileKind kind;
    HostFrame frame; /* its index is 0 if there is none */
    int64_t ended;   /* monotonic */
    FrameRows zones; /* largest first, like the next */
    FrameRows functions;
    Bytes texts;
    VEC(FunctionSum) sums;
    Ids sum_ids; /* by code entry; never cleared, so one counts only if its sum agrees */
} LastFrame;

/* The recording is running. If none of its frames has ended, `last` stays as it is; so a caller
 * that updates it before a rotate still has that frame afterwards. Returns false if rows are
 * missing for lack of memory. */
bool last_frame_update(LastFrame *last, Recording *recording);

static inline Span last_frame_text(const LastFrame *last, FrameText text) {
    return (Span){last->texts.items + text.start, text.size};
}

void last_frame_free(LastFrame *last);
