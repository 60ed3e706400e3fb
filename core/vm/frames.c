/* Runs in a signal handler: no locks, malloc, stdio or Lua API.
 *
 * The collector clears the unused part of every live stack, so any fully written slot, even a stale
 * one, points to a live object. Only a value that is half written, or a freed stack, needs
 * probing. */
#include "core/vm/frames.h"

#include "core/base/memory.h"
#include "core/vm/builtins.h"
#include "core/vm/bytecode.h"

enum { MOST_RESULTS = 256 };

bool vm_readable(const Interrupt *interrupt, const void *address, size_t size) {
    const void *last = field_at(address, size - sizeof(uint32_t));
    return vm_could_be_address((uintptr_t)address) &&
           interrupt->probe(address, 0) != PROBE_UNREADABLE &&
           ((uintptr_t)address / SMALLEST_PAGE == (uintptr_t)last / SMALLEST_PAGE ||
            interrupt->probe(last, 0) != PROBE_UNREADABLE);
}

static bool is_asynchronous(const FrameWalk *walk) {
    return walk->interrupt && walk->interrupt->asynchronous;
}

static bool readable(FrameWalk *walk, const void *address, size_t size) {
    if (!is_asynchronous(walk))
        return true;
    uintptr_t page = (uintptr_t)address / SMALLEST_PAGE;
    uintptr_t *known = &walk->readable_pages[page % COUNT_OF(walk->readable_pages)];
    if (vm_could_be_address((uintptr_t)address) && *known == page &&
        (uintptr_t)address % SMALLEST_PAGE + size <= SMALLEST_PAGE)
        return true;
    if (!vm_readable(walk->interrupt, address, size))
        return false;
    *known = page;
    return true;
}

static bool stack_may_be_freed(const FrameWalk *walk) {
    return vm_measured.frees_stack_early && is_asynchronous(walk);
}

/* While a stack moves, frames point outside it, or from 5.4.5 on hold offsets. */
static bool within_stack(const lua_State *thread, const void *slot) {
    uintptr_t stack = read_word(thread, THREAD_STACK);
    uintptr_t end = read_word(thread, THREAD_STACK_END) + (size_t)STACK_SPARE_SLOTS * VALUE_SIZE;
    return (uintptr_t)slot >= stack && (uintptr_t)slot < end;
}

/* From 5.4.5 on, frames hold offsets while the stack is being moved. In the allocator the old stack
 * is still intact, so the offsets can be followed. */
static const void *function_slot(const FrameWalk *walk, const void *call) {
    const void *slot = call_function(walk->thread, call);
    if (is_asynchronous(walk) || within_stack(walk->thread, slot))
        return slot;
    return field_at(read_pointer(walk->thread, THREAD_STACK), (uintptr_t)slot);
}

static bool slot_readable(FrameWalk *walk, const void *slot) {
    return within_stack(walk->thread, slot) &&
           (!stack_may_be_freed(walk) || readable(walk, slot, VALUE_SIZE));
}

static Value doubtful_value(const void *slot) {
    return (Value){(const void *)read_doubtful(slot, 0), read_doubtful_byte(slot, VALUE_TAG)};
}

static bool is_object(FrameWalk *walk, const void *address, size_t size, unsigned tag) {
    return readable(walk, address, size) && read_doubtful_byte(address, OBJECT_TAG) == tag;
}

/* When a C function returns, its slot gets the first result's bits before that result's tag. So a
 * "function" with the same bits as a value on the stack may really be that result. */
static FrameDoubt compare_with_results(FrameWalk *walk, const void *slot, Value function) {
    FrameDoubt doubt = FRAME_SURE;
    uintptr_t top = read_word(walk->thread, THREAD_TOP);
    for (size_t i = 1; i <= MOST_RESULTS && top - i * VALUE_SIZE > (uintptr_t)slot; i++) {
        const void *result = (const void *)(top - i * VALUE_SIZE);
        if (!slot_readable(walk, result))
            break;
        Value value = doubtful_value(result);
        if (value.pointer != function.pointer)
            continue;
        if (vm_type(value) > LUA_TBOOLEAN && value.tag != TAG_LIGHT_FUNCTION)
            return FRAME_SURE_IF_KNOWN;
        doubt = FRAME_SURE_IF_CODE;
    }
    return doubt;
}

