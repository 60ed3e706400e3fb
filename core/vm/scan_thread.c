#include "core/vm/scan_thread.h"

#include "core/vm/frames.h"

static void scan_slots(Scanner *scanner, unsigned kind, const char *from, const char *to,
                       const void *skipped) {
    for (; from < to; from = field_at(from, VALUE_SIZE)) {
        if (vm_value_at(from).pointer != skipped)
            scan_value(scanner, kind, vm_value_at(from), 0);
    }
}

/* A function that has only just been called may not have moved above its varargs yet. */
static FrameSlots slots_of(const Frame *frame, const char *stack) {
    const char *function = frame->slot;
    FrameSlots plain = {function, function, field_at(function, VALUE_SIZE)};
    FrameSlots slots = frame->proto ? call_slots(frame->call, frame->proto, function) : plain;
    bool has_moved = slots.first >= stack && slots.first <= function &&
                     vm_value_at(slots.first).pointer == frame->function.pointer;
    return has_moved ? slots : plain;
}

/* Returns the slot after the last local. */
static const char *scan_locals(Scanner *scanner, const Frame *frame, const char *slot,
                               const char *end, const void *skipped) {
    int count = frame->proto ? proto_local_count(frame->proto) : 0;
    for (int i = 0; i < count && slot < end; i++) {
        Local local = proto_local(frame->proto, i);
        if (local.first_pc > frame->pc)
            break;
        if (frame->pc >= local.end_pc)
            continue;
        bool internal = span_starts_with(vm_string(local.name), span_of("("));
        if (vm_value_at(slot).pointer != skipped)
            scan_value(scanner, internal ? EDGE_TEMPORARY : EDGE_LOCAL, vm_value_at(slot),
                       internal ? 0 : (uintptr_t)local.name);
        slot = field_at(slot, VALUE_SIZE);
    }
    return slot;
}

static bool has_lua_caller(FrameWalk walk) {
    for (Frame frame; vm_next_frame(&walk, &frame);) {
        if (frame.proto)
            return true;
    }
    return false;
}

/* Bytecode sets the thread's top only before it calls out. From outside a thread is found anywhere,
 * so all the registers of its running function count. */
static const char *end_of_values(const lua_State *thread) {
    uintptr_t top = read_word(thread, THREAD_TOP);
    uintptr_t registers_end =
        VM_IS_OUTSIDE && vm_runs_bytecode(thread) ? read_word(top_call(thread), CALL_TOP) : 0;
    return (const char *)(top > registers_end ? top : registers_end);
}

static void scan_stack(Scanner *scanner, const lua_State *thread, const char *stack) {
    const char *end = end_of_values(thread);
    const void *skipped = thread == scanner->running ? scanner->asked_about : NULL;
    bool is_main = thread == vm_main_thread(thread);
    FrameWalk walk = vm_walk_thread(thread);
    for (Frame frame; vm_next_frame(&walk, &frame);) {
        const char *slot = frame.slot;
        FrameSlots slots = slots_of(&frame, stack);
        if (slot >= end)
            continue;
        scanner->frame_proto = frame.proto;
        scanner->frame_is_passing = is_main && frame.proto && has_lua_caller(walk);
        scan_value(scanner, EDGE_CALL, vm_value_at(slot), 0);
        scan_slots(scanner, EDGE_VARARG, field_at(slots.first, VALUE_SIZE), slots.varargs_end,
                   skipped);
        scan_slots(scanner, EDGE_TEMPORARY,
                   scan_locals(scanner, &frame, slots.registers, end, skipped), end, skipped);
        skipped = frame.proto ? NULL : skipped;
        end = slots.first;
    }
    scanner->frame_proto = NULL;
    scanner->frame_is_passing = false;
    scan_slots(scanner, EDGE_TEMPORARY, stack, end, NULL);
}

/* Walks the list, since Lua's own count of call frames (nci) wraps at 16 bits. */
static size_t count_calls_after(const void *call) {
    size_t count = 0;
    while ((call = read_pointer(call, CALL_NEXT)))
        count++;
    return count;
}

void scan_thread(Scanner *scanner, const lua_State *thread, Measure *measure) {
    const char *stack = read_pointer(thread, THREAD_STACK);
    measure->type = TYPE_THREAD;
    measure->bytes = vm_measured.thread_block;
    if (!stack) /* making it ran out of memory */
        return;
    const char *end =
        field_at(read_pointer(thread, THREAD_STACK_END), (size_t)STACK_SPARE_SLOTS * VALUE_SIZE);
    Storage *storage = &measure->storage;
    storage->sizes[0] = (size_t)(end - stack);
    storage->unused[0] = (size_t)(end - (const char *)read_pointer(thread, THREAD_TOP));
    storage->sizes[1] = count_calls_after(base_call(thread)) * CALL_SIZE;
    storage->unused[1] = count_calls_after(top_call(thread)) * CALL_SIZE;
    measure->bytes += storage->sizes[0] + storage->sizes[1];
    if (measure->dead)
        return;
    scan_stack(scanner, thread, stack);
    for (const void *upvalue = read_pointer(thread, THREAD_OPEN_UPVALUES); upvalue;
         upvalue = read_pointer(upvalue, UPVALUE_NEXT_OPEN)) {
        /* Leave out an upvalue that holds `asked_about`, as scan_stack may have done for its
         * slot. */
        if (!scanner->asked_about ||
            vm_value_at(read_pointer(upvalue, UPVALUE_POINTER)).pointer != scanner->asked_about)
            scan_pointer(scanner, EDGE_OPEN_UPVALUE, upvalue);
    }
}
