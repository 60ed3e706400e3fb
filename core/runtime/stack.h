/* Captures the running Lua stack, resumers included, as code entries. Safe in a signal handler. */
#pragma once

#include "core/runtime/code.h"

typedef struct {
    VEC(FunctionId) functions; /* innermost first; empty outside Lua */
    uint32_t line;             /* of the innermost Lua function */
    bool in_collector;
    bool in_profiler; /* the innermost frame is one of our own */
} Stack;

typedef struct {
    const Chain *chain;
    const Interrupt *interrupt; /* may be NULL unless a signal has landed */
    size_t depth;
    int known_pc; /* of the top frame, plus one; 0 to go by the frame */
    bool with_hidden;
    bool collecting; /* put the collector on top */
    bool skip_top;   /* the top frame has only just been pushed */
} StackRequest;

typedef enum {
    CAPTURE_DONE,
    CAPTURE_STACK_MOVING,
    CAPTURE_NO_MEMORY,
} CaptureResult;

/* Takes one frame more than the depth, if there is one, to show that the stack goes on. */
CaptureResult stack_capture(Code *code, const StackRequest *request, Stack *stack);

/* The node for the innermost `depth` frames, or NO_ID. */
NodeId stack_node(const Stack *stack, size_t depth, CallTree *tree);
