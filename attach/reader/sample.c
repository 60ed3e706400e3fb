/* Turns the threads that an OS thread is running into a cell of their state's tree. */
#include "attach/reader/state.h"
#include "core/runtime/code/stack.h"
#include "core/vm/collector.h"
#include "core/vm/outside/recognize.h"
#include "core/vm/outside/steady.h"

typedef struct {
    ReadState *state;
    const uintptr_t *threads;
    size_t count;
    size_t depth;
    Chain chain;
    StackSample seen;
} Sample;

static bool is_in_chain(const Chain *chain, const lua_State *thread) {
    for (size_t i = 0; i < chain->count; i++) {
        if (chain->threads[i] == thread)
            return true;
    }
    return false;
}

static bool is_in_host_code(const lua_State *thread) {
    return !vm_runs_bytecode(thread) && !vm_runs_plain_builtin(thread, NULL);
}

/* A thread can have resumed another only while it is in host code, so the chain is built from the
 * outside in. The top frames are fetched first, since they change soonest. */
static bool find_chain(Sample *sample) {
    const FunctionMakers *makers = &sample->state->makers;
    Chain *chain = &sample->chain;
    for (size_t i = sample->count; i-- > 0;)
        vm_fetch_frames((const lua_State *)sample->threads[i], sample->depth);
    for (size_t i = 0;
         i < sample->count && (!i || is_in_host_code(chain->threads[chain->count - 1])); i++) {
        for (const lua_State *thread = (const lua_State *)sample->threads[i];
             thread && !is_in_chain(chain, thread) && chain->count < VM_MAX_CHAIN;
             thread = vm_resumed_thread(thread)) {
            vm_fetch_frames(thread, sample->depth);
            if (!vm_steady_frames(thread, 1, makers))
                return false;
            chain->threads[chain->count++] = (lua_State *)thread;
        }
    }
    for (size_t i = chain->count; i-- > 0;) {
        if (!vm_steady_frames(chain->threads[i], sample->depth, makers))
            return false;
    }
    return true;
}

static void take_sample(void *context) {
    static Stack stack;
    Sample *sample = context;
    ReadState *state = sample->state;
    if (!find_chain(sample))
        return;
    bool collecting = vm_collecting(main_thread(state));
    const lua_State *running = sample->chain.threads[sample->chain.count - 1];
    StackRequest request = {&sample->chain, .depth = sample->depth, .collecting = collecting,
                            .skip_top = vm_has_just_yielded(running)};
    if (stack_capture(&state->code, &request, &stack) != CAPTURE_DONE ||
        !vm_innermost_code_survives(running))
        return;
    CallTree *tree = &state->common.tree;
    sample->seen.in_host_code = is_in_host_code(running);
    sample->seen.jump_buffer = vm_jump_buffer(running);
    sample->seen.cell = tree_cell(tree, stack_node(&stack, sample->depth, tree), stack.line, 0);
}

StackSample reader_sample(ForeignState *state, const uintptr_t *threads, size_t count,
                          size_t depth) {
    enum { READS = 1 << 21, READS_FOR_A_FRAME = 64, FAULTS = 64 };
    if (!count)
        return (StackSample){tree_cell(&state->tree, ROOT, 0, 0), true};
    Sample sample = {(ReadState *)state, threads, count, depth, .seen.cell = NO_ID};
    state_walk(sample.state, (WalkLimits){READS + READS_FOR_A_FRAME * depth, FAULTS, ORDINARY_SPAN},
               take_sample, &sample);
    state->functions_met = sample.state->code.entries.count;
    return sample.seen;
}
