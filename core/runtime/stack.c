/* Runs in a signal handler: no locks, malloc, stdio or Lua API. */
#include "core/runtime/stack.h"

typedef struct {
    Code *code;
    const StackRequest *request;
    Stack *stack;
    bool at_top;
    bool has_line;
} Capture;

static bool is_full(const Capture *capture) {
    return capture->stack->functions.count > capture->request->depth;
}

static bool push_collector(Stack *stack) {
    size_t count = stack->functions.count;
    stack->in_collector = true;
    return (count && stack->functions.items[count - 1] == CODE_COLLECTOR) ||
           VEC_PUSH(&stack->functions, CODE_COLLECTOR);
}

static int top_pc(const StackRequest *request, const Frame *frame) {
    if (request->interrupt && request->interrupt->asynchronous)
        return vm_live_pc(frame, request->interrupt);
    return request->known_pc ? request->known_pc - 1 : frame->pc;
}

static bool push_frame(Capture *capture, const Frame *frame, const FrameWalk *callers) {
    Stack *stack = capture->stack;
    if (frame->unsure && code_find(capture->code, NULL, frame->c_function) == NO_ID)
        return true;
    if (frame->proto && !capture->has_line) {
        int pc = capture->at_top ? top_pc(capture->request, frame) : frame->pc;
        stack->line = (uint32_t)vm_proto_line(frame->proto, pc);
        capture->has_line = true;
    }
    FunctionId id = code_enter(capture->code, frame, callers, capture->request->chain);
    if (id == NO_ID || (frame->in_finalizer && !push_collector(stack)))
        return false;
    bool hidden = capture->code->entries.items[id].hidden;
    stack->in_profiler |= hidden && capture->at_top;
    return (hidden && !capture->request->with_hidden) || VEC_PUSH(&stack->functions, id);
}

CaptureResult stack_capture(Code *code, const StackRequest *request, Stack *stack) {
    Capture capture = {code, request, stack, .at_top = true};
    stack->functions.any.source = MEMORY_PAGES;
    stack->functions.count = 0;
    stack->line = 0;
    stack->in_collector = false;
    stack->in_profiler = false;
    if (request->collecting && !push_collector(stack))
        return CAPTURE_NO_MEMORY;
    for (size_t i = request->chain->count; i-- > 0 && !is_full(&capture);) {
        FrameWalk walk = vm_walk_interrupted(request->chain->threads[i], request->interrupt);
        for (Frame frame; !is_full(&capture) && vm_next_frame(&walk, &frame);
             capture.at_top = false) {
            if (!(capture.at_top && request->skip_top) && !push_frame(&capture, &frame, &walk))
                return CAPTURE_NO_MEMORY;
        }
        if (walk.moving)
            return CAPTURE_STACK_MOVING;
    }
    return CAPTURE_DONE;
}

NodeId stack_node(const Stack *stack, size_t depth, CallTree *tree) {
    size_t count = stack->functions.count;
    NodeId node = count > depth ? tree_child(tree, ROOT, CODE_TRUNCATED) : ROOT;
    for (size_t i = count > depth ? depth : count; i-- > 0;)
        node = tree_child(tree, node, stack->functions.items[i]);
    return node;
}
