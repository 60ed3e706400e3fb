/* `lprof stacks`: the stack of every coroutine of a subject. */
#pragma once

#include "attach/subject.h"
#include "core/base/sink.h"

typedef struct {
    Subject *subject;
    bool with_locals;
    size_t only_state; /* a state's number, or 0 for all */
    size_t limit;      /* how many groups of like coroutines are shown */

    Stacks stacks;
    size_t state_count;
    uint64_t heap_bytes;
    bool is_partial;
    Map thread_states; /* a ThreadState for each OS thread of a process, just before the pause */
} StackDump;

/* Takes one with the first four fields set, and the rest zeroed. It must be freed in any case. */
Status stack_dump_take(StackDump *dump);
void stack_dump_free(StackDump *dump);

/* A Producer whose document is a StackDump. */
void stack_dump_write(const void *dump, Sink *sink);
