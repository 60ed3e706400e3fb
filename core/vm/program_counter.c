#include "core/vm/program_counter.h"

#include "core/base/hints.h"
#include "core/os/cpu.h"
#include "core/vm/bytecode.h"
#include "core/vm/landmarks.h"

/* HELPERS_REACH is the most words of C stack that the main loop's helpers use. One that needs more
 * is called only after the counter has been saved. */
enum { HELPERS_REACH = 64, WINDOW = 64, MOST_CANDIDATES = 32 };

/* An unoptimized build keeps the counter in the main loop's own frame, which is large. */
static size_t stack_reach(void) {
    return HELPERS_REACH + vm_landmarks.interpreter_frame;
}

/* The words that the main loop's helpers have on the stack, up to its return address. */
static size_t words_of_helpers(const Interrupt *interrupt, size_t most) {
    size_t words = 0;
    uintptr_t address = interrupt->instruction;
    while (words < HELPERS_REACH && words < most && !is_within(vm_landmarks.interpreter, address))
        address = read_doubtful(interrupt->stack + words++, 0);
    return words && words + SAVED_PAST_RETURN <= most ? words + SAVED_PAST_RETURN : words;
}

/* The values that could be the counter, since they point into the running function's code. */
typedef struct {
    const Proto *proto;
    CounterHistory *history;
    struct {
        int pc;
        int changes;
    } found[MOST_CANDIDATES];
    size_t count;
    int most_changes;
} Candidates;

static void consider(Candidates *candidates, uintptr_t place, uintptr_t word) {
    int pc = instruction_before(candidates->proto, word);
    if (pc < 0 || candidates->count == MOST_CANDIDATES)
        return;
    CounterPlace *known = &candidates->history->places[hash_word(0, place) % COUNTER_PLACES];
    if (known->place != place)
        *known = (CounterPlace){place};
    else if (instruction_before(candidates->proto, known->counter) >= 0)
        known->changes = (uint16_t)(known->changes << 1 | (word != known->counter));
    known->counter = word;
    int changes = (int)count_bits(known->changes);
    candidates->found[candidates->count].pc = pc;
    candidates->found[candidates->count++].changes = changes;
    if (changes > candidates->most_changes)
        candidates->most_changes = changes;
}

static void consider_stack(Candidates *candidates, const uintptr_t *first, size_t count) {
    for (size_t i = 0; i < count; i++)
        consider(candidates, (uintptr_t)(first + i), read_doubtful(first + i, 0));
}

/* An old copy of the counter is either behind it, or left from the last round of a loop. One that
 * is left over hardly changes from tick to tick. So of those that do, the furthest on is right. */
static int best_candidate(const Candidates *candidates) {
    int pc = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        bool keeps_changing = 3 * candidates->found[i].changes + 2 >= 2 * candidates->most_changes;
        if (keeps_changing && candidates->found[i].pc > pc)
            pc = candidates->found[i].pc;
    }
    return pc;
}

bool vm_line_is_hidden(const Interrupt *interrupt) {
    return !COUNTER_IS_ALWAYS_SAVED && !interrupt->instruction;
}

/* Where the counter lives is the compiler's choice. Mostly it is in a register, which a helper may
 * have pushed. Otherwise it is in the main loop's frame, or has just been saved in the call. */
int vm_live_pc(const Frame *frame, const Interrupt *interrupt, CounterHistory *history) {
    if (COUNTER_IS_ALWAYS_SAVED || vm_line_is_hidden(interrupt))
        return frame->pc;
    size_t readable = (size_t)(interrupt->stack_end - interrupt->stack);
    size_t pushed = words_of_helpers(interrupt, readable);
    Candidates candidates = {frame->proto, history};
    for (size_t i = 0; i < (pushed ? CALLEE_SAVED_REGISTERS : GENERAL_REGISTERS); i++)
        consider(&candidates, i + 1, interrupt->registers[i]);
    consider_stack(&candidates, interrupt->stack, pushed);
    if (!candidates.count) {
        size_t own = vm_landmarks.interpreter_frame;
        consider(&candidates, GENERAL_REGISTERS + 1, read_word(frame->call, CALL_SAVED_PC));
        consider_stack(&candidates, interrupt->stack + pushed,
                       own < readable - pushed ? own : readable - pushed);
    }
    return best_candidate(&candidates);
}

