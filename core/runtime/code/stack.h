/* Captures the running Lua stack, resumers included, as code entries. Safe in a signal handler.
 *
 * A deep stack keeps its innermost `depth` frames, and some outermost ones so that callers keep
 * their totals. CODE_TRUNCATED stands for those between. */
#pragma once

#include "core/runtime/code/code.h"
#include "core/vm/program_counter.h"

typedef struct {
    VEC(FunctionId) functions; /* innermost first; empty outside Lua */
    uint32_t line;             /* of the innermost Lua function */
    /* The nearest Lua frame in another file than that one, among the innermost `depth`. What a
     * finalizer has interrupted is not its caller. */
    const void *caller; /* NULL if there is none, or it was not asked for */
    uint32_t caller_line;
    bool in_collector;
    bool in_profiler; /* the innermost frame is one of our own */
} Stack;

typedef struct {
    const Chain *chain;
    const Interrupt *interrupt; /* may be NULL unless a signal has landed */
    CounterHistory *history;    /* the same */
    size_t depth;
    int known_pc; /* of the top frame, plus one; 0 to go by the frame */
    bool with_hidden;
    bool with_caller;
    bool collecting;   /* put the collector on top */
    bool is_suspended; /* so the interrupt's registers say nothing about it */
    bool skip_top;     /* the top frame has only just been pushed */
} StackRequest;

typedef enum {
    CAPTURE_DONE,
    CAPTURE_STACK_MOVING,
    CAPTURE_NO_MEMORY,
} CaptureResult;

static inline size_t stack_outer_depth(size_t depth) {
    enum { MOST_OUTER_FRAMES = 64 };
    return depth < MOST_OUTER_FRAMES ? depth : MOST_OUTER_FRAMES;
}

/* How many outermost frames are read. Our own are among them, and do not count. */
static inline size_t stack_outer_reach(size_t depth) {
    enum { ROOM_FOR_HIDDEN_FRAMES = 4 };
    return stack_outer_depth(depth) + ROOM_FOR_HIDDEN_FRAMES;
}

CaptureResult stack_capture(Code *code, const StackRequest *request, Stack *stack);

/* The node of a stack that was captured with at least this depth, or NO_ID. */
NodeId stack_node(const Stack *stack, size_t depth, CallTree *tree);
