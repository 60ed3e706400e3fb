/* A thread's stack, slot by slot up to its top, as the collector sees it. */
#include "core/vm/frames.h"
#include "core/vm/scan.h"

static void scan_slots(Scanner *scanner, unsigned kind, const char *from, const char *to,
                       const void *skipped) {
    for (; from < to; from += VALUE_SIZE) {
        if (vm_value_at(from).pointer != skipped)
            scan_value(scanner, kind, vm_value_at(from), 0);
    }
}

/* A vararg function has copied itself above its arguments. Returns where it first lay. */
static const char *frame_start(const Frame *frame, const void *call, const char *stack) {
    const char *slot = frame->slot;
    if (!frame->proto || !read_byte(frame->proto, PROTO_IS_VARARG))
        return slot;
    size_t below =
        (size_t)read_int(call, CALL_VARARG_COUNT) + read_byte(frame->proto, PROTO_PARAMETERS) + 1;
    if (below > (size_t)(slot - stack) / VALUE_SIZE)
        return slot;
    const char *first = slot - below * VALUE_SIZE;
    return vm_value_at(first).pointer == vm_value_at(slot).pointer ? first : slot;
}

/* Returns the slot after the last local. */
static const char *scan_locals(Scanner *scanner, const Frame *frame, const char *end,
                               const void *skipped) {
    const char *slot = (const char *)frame->slot + VALUE_SIZE;
    size_t count = frame->proto ? (size_t)read_int(frame->proto, PROTO_LOCAL_COUNT) : 0;
    for (size_t i = 0; i < count && slot < end; i++) {
        const void *variable =
            field_at(read_pointer(frame->proto, PROTO_LOCALS), i * VARIABLE_SIZE);
        if (read_int(variable, VARIABLE_FIRST_PC) > frame->pc)
            break;
        if (frame->pc >= read_int(variable, VARIABLE_END_PC))
            continue;
        const void *name = read_pointer(variable, VARIABLE_NAME);
        bool internal = vm_string(name).bytes[0] == '(';
        if (vm_value_at(slot).pointer != skipped)
            scan_value(scanner, internal ? EDGE_TEMPORARY : EDGE_LOCAL, vm_value_at(slot),
                       internal ? 0 : (uintptr_t)name);
        slot += VALUE_SIZE;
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

static void scan_stack(Scanner *scanner, const lua_State *thread, const char *stack) {
    const char *end = read_pointer(thread, THREAD_TOP);
    const void *skipped = thread == scanner->running ? scanner->asked_about : NULL;
    bool is_main = thread == vm_main_thread(thread);
    FrameWalk walk = vm_walk_thread(thread);
    for (Frame frame; vm_next_frame(&walk, &frame);) {
        const char *slot = frame.slot;
        const char *start = frame_start(&frame, frame.call, stack);
        if (slot >= end)
            continue;
        scanner->frame_proto = frame.proto;
        scanner->frame_is_passing = is_main && frame.proto && has_lua_caller(walk);
        scan_value(scanner, EDGE_CALL, vm_value_at(slot), 0);
        scan_slots(scanner, EDGE_VARARG, start + VALUE_SIZE, slot, skipped);
        scan_slots(scanner, EDGE_TEMPORARY, scan_locals(scanner, &frame, end, skipped), end,
                   skipped);
        skipped = frame.proto ? NULL : skipped;
        end = start;
    }
    scanner->frame_proto = NULL;
    scanner->frame_is_passing = false;
    scan_slots(scanner, EDGE_TEMPORARY, stack, end, NULL);
}

/* Lua's own count of these wraps at 16 bits. */
static size_t count_calls_after(const void *call) {
    size_t count = 0;
    while ((call = read_pointer(call, CALL_NEXT)))
        count++;
    return count;
}

void scan_thread(Scanner *scanner, const lua_State *thread, Measure *measure) {
    const char *stack = read_pointer(thread, vm_layout.thread_stack);
    measure->bytes = vm_layout.thread_block;
    if (!stack) /* making it ran out of memory */
        return;
    const char *end = field_at(read_pointer(thread, vm_layout.thread_stack_end),
                               (size_t)STACK_SPARE_SLOTS * VALUE_SIZE);
    Storage *storage = &measure->storage;
    storage->sizes[0] = (size_t)(end - stack);
    storage->unused[0] = (size_t)(end - (const char *)read_pointer(thread, THREAD_TOP));
    storage->sizes[1] = count_calls_after(field_at(thread, vm_layout.thread_base_call)) * CALL_SIZE;
    storage->unused[1] = count_calls_after(read_pointer(thread, THREAD_CALL)) * CALL_SIZE;
    measure->bytes += storage->sizes[0] + storage->sizes[1];
    if (measure->dead)
        return;
    scan_stack(scanner, thread, stack);
    for (const void *upvalue =
             read_pointer(thread, vm_layout.thread_stack + THREAD_UPVALUES_AFTER_STACK);
         upvalue; upvalue = read_pointer(upvalue, UPVALUE_NEXT_OPEN)) {
        /* The stack holds the same value, unless it was left out there. */
        if (!scanner->asked_about ||
            vm_value_at(read_pointer(upvalue, UPVALUE_POINTER)).pointer != scanner->asked_about)
            scan_pointer(scanner, EDGE_OPEN_UPVALUE, upvalue);
    }
}
