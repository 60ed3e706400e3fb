/* Runs in the signal handler: no waiting, malloc or stdio.
 *
 * libunwind's own search for a module takes the loader's lock, and deadlocks there. So it gets an
 * address space of ours, which finds modules without a lock. It then unwinds one frame of a fake
 * stack, in which each register and word encodes where it came from. Decoding the caller's
 * registers gives the rule. */
#include "core/os/linux/unwind_rule.h"

#include "core/os/backtrace.h"
#include "core/os/linux/loader.h"
#include "core/os/linux/unwinder.h"
#include "core/os/process_locks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#if HAS_LIBUNWIND

/* A fake value is never a real address. It encodes a base register, an offset from MIDDLE, and the
 * number of loads from memory that led to it. */
enum { BASE_SHIFT = 58, LOADS_SHIFT = 61 };
#define MIDDLE ((unw_word_t)1 << 32)

typedef struct {
    uintptr_t address;
    const NativeModule *module;
    uintptr_t function;
} Question;

static const Libunwind *unwinder;
static unw_addr_space_t space;
static atomic_bool busy;

static int find_procedure(unw_addr_space_t in, unw_word_t address, unw_proc_info_t *found,
                          int with_rules, void *context) {
    /* Version 1, and the encodings that every linker uses; then the number of 8-byte entries. */
    static const uint8_t HEADER[] = {1, 0x1B, 0x03, 0x3B};
    enum { COUNT_OFFSET = 8, TABLE_OFFSET = 12 };
    Question *subject = context;
    const NativeModule *module = subject->module;
    if (!module->unwind_index || memcmp(module->unwind_index, HEADER, sizeof HEADER) != 0)
        return -UNW_EINVAL;
    uint32_t count;
    memcpy(&count, module->unwind_index + COUNT_OFFSET, sizeof count);
    unw_dyn_info_t table = {
        .start_ip = module->start,
        .end_ip = module->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = (uintptr_t)module->unwind_index,
                  .table_len = count,
                  .table_data = (uintptr_t)module->unwind_index + TABLE_OFFSET}};
    int result = unwinder->search_unwind_table(in, address, &table, found, with_rules, context);
    if (result >= 0)
        subject->function = found->start_ip;
    return result >= 0 ? result : -UNW_EINVAL;
}

static void release_procedure(unw_addr_space_t in, unw_proc_info_t *found, void *context) {
    (void)in, (void)found, (void)context;
}

static int no_generated_code(unw_addr_space_t in, unw_word_t *list, void *context) {
    (void)in, (void)list, (void)context;
    return -UNW_ENOINFO;
}

typedef unw_word_t LooseWord __attribute__((aligned(4)));

__attribute__((no_sanitize("address", "thread"))) static int
read_word(unw_addr_space_t in, unw_word_t address, unw_word_t *value, int write, void *context) {
    (void)in, (void)write;
    const NativeModule *module = ((const Question *)context)->module;
    if (address >> BASE_SHIFT)
        *value = address + ((unw_word_t)1 << LOADS_SHIFT);
    else if (address >= module->start && address + sizeof *value <= module->end &&
             address % INSTRUCTION_WORD == 0)
        *value = *(const volatile LooseWord *)address;
    else
        return -UNW_EINVAL;
    return 0;
}

static int read_register(unw_addr_space_t in, unw_regnum_t number, unw_word_t *value, int write,
                         void *context) {
    (void)in, (void)write;
    enum { SOME_OTHER = FROM_LINK + 1 };
    unw_word_t base = number == UNWIND_STACK_POINTER   ? FROM_STACK_POINTER
                      : number == UNWIND_FRAME_POINTER ? FROM_FRAME_POINTER
                      : number == UNWIND_LINK          ? FROM_LINK
                                                       : SOME_OTHER;
    *value = number == UNWIND_INSTRUCTION ? ((const Question *)context)->address
                                          : base << BASE_SHIFT | MIDDLE;
    return 0;
}

/* The thread that was busy does not exist in the child. */
static void enter_forked_child(void) {
    busy = false;
}

static void make_space(void) {
    static unw_accessors_t accessors = {find_procedure, release_procedure, no_generated_code,
                                        read_word, read_register};
    unwinder = loader_finds_modules() ? libunwind_load() : NULL;
    space = unwinder ? unwinder->create_addr_space(&accessors, 0) : NULL;
    if (space)
        unwinder->set_caching_policy(space, UNW_CACHE_NONE);
    process_after_fork(AFTER_FORK_UNWINDER, enter_forked_child);
}

Status backtraces_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_space);
    return space ? STATUS_OK : STATUS_NO_UNWINDER;
}

bool backtraces_are_open(void) {
    return space;
}

static Operand operand_of(unw_cursor_t *cursor, unw_regnum_t number) {
    unw_word_t value = 0;
    unwinder->get_reg(cursor, number, &value);
    unw_word_t base = value >> BASE_SHIFT & 7;
    unw_word_t loads = value >> LOADS_SHIFT;
    if (base > FROM_LINK || loads > 1)
        return (Operand){0};
    return (Operand){(int32_t)(value & UINT32_MAX), (uint8_t)base, loads};
}

bool unwind_rule_at(uintptr_t address, const NativeModule *module, UnwindRule *rule) {
    static unw_cursor_t cursor; /* a signal's stack may be small */
    if (atomic_exchange(&busy, true))
        return false;
    Question subject = {address, module};
    int stepped =
        unwinder->init_remote(&cursor, space, &subject) == 0 ? unwinder->step(&cursor) : -1;
    *rule = (UnwindRule){.function = subject.function ? subject.function : address,
                         .outermost = subject.function && stepped == 0};
    if (subject.function && stepped > 0) {
        rule->stack_pointer = operand_of(&cursor, UNW_REG_SP);
        rule->frame_pointer = operand_of(&cursor, UNWIND_FRAME_POINTER);
        rule->return_address = operand_of(&cursor, UNW_REG_IP);
    }
    busy = false;
    return true;
}

#else

Status backtraces_open(void) {
    return STATUS_NO_UNWINDER;
}

bool backtraces_are_open(void) {
    return false;
}

bool unwind_rule_at(uintptr_t address, const NativeModule *module, UnwindRule *rule) {
    return (void)address, (void)module, (void)rule, false;
}

#endif
