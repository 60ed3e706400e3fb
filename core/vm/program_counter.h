/* Finds the instruction that the interpreter is really at. From 5.4 on it saves its counter only
 * now and then, and keeps it in a register or on the C stack. Safe in a signal handler. */
#pragma once

#include "core/vm/frames.h"

/* How a register or a word of the C stack has behaved, when ticks found a counter there. */
typedef struct {
    uintptr_t place;
    uintptr_t counter;
    uint16_t changes; /* a bit for each of the latest ticks: whether it had changed */
} CounterPlace;

enum { COUNTER_PLACES = 256 };

/* Belongs to one OS thread. A zeroed one is empty. */
typedef struct {
    CounterPlace places[COUNTER_PLACES];
} CounterHistory;

/* Whether the saved counter may be stale, and the system does not show the registers. */
bool vm_line_is_hidden(const Interrupt *interrupt);

/* For the Lua frame that a signal has interrupted. */
int vm_live_pc(const Frame *frame, const Interrupt *interrupt, CounterHistory *history);

/* The same from the callee-saved registers alone, and with no history. -1 if none has the counter.
 */
int vm_pc_in_registers(const Frame *frame, const uintptr_t *registers);

/* The top frame, when it runs bytecode and has called the allocator. */
typedef struct {
    const Proto *proto;
    int top;               /* the register below the thread's top */
    int saved;             /* the instruction after the last that saved the counter */
    bool may_pack_varargs; /* into a table, which 5.5 does with no constructor */
} Running;

/* What a table constructor is asking the allocator for. */
typedef struct {
    enum { PART_OF_TABLE, PART_OF_HASH, PART_OF_ARRAY, PART_KINDS } kind;
    size_t size;      /* 0 for the table itself */
    bool is_unlikely; /* another instruction fits too, so only the hints are worth a look */
} TablePart;

/* Some words of the C stack. */
typedef struct {
    size_t first;
    uint64_t bits; /* one for each word, from `first` */
} StackWords;

/* Where the counter has been turning up, for each kind of part. Zeroed at first. */
typedef struct {
    StackWords plausible[PART_KINDS];
    uintptr_t latest;
} CounterHints;

/* The constructor's instruction, or -1. `c_stack` is the allocator's, with its saved registers. */
int find_constructor(const Running *running, TablePart part, const uintptr_t *c_stack,
                     CounterHints *hints);
