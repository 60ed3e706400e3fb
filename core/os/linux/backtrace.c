/* Runs in the signal handler: no locks, malloc or stdio. */
#include "core/os/backtrace.h"

#include "core/os/linux/registers.h"
#include "core/os/linux/unwind_rule.h"

#include <sys/auxv.h>

enum { MOST_RULES = 1 << 18 };

typedef struct {
    const Interrupt *interrupt;
    uintptr_t address;
    uintptr_t stack_pointer;
    uintptr_t frame_pointer;
    uintptr_t link; /* known only in the innermost frame */
} Cursor;

/* The cache key includes the module, since another one may later be loaded at the same address. */
static bool find_rule(Backtrace *trace, uintptr_t address, UnwindRule *rule) {
    NativeModule module;
    if (!native_module_at(address, &module))
        return false;
    uint64_t key = hash_word(hash_word(module.end, (uintptr_t)module.unwind_index), address);
    uint32_t id = map_get(&trace->rule_ids, key);
    if (id != NO_ID) {
        *rule = trace->rules.items[id];
        return true;
    }
    if (!unwind_rule_at(address, &module, rule))
        return false;
    if (trace->rules.count < MOST_RULES && VEC_PUSH(&trace->rules, *rule))
        map_put(&trace->rule_ids, key, (uint32_t)trace->rules.count - 1);
    return true;
}

/* Reads a stack word, or gives 0 outside the stack. The red zone counts as inside, since an
 * epilogue leaves the registers that it has popped just below the stack pointer. */
__attribute__((no_sanitize("address", "thread"))) static uintptr_t load(const Cursor *cursor,
                                                                        uintptr_t address) {
    enum { RED_ZONE = 128 };
    bool inside = address >= (uintptr_t)cursor->interrupt->stack - RED_ZONE &&
                  address < (uintptr_t)cursor->interrupt->stack_end;
    return inside && address % sizeof address == 0 ? *(const uintptr_t *)address : 0;
}

static uintptr_t evaluate(const Cursor *cursor, Operand operand) {
    if (operand.base == FROM_NOWHERE)
        return 0;
    uintptr_t base = operand.base == FROM_STACK_POINTER   ? cursor->stack_pointer
                     : operand.base == FROM_FRAME_POINTER ? cursor->frame_pointer
                                                          : cursor->link;
    uintptr_t value = base + (uintptr_t)(intptr_t)operand.offset;
    return operand.load ? load(cursor, value) : value;
}

static bool step(Cursor *cursor, const UnwindRule *rule) {
    Cursor caller = {cursor->interrupt, evaluate(cursor, rule->return_address),
                     evaluate(cursor, rule->stack_pointer), evaluate(cursor, rule->frame_pointer)};
    if (rule->return_address.base == FROM_NOWHERE)
        caller.address = load(cursor, caller.stack_pointer - sizeof(uintptr_t));
    caller.address = code_address(caller.address);
    /* A function that keeps its return address in a register may have no frame. */
    bool sound =
        caller.address && caller.stack_pointer + (cursor->link != 0) > cursor->stack_pointer;
    *cursor = caller;
    return sound;
}

static void drop_start_up(Backtrace *trace) {
    NativeModule libc;
    if (!native_module_at((uintptr_t)getauxval, &libc))
        return;
    do {
        trace->frames.count--;
    } while (trace->frames.count &&
             trace->frames.items[trace->frames.count - 1].function - libc.start <
                 libc.end - libc.start);
}

void backtrace_take(Backtrace *trace, const void *stop_context, const Interrupt *interrupt) {
    Cursor cursor = {interrupt, interrupt->instruction, (uintptr_t)interrupt->stack,
                     registers_frame_pointer(stop_context), registers_link(stop_context)};
    trace->frames.any.source = trace->rules.any.source = MEMORY_PAGES;
    map_use_pages(&trace->rule_ids);
    trace->frames.count = 0;
    UnwindRule rule = {0};
    /* A call may be its function's last instruction, so a caller is looked up before its return
     * address. */
    while (trace->frames.count < MAX_NATIVE_FRAMES &&
           find_rule(trace, cursor.address - (trace->frames.count ? SHORTEST_INSTRUCTION : 0),
                     &rule) &&
           VEC_PUSH(&trace->frames, ((NativeFrame){rule.function, cursor.address})) &&
           step(&cursor, &rule)) {
    }
    trace->complete = rule.outermost && trace->frames.count;
    if (trace->complete)
        drop_start_up(trace);
}