int vm_pc_in_registers(const Frame *frame, const uintptr_t *registers) {
    int furthest = -1;
    for (size_t i = 0; i < CALLEE_SAVED_REGISTERS && !COUNTER_IS_ALWAYS_SAVED; i++) {
        int pc = instruction_before(frame->proto, registers[i]);
        furthest = pc > furthest ? pc : furthest;
    }
    return furthest;
}

static bool asks_for_slots(const Proto *proto, int pc, size_t size) {
    TableShape shape = table_shape(proto, pc);
    return size == hash_bytes(shape.hash) || size == array_bytes(shape.array);
}

ALWAYS_INLINE bool is_constructor(const Running *running, size_t pc, size_t size) {
    if (pc >= (size_t)code_size(running->proto) - 1)
        return false;
    Instruction made = instruction_at(running->proto, (int)pc);
    return made.a == running->top && made.op == OP_NEW_TABLE &&
           (!size || asks_for_slots(running->proto, (int)pc, size));
}

/* A constructor is two instructions long, and the counter may have passed one or both. */
ALWAYS_INLINE int constructor_before(const Running *running, const uintptr_t *word, size_t size) {
    uintptr_t offset = read_doubtful(word, 0) - read_word(running->proto, PROTO_CODE);
    size_t next = offset / sizeof(uint32_t);
    if (offset % sizeof(uint32_t) || next >= (size_t)code_size(running->proto))
        return -1;
    if (is_constructor(running, next - 2, size))
        return (int)next - 2;
    return is_constructor(running, next - 1, size) ? (int)next - 1 : -1;
}

/* Keeps in `words` those that fit. Of their constructors, gives the first that is not the latest
 * answer, or else that one; -1 if none fits. */
ALWAYS_INLINE int sift_words(const Running *running, size_t size, const uintptr_t *c_stack,
                             StackWords *words, uintptr_t latest) {
    int newest = -1;
    for (uint64_t left = words->bits; left; left &= left - 1) {
        int pc = constructor_before(running, c_stack + words->first + __builtin_ctzll(left), size);
        if (pc < 0)
            words->bits ^= left & -left;
        else if (newest < 0 || (uintptr_t)running->proto + (uintptr_t)newest == latest)
            newest = pc;
    }
    return newest;
}

/* Looks beyond the hints, and makes new ones. */
NEVER_INLINE static int search_stack(const Running *running, TablePart part,
                                     const uintptr_t *c_stack, CounterHints *hints) {
    for (size_t first = 0; first < stack_reach(); first += WINDOW) {
        size_t left = stack_reach() - first;
        StackWords words = {first, left < WINDOW ? ((uint64_t)1 << left) - 1 : UINT64_MAX};
        int pc = sift_words(running, part.size, c_stack, &words, hints->latest);
        if (pc >= 0) {
            hints->plausible[part.kind] = words;
            return pc;
        }
    }
    return -1;
}

/* For when a host's wrappers have put the counter out of reach. */
NEVER_INLINE static int guess_constructor(const Running *running) {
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
    StackWords words = hints->plausible[part.kind];
    int pc = sift_words(running, part.size, c_stack, &words, hints->latest);
    if (pc >= 0)
        hints->plausible[part.kind] = words;
    else if (!part.is_unlikely)
        pc = search_stack(running, part, c_stack, hints);
    if (pc < 0)
        return part.size || running->may_pack_varargs ? -1 : guess_constructor(running);
    hints->latest = (uintptr_t)running->proto + (uintptr_t)pc;
    return pc;
}
