#include "attach/reader/state.h"

#include "core/os/target_files.h"
#include "core/vm/collector.h"
#include "core/vm/heap.h"
#include "core/vm/outside/marks.h"
#include "core/vm/outside/recognize.h"

static const WalkLimits GLANCE = {256, 16, ORDINARY_SPAN};

bool state_walk(ReadState *state, WalkLimits limits, void (*walk)(void *context), void *context) {
    vm_use_layout(state->layout);
    vm_builtins = state->builtins;
    vm_marks = &state->marks;
    bool whole = foreign_walk(state->common.mirror, limits, walk, context);
    state->builtins = vm_builtins;
    return whole;
}

static void replace_with_global(void *address) {
    *(uintptr_t *)address = (uintptr_t)vm_global_if_thread((const void *)*(uintptr_t *)address);
}

static uintptr_t global_of_thread(Mirror *mirror, uintptr_t address) {
    return foreign_walk(mirror, GLANCE, replace_with_global, &address) ? address : 0;
}

typedef struct {
    const void *global;
    uint64_t bytes;
} Count;

static void count_bytes(void *context) {
    Count *count = context;
    count->bytes = vm_is_open_state(count->global) ? vm_heap_bytes(vm_main_of(count->global)) : 0;
}

static uint64_t heap_bytes(ForeignState *state) {
    Count count = {(const void *)state->global};
    state_walk((ReadState *)state, GLANCE, count_bytes, &count);
    return count.bytes;
}

/* The first layout from `*nth` on that the state has. Leaves it in use. */
static bool find_layout(Mirror *mirror, uintptr_t global, int release, size_t *nth) {
    for (Count count = {(const void *)global}; vm_use_layout(*nth); ++*nth) {
        if (vm_layout_may_be_of(release) && foreign_walk(mirror, GLANCE, count_bytes, &count) &&
            count.bytes)
            return true;
    }
    return false;
}

/* Some releases differ only in flags or sizes. Then the program's file says which it is. */
static bool choose_layout(Mirror *mirror, uintptr_t global, size_t *nth) {
    if (!find_layout(mirror, global, -1, nth))
        return false;
    size_t other = *nth + 1;
    if (find_layout(mirror, global, -1, &other)) {
        other = *nth;
        if (find_layout(mirror, global, target_find_lua(mirror->target, READER_VERSION).release,
                        &other))
            *nth = other;
    }
    return vm_use_layout(*nth);
}

static void close_state(ForeignState *common) {
    ReadState *state = (ReadState *)common;
    tree_free(&common->tree);
    code_free(&state->code);
    map_free(&state->marks);
    map_free(&state->builtins.entries);
    pool_free(&state->builtins.names);
    free(state);
}

static ForeignState *open_state(Mirror *mirror, uintptr_t global) {
    size_t layout = 0;
    if (!choose_layout(mirror, global, &layout))
        return NULL;
    ReadState *state = calloc(1, sizeof *state);
    mirror->lacked_room |= !state;
    if (!state)
        return NULL;
    state->common =
        (ForeignState){&READER, mirror, global, (uintptr_t)vm_main_of((const void *)global)};
    state->layout = layout;
    if (code_init(&state->code, &state->mark_log) || tree_init(&state->common.tree, MEMORY_HEAP)) {
        mirror->lacked_room = true;
        close_state(&state->common);
        return NULL;
    }
    return &state->common;
}

typedef struct {
    const lua_State *thread;
    ThreadFacts facts;
} Examination;

static void examine_thread(void *context) {
    Examination *examination = context;
    const lua_State *thread = examination->thread;
    examination->facts = (ThreadFacts){vm_jump_buffer(thread), vm_has_frames(thread)};
    /* Reading the top frame would delay the sample of a thread that has a jump buffer. */
    examination->facts.in_bytecode =
        vm_has_frames(thread) &&
        !target_thread_at(foreign_mirror->target, vm_jump_buffer(thread)) &&
        vm_runs_bytecode(thread);
}

static ThreadFacts examine(ForeignState *state, uintptr_t thread) {
    Examination examination = {(const lua_State *)thread};
    state_walk((ReadState *)state, GLANCE, examine_thread, &examination);
    return examination.facts;
}

static CellId unknown_cell(ForeignState *state) {
    return tree_cell(&state->tree, tree_child(&state->tree, ROOT, CODE_UNKNOWN), 0, 0);
}

static bool sees_collector(ForeignState *state) {
    return vm_use_layout(((ReadState *)state)->layout) && !vm_hides_collector_steps();
}

_Static_assert((int)VM_THREAD_HEAD <= (int)LIKELY_MAIN_MARGIN, "a thread's head is in the copy");

/* The build gives this the version's own name, and makes all of a reader's other names local. */
const Reader READER = {
    .version = READER_VERSION,
    .saves_every_line = COUNTER_IS_ALWAYS_SAVED,
    .sees_collector = sees_collector,
    .each_likely_main = vm_each_likely_main,
    .global_of = global_of_thread,
    .open = open_state,
    .close = close_state,
    .heap_bytes = heap_bytes,
    .examine = examine,
    .sample = reader_sample,
    .unknown_cell = unknown_cell,
    .find_names = reader_find_names,
    .add_to_profile = reader_add_to_profile,
    .capture = reader_capture,
    .add_stacks = reader_add_stacks,
};
