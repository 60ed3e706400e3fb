/* Runs in the signal handler: no waiting, malloc or stdio.
 *
 * libunwind's own search for a module takes the loader's lock, and deadlocks there. So it gets an
 * address space of ours, which finds modules without a lock. It then unwinds one frame of a fake
 * stack, in which each register and word encodes where it came from. Decoding the caller's
 * registers gives the rule. */
#include "core/os/unwind_rule.h"

#include "core/os/linux/unwinder.h"
#include "core/os/process_locks.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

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

#if __GLIBC_PREREQ(2, 35)
#pragma weak _dl_find_object
#define CAN_FIND_MODULES (_dl_find_object != NULL)

bool native_module_at(uintptr_t address, NativeModule *module) {
    struct dl_find_object found;
    if (!CAN_FIND_MODULES || _dl_find_object((void *)address, &found) != 0)
        return false;
    *module = (NativeModule){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end,
                             found.dlfo_eh_frame, found.dlfo_link_map->l_name};
    return true;
}
#else
#define CAN_FIND_MODULES false

bool native_module_at(uintptr_t address, NativeModule *module) {
    return (void)address, (void)module, false;
}
#endif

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

__attribute__((no_sanitize("address", "thread"))) static int
read_word(unw_addr_space_t in, unw_word_t address, unw_word_t *value, int write, void *context) {
    (void)in, (void)write;
    const NativeModule *module = ((const Question *)context)->module;
    if (address >> BASE_SHIFT)
        *value = address + ((unw_word_t)1 << LOADS_SHIFT);
    else if (address >= module->start && address < module->end && address % sizeof *value == 0)
        *value = *(const unw_word_t *)address;
    else
        return -UNW_EINVAL;
    return 0;
}

static int read_register(unw_addr_space_t in, unw_regnum_t number, unw_word_t *value, int write,
                         void *context) {
    (void)in, (void)write;
    enum { SOME_OTHER = FROM_FRAME_POINTER + 1 };
    unw_word_t base = number == UNW_X86_64_RSP   ? FROM_STACK_POINTER
                      : number == UNW_X86_64_RBP ? FROM_FRAME_POINTER
                                                 : SOME_OTHER;
    *value = number == UNW_X86_64_RIP ? ((const Question *)context)->address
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
    unwinder = CAN_FIND_MODULES ? libunwind_load() : NULL;
    space = unwinder ? unwinder->create_addr_space(&accessors, 0) : NULL;
    if (space)
        unwinder->set_caching_policy(space, UNW_CACHE_NONE);
    process_after_fork(AFTER_FORK_UNWINDER, enter_forked_child);
}

Status unwind_rules_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_space);
    return space ? STATUS_OK : STATUS_NO_UNWINDER;
}

bool unwind_rules_are_open(void) {
    return space;
}

static Operand operand_of(unw_cursor_t *cursor, unw_regnum_t number) {
    unw_word_t value = 0;
    unwinder->get_reg(cursor, number, &value);
    unw_word_t base = value >> BASE_SHIFT & 7;
    unw_word_t loads = value >> LOADS_SHIFT;
    if (base > FROM_FRAME_POINTER || loads > 1)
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
        rule->frame_pointer = operand_of(&cursor, UNW_X86_64_RBP);
        rule->return_address = operand_of(&cursor, UNW_REG_IP);
    }
    busy = false;
    return true;
}
