/* A reader is the walkers of one Lua version, compiled to read a target's mirror. Each of its
 * functions is safe whatever the target's memory holds. */
#pragma once

#include "core/os/target_mirror.h"
#include "core/profile/profile.h"
#include "lheap/model/graph.h"

typedef struct Reader Reader;

/* A Lua state in a target. It is the first field of a larger struct that is private to its
 * reader. */
typedef struct {
    const Reader *reader;
    Mirror *mirror;
    uintptr_t global;
    uintptr_t main;
    size_t number; /* from 1, in the order in which they were found */
    CallTree tree; /* of its samples */
    size_t functions_met;
    size_t functions_when_named;

    /* For code that leaves no jump buffer on an OS thread's stack: the thread that it seems to run
     * on, and how many words of that one's stack point to the main thread. */
    pid_t likely_thread;
    size_t pointers_on_that_stack;
} ForeignState;

typedef struct {
    uintptr_t jump_buffer; /* where on a C stack it has one, if it is running or resuming */
    bool has_frames;
    bool in_bytecode;
} ThreadFacts;

typedef struct {
    CellId cell;           /* NO_ID if the stack could not be read */
    bool in_host_code;     /* which may have resumed a thread that was not among those given */
    uintptr_t jump_buffer; /* of the innermost thread */
} StackSample;

typedef enum {
    COROUTINE_ACTIVE, /* running, or waiting for one that it has resumed */
    COROUTINE_SUSPENDED,
    COROUTINE_NOT_STARTED,
    COROUTINE_FAILED,
    COROUTINE_IDLE, /* finished, or a main thread that nothing is calling */
} CoroutineStatus;

typedef struct {
    FunctionId function; /* NO_ID for frames that are left out */
    uint32_t line;
    uint32_t repeats; /* how many such frames there are in a row */
} StackFrame;

typedef struct {
    size_t frame; /* an index into the frames */
    StringId name;
    StringId value;
} Variable;

typedef struct {
    const ForeignState *state;
    uintptr_t address;
    CoroutineStatus status;
    uintptr_t jump_buffer;
    size_t first_frame; /* the innermost */
    size_t frame_count;
    bool has_doubtful_line;
} Coroutine;

/* The one that an active coroutine is on, or NULL. */
static inline const TargetThread *coroutine_os_thread(const Target *target,
                                                      const Coroutine *coroutine) {
    if (coroutine->status != COROUTINE_ACTIVE)
        return NULL;
    return target->threads.count == 1 ? target->threads.items
                                      : target_thread_at(target, coroutine->jump_buffer);
}

/* The stacks of any number of states. `functions` is a profile with no samples. */
typedef struct {
    Profile *functions;
    VEC(Coroutine) coroutines;
    VEC(StackFrame) frames;
    VEC(Variable) variables; /* in the order of their frames */
    Pool texts;
} Stacks;

typedef VEC(uintptr_t) AddressList;

typedef struct {
    size_t kept_text;
    uint64_t memory_in_use; /* by the whole target, which limits the walk */
    bool forgiving;         /* goes on even if the heap is not consistent */
    AddressList *threads;   /* if not NULL, gets the address of each thread, in the graph's order */
} HeapRequest;

enum { LIKELY_MAIN_MARGIN = 64 };

struct Reader {
    int version; /* such as 504 */
    bool saves_every_line;
    bool (*sees_collector)(ForeignState *state);

    /* Visits the likely main threads in a copy of `size` and LIKELY_MAIN_MARGIN more bytes. */
    void (*each_likely_main)(const char *copy, uintptr_t address, size_t size,
                             void (*visit)(void *context, uintptr_t main), void *context);

    /* The global state of what looks like a thread, else 0. */
    uintptr_t (*global_of)(Mirror *mirror, uintptr_t thread);

    /* NULL unless that is an open state of this version. */
    ForeignState *(*open)(Mirror *mirror, uintptr_t global);
    void (*close)(ForeignState *state);

    /* Lua's own count, or 0 if the state has been closed. */
    uint64_t (*heap_bytes)(ForeignState *state);

    ThreadFacts (*examine)(ForeignState *state, uintptr_t thread);

    /* Finds the stack of threads that run on one OS thread, given outermost first, and of those
     * that they resume. With no threads it gives the cell for time outside Lua. */
    StackSample (*sample)(ForeignState *state, const uintptr_t *threads, size_t count,
                          size_t depth);

    CellId (*unknown_cell)(ForeignState *state);

    /* Searches the state for the names of the functions that have been sampled. */
    void (*find_names)(ForeignState *state);

    /* Adds a tree that has the nodes of the state's own. Names stay as they are from then on. */
    void (*add_to_profile)(ForeignState *state, const CallTree *tree, Profile *profile);

    /* These two need a mirror of one moment. The first fills a graph that is fresh from graph_init,
     * and gives STATUS_HEAP_UNREADABLE if the heap is not consistent. */
    Status (*capture)(ForeignState *state, HeapRequest request, Graph *graph);
    Status (*add_stacks)(ForeignState *state, const AddressList *threads, bool with_locals,
                         Stacks *stacks);
};

extern const Reader READER_53;
extern const Reader READER_54;
extern const Reader READER_55;
