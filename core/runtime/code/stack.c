/* Runs in a signal handler: no locks, malloc, stdio or Lua API. */
#include "core/runtime/code/stack.h"

#include "core/os/modules.h"
#include "core/profile/sites.h"
#include "core/runtime/code/code_entry.h"
#include "core/runtime/code/origins.h"
#include "core/vm/deep_stack.h"

typedef struct {
    Code *code;
    const StackRequest *request;
    Stack *stack;
    bool at_top;
    bool has_line;
    bool seeks_caller;
    StringId file;            /* of the innermost Lua function */
    const void *last_closure; /* a recursion needs its entry looked up only once */
    FunctionId last_id;
} Capture;

static bool push_collector(Stack *stack) {
    size_t count = stack->functions.count;
    stack->in_collector = true;
    return (count && stack->functions.items[count - 1] == CODE_COLLECTOR) ||
           VEC_PUSH(&stack->functions, CODE_COLLECTOR);
}

static int top_pc(const StackRequest *request, const Frame *frame) {
    if (request->interrupt && request->interrupt->asynchronous && !request->is_suspended)
        return vm_live_pc(frame, request->interrupt, request->history);
    return request->known_pc ? request->known_pc - 1 : frame->pc;
}

static FunctionId entry_of(Capture *capture, const Frame *frame, const FrameWalk *callers) {
    if (frame->proto && frame->function.pointer == capture->last_closure &&
        capture->code->entries.items[capture->last_id].rank != NAME_NONE)
        return capture->last_id;
    FunctionId id = code_enter(capture->code, frame, callers, capture->request->chain);
    /* Name properties only inside the innermost Lua frame. lalloc's stack digest leaves out the
     * positions of outer frames, so its cache would confuse their properties. */
    if (id != NO_ID && !capture->has_line)
        id = code_enter_property(capture->code, id, callers);
    capture->last_closure = frame->function.pointer;
    capture->last_id = id;
    return id;
}

static bool is_real(const Code *code, const Frame *frame) {
    return code_knows_c_function(code, frame->c_function) ||
           (frame->doubt == FRAME_SURE_IF_CODE &&
            native_module_at((uintptr_t)frame->c_function, &(NativeModule){0}));
}

static void look_for_caller(Capture *capture, const Frame *frame, StringId file) {
    if (frame->in_finalizer) {
        capture->seeks_caller = false;
    } else if (frame->proto && file != capture->file &&
               !sites_share_library(pool_get(&capture->code->strings, capture->file),
                                    pool_get(&capture->code->strings, file))) {
        capture->stack->caller = frame->call;
        capture->stack->caller_line = (uint32_t)vm_proto_line(frame->proto, frame->pc);
        capture->seeks_caller = false;
    }
}

static bool push_frame(Capture *capture, const Frame *frame, const FrameWalk *callers) {
    Stack *stack = capture->stack;
    if (frame->doubt && !is_real(capture->code, frame))
        return true;
    bool is_innermost = frame->proto && !capture->has_line;
    if (is_innermost) {
        int pc = capture->at_top ? top_pc(capture->request, frame) : frame->pc;
        stack->line = (uint32_t)vm_proto_line(frame->proto, pc);
        capture->has_line = true;
    }
    FunctionId id = entry_of(capture, frame, callers);
    if (id == NO_ID || (frame->in_finalizer && !push_collector(stack)))
        return false;
    StringId file = capture->code->entries.items[id].source;
    if (is_innermost) {
        capture->file = file;
        capture->seeks_caller = capture->request->with_caller;
    } else if (capture->seeks_caller) {
        look_for_caller(capture, frame, file);
    }
    bool hidden = capture->code->entries.items[id].hidden;
    stack->in_profiler |= hidden && capture->at_top;
    return (hidden && !capture->request->with_hidden) || VEC_PUSH(&stack->functions, id);
}

/* Moves `place` outward until the stack has `limit` entries, or the chain ends. */
static CaptureResult push_frames(Capture *capture, ChainPlace *place, size_t limit) {
    const StackRequest *request = capture->request;
    for (;; place->call = NULL, place->thread--) {
        FrameWalk walk =
            vm_walk_interrupted(request->chain->threads[place->thread], request->interrupt);
        walk.call = place->call ? place->call : walk.call;
        for (Frame frame; capture->stack->functions.count < limit && vm_next_frame(&walk, &frame);
             capture->at_top = false) {
            if (!(capture->at_top && request->skip_top) && !push_frame(capture, &frame, &walk))
                return CAPTURE_NO_MEMORY;
        }
        place->call = walk.call;
        if (walk.moving)
            return CAPTURE_STACK_MOVING;
        if (capture->stack->functions.count >= limit || !place->thread)
            return CAPTURE_DONE;
    }
}

CaptureResult stack_capture(Code *code, const StackRequest *request, Stack *stack) {
    Capture capture = {code, request, stack, .at_top = true};
    stack->functions.any.source = MEMORY_PAGES;
    stack->functions.count = 0;
    stack->line = 0;
    stack->caller = NULL;
    stack->caller_line = 0;
    stack->in_collector = false;
    stack->in_profiler = false;
    if (request->collecting && !push_collector(stack))
        return CAPTURE_NO_MEMORY;
    if (!request->chain->count)
        return CAPTURE_DONE;
    origins_catch_up(code);
    ChainPlace place = {request->chain->count - 1, NULL};
    CaptureResult result = push_frames(&capture, &place, request->depth);
    if (result != CAPTURE_DONE || stack->functions.count < request->depth)
        return result;
    capture.seeks_caller = false;
    ChainPlace outer;
    if (vm_outermost_frames(request->chain, stack_outer_reach(request->depth), place, &outer)) {
        place = outer;
        capture.has_line = true;
        if (!VEC_PUSH(&stack->functions, CODE_TRUNCATED))
            return CAPTURE_NO_MEMORY;
    }
    return push_frames(&capture, &place, SIZE_MAX);
}

NodeId stack_node(const Stack *stack, size_t depth, CallTree *tree) {
    const FunctionId *functions = stack->functions.items;
    size_t next = stack->functions.count;
    NodeId node = ROOT;
    if (next > depth + stack_outer_depth(depth)) {
        for (size_t end = next - stack_outer_depth(depth);
             next > end && functions[next - 1] != CODE_TRUNCATED;)
            node = tree_descend(tree, node, functions[--next]);
        node = tree_descend(tree, node, CODE_TRUNCATED);
        next = depth;
    }
    while (next)
        node = tree_descend(tree, node, functions[--next]);
    return node;
}
