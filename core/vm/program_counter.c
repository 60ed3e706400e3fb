#include "core/vm/program_counter.h"

#include "core/vm/bytecode.h"
#include "core/vm/landmarks.h"

/* The functions that the interpreter calls take no more C stack than so many words, but for those
 * that it saves the counter for. */
enum { HELPERS_REACH = 64, WINDOW = 64 };

/* An unoptimized build keeps the counter in the main loop's own frame, which is large. */
static size_t stack_reach(void) {
    return HELPERS_REACH + vm_landmarks.interpreter_frame;
}

int vm_live_pc(const Frame *frame, const Interrupt *interrupt) {
    if (COUNTER_IS_ALWAYS_SAVED)
        return frame->pc;
    size_t registers = COUNT_OF(interrupt->registers);
    size_t pushed = (size_t)(interrupt->stack_end - interrupt->stack);
    for (size_t i = 0; i < registers + pushed && i < registers + stack_reach(); i++) {
        uintptr_t word = i < registers ? interrupt->registers[i]
                                       : read_doubtful(interrupt->stack + (i - registers), 0);
        int pc = instruction_before(frame->proto, word);
        if (pc >= 0)
            return pc;
    }
    return frame->pc;
}

static bool asks_for_slots(const Proto *proto, int pc, size_t size) {
    int log_nodes_plus_one = instruction_at(proto, pc).b;
    return (log_nodes_plus_one && log_nodes_plus_one < 32 &&
            size == hash_bytes((size_t)1 << (log_nodes_plus_one - 1))) ||
           size == array_bytes(table_operand(proto, pc));
}

static bool is_constructor(const Running *running, size_t pc, size_t size) {
    if (pc >= (size_t)code_size(running->proto) - 1)
        return false;
    Instruction made = instruction_at(running->proto, (int)pc);
    return made.op == OP_NEW_TABLE && made.a == running->top &&
           (!size || asks_for_slots(running->proto, (int)pc, size));
}

/* A constructor is two instructions long, and the counter may have passed one or both. */
static int constructor_before(const Running *running, const uintptr_t *word, size_t size) {
    uintptr_t offset = read_doubtful(word, 0) - read_word(running->proto, PROTO_CODE);
    size_t next = offset / sizeof(uint32_t);
    if (offset % sizeof(uint32_t) || next >= (size_t)code_size(running->proto))
        return -1;
    if (is_constructor(running, next - 2, size))
        return (int)next - 2;
    return is_constructor(running, next - 1, size) ? (int)next - 1 : -1;
}

static uint64_t words_that_fit(const Running *running, size_t size, const uintptr_t *window,
                               uint64_t words) {
    uint64_t fitting = 0;
    for (; words; words &= words - 1) {
        if (constructor_before(running, window + __builtin_ctzll(words), size) >= 0)
            fitting |= words & -words;
    }
    return fitting;
}

/* For when a host's wrappers have put the counter out of reach. */
static int guess_constructor(const Running *running) {
    enum { FARTHEST = 1000 };
    for (int step = 0; step < 2 * FARTHEST; step++) {
        int pc = running->saved + (step < FARTHEST ? step : FARTHEST - 1 - step);
        if (is_constructor(running, (size_t)pc, 0))
            return pc;
    }
    return -1;
}

/* A constructor does not save the program counter, but some function on the way here has pushed it.
 * Stale copies lie about too. They do not fit every time, so they drop out of the hints; until
 * then, the one that differs from the latest answer is the newer. */
int find_constructor(const Running *running, TablePart part, const uintptr_t *c_stack,
                     CounterHints *hints) {
    size_t first = hints->plausible[part.kind].first;
    uint64_t words =
        words_that_fit(running, part.size, c_stack + first, hints->plausible[part.kind].words);
    for (size_t next = 0; !words && next < stack_reach(); next += WINDOW) {
        size_t left = stack_reach() - next;
        first = next;
        words = words_that_fit(running, part.size, c_stack + first,
                               left < WINDOW ? ((uint64_t)1 << left) - 1 : UINT64_MAX);
    }
    if (!words)
        return part.size ? -1 : guess_constructor(running);
    hints->plausible[part.kind].first = first;
    hints->plausible[part.kind].words = words;
    int pc = -1;
    uintptr_t place = hints->latest;
    for (; words && place == hints->latest; words &= words - 1) {
        pc = constructor_before(running, c_stack + first + __builtin_ctzll(words), part.size);
        place = (uintptr_t)running->proto + (uintptr_t)pc;
    }
    hints->latest = place;
    return pc;
}
