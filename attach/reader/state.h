/* What a reader keeps for a state, and the parts of a Reader that have files of their own. */
#pragma once

#include "attach/reader.h"
#include "core/runtime/code/code.h"
#include "core/vm/builtins.h"
#include "core/vm/outside/find_builtins.h"

typedef struct {
    ForeignState common;
    size_t layout;
    Builtins builtins;
    FunctionMakers makers;
    Map marks;
    MarkLog mark_log;
    Code code;
} ReadState;

static inline const lua_State *main_thread(const ReadState *state) {
    return (const lua_State *)state->common.main;
}

/* foreign_walk, with the walkers set up for this state. */
bool state_walk(ReadState *state, WalkLimits limits, void (*walk)(void *context), void *context);

/* Settles the names, and replaces code entries with the profile's functions. */
void state_translate(ReadState *state, FunctionId *ids, size_t count, Profile *profile);

StackSample reader_sample(ForeignState *state, const uintptr_t *threads, size_t count,
                          size_t depth);
void reader_find_names(ForeignState *state);
void reader_add_to_profile(ForeignState *state, const CallTree *tree, Profile *profile);
Status reader_capture(ForeignState *state, HeapRequest request, Graph *graph);
Status reader_add_stacks(ForeignState *state, const AddressList *threads, bool with_locals,
                         Stacks *stacks);