static bool is_whole_closure(FrameWalk *walk, Value function) {
    if (!is_object(walk, function.pointer, CLOSURE_UPVALUES, function.tag ^ TAG_COLLECTABLE))
        return false;
    return !vm_is_lua_closure(function) ||
           is_object(walk, (const void *)read_doubtful(function.pointer, CLOSURE_CODE), PROTO_SIZE,
                     TAG_PROTO);
}

static bool read_frame(FrameWalk *walk, const void *call, Frame *frame) {
    const void *slot = function_slot(walk, call);
    Value function = doubtful_value(slot);
    unsigned flags = call_flags(call);
    bool is_c =
        function.tag == TAG_LIGHT_FUNCTION || function.tag == (TAG_C_CLOSURE | TAG_COLLECTABLE);
    if (flags_say_c(flags) ? !is_c : !vm_is_lua_closure(function))
        return false;
    bool top = call == top_call(walk->thread);
    bool doubtful =
        is_asynchronous(walk) && (top || stack_may_be_freed(walk) || walk->interrupt->concurrent);
    bool light = function.tag == TAG_LIGHT_FUNCTION;
    if (doubtful && !light && !is_whole_closure(walk, function))
        return false;
    *frame = (Frame){.function = function,
                     .slot = slot,
                     .call = call,
                     .doubt = top && doubtful && light ? compare_with_results(walk, slot, function)
                                                       : FRAME_SURE,
                     .tail_called = flags & CALL_IS_TAIL,
                     .in_hook = flags & CALL_IN_HOOK,
                     .in_finalizer = call_runs_finalizer(walk->thread, call)};
    if (is_c) {
        frame->c_function = vm_function_code(function);
        return true;
    }
    frame->proto = vm_closure_proto(function.pointer);
    frame->pc = instruction_before(frame->proto, read_word(call, CALL_SAVED_PC));
    return frame->pc >= 0;
}

bool vm_next_frame(FrameWalk *walk, Frame *frame) {
    const void *base = base_call(walk->thread);
    while (walk->call != base) {
        const void *call = walk->call;
        walk->call = read_pointer(call, CALL_PREVIOUS);
        if (slot_readable(walk, function_slot(walk, call))) {
            if (read_frame(walk, call, frame))
                return true;
        } else if (call != top_call(walk->thread) ||
                   !within_stack(walk->thread, read_pointer(walk->call, CALL_FUNCTION)) ||
                   !within_stack(walk->thread, read_pointer(walk->thread, THREAD_TOP))) {
            walk->moving = true;
            walk->call = base;
        }
    }
    return false;
}

const void *vm_receivers_metatable(const Frame *frame, FrameWalk walk) {
    const void *slot = field_at(frame->slot, VALUE_SIZE);
    Value receiver = slot_readable(&walk, slot) ? doubtful_value(slot) : (Value){0};
    return vm_type(receiver) == LUA_TUSERDATA &&
                   is_object(&walk, receiver.pointer, USERDATA_PLAIN_SIZE, TAG_USERDATA)
               ? (const void *)read_doubtful(receiver.pointer, USERDATA_METATABLE)
               : NULL;
}

bool vm_runs_plain_builtin(const lua_State *thread, const Interrupt *interrupt) {
    FrameWalk walk = vm_walk_interrupted(thread, interrupt);
    const void *slot = function_slot(&walk, walk.call);
    if (call_flags(walk.call) & CALL_IN_HOOK || !slot_readable(&walk, slot))
        return false;
    Value function = doubtful_value(slot);
    if (function.tag == TAG_LIGHT_FUNCTION ||
        (vm_type(function) == LUA_TFUNCTION && !is_asynchronous(&walk)))
        return never_resumes(vm_function_code(function));
    return false;
}

void vm_top_operands(const lua_State *thread, const Interrupt *interrupt, Value operands[2]) {
    FrameWalk walk = vm_walk_interrupted(thread, interrupt);
    const void *slot = function_slot(&walk, walk.call);
    operands[0] = operands[1] = (Value){0};
    if (!slot_readable(&walk, slot) || !slot_readable(&walk, field_at(slot, VALUE_SIZE)))
        return;
    operands[0] = doubtful_value(field_at(slot, VALUE_SIZE));
    Value function = doubtful_value(slot);
    if (function.tag == (TAG_C_CLOSURE | TAG_COLLECTABLE) &&
        is_object(&walk, function.pointer, CLOSURE_UPVALUES + VALUE_SIZE, TAG_C_CLOSURE))
        operands[1] = doubtful_value(field_at(function.pointer, CLOSURE_UPVALUES));
}
