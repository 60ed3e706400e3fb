/* Reads the stack of each coroutine from a copy of a state. */
#include "attach/reader/state.h"
#include "attach/reader/values.h"
#include "core/runtime/code/code_entry.h"
#include "core/vm/outside/recognize.h"
#include "core/vm/program_counter.h"

#include <errno.h>

/* A stack keeps so many different frames from each end. */
enum { INNER_FRAMES = 60, OUTER_FRAMES = 20, MOST_REGISTERS = 255 };

typedef struct {
    ReadState *state;
    Stacks *stacks;
    Coroutine *coroutine;
    bool with_locals;
    bool out_of_memory;
    size_t first_coroutine;
} Listing;

static CoroutineStatus status_of(const lua_State *thread) {
    int status = vm_thread_status(thread);
    if (status != LUA_OK)
        return status == LUA_YIELD ? COROUTINE_SUSPENDED : COROUTINE_FAILED;
    if (vm_has_frames(thread))
        return COROUTINE_ACTIVE;
    return thread != vm_main_thread(thread) && vm_function_to_start(thread).tag
               ? COROUTINE_NOT_STARTED
               : COROUTINE_IDLE;
}

static void add_locals(Listing *listing, const Frame *frame) {
    Stacks *stacks = listing->stacks;
    for (int reg = 0; frame->proto && reg < MOST_REGISTERS; reg++) {
        Span name = vm_local_name(frame->proto, reg, frame->pc);
        if (!name.size)
            return;
        if (name.bytes[0] == '(')
            continue;
        ShortString value = {0};
        value_describe(vm_frame_register(frame, reg), &value);
        Variable variable = {stacks->frames.count - 1, pool_intern(&stacks->texts, name),
                             pool_intern(&stacks->texts, short_string_span(&value))};
        listing->out_of_memory |= variable.name == NO_ID || variable.value == NO_ID ||
                                  !VEC_PUSH(&stacks->variables, variable);
    }
}

/* The oldest of the outer frames joins those that are left out. */
static void drop_middle_frame(Listing *listing) {
    StackFrame *gap =
        &listing->stacks->frames.items[listing->coroutine->first_frame + INNER_FRAMES];
    *gap = (StackFrame){NO_ID, .repeats = gap->repeats + gap[1].repeats};
    memmove(gap + 1, gap + 2, (OUTER_FRAMES - 1) * sizeof *gap);
    listing->stacks->frames.count--;
    listing->coroutine->frame_count--;
}

static void add_frame(Listing *listing, const Frame *frame, const FrameWalk *callers) {
    Stacks *stacks = listing->stacks;
    Coroutine *coroutine = listing->coroutine;
    Chain chain;
    chain.threads[0] = (lua_State *)callers->thread;
    chain.count = 1;
    StackFrame added = {code_enter(&listing->state->code, frame, callers, &chain), .repeats = 1};
    added.line = frame->proto ? (uint32_t)vm_proto_line(frame->proto, frame->pc) : 0;
    StackFrame *frames = stacks->frames.items;
    size_t last = stacks->frames.count - 1;
    if (coroutine->frame_count && frames[last].function == added.function &&
        frames[last].line == added.line) {
        frames[last].repeats++;
        return;
    }
    if (coroutine->frame_count > INNER_FRAMES + OUTER_FRAMES)
        drop_middle_frame(listing);
    if (added.function == NO_ID || !VEC_PUSH(&stacks->frames, added))
        listing->out_of_memory = true;
    else if (++coroutine->frame_count <= INNER_FRAMES && listing->with_locals && frame->call)
        add_locals(listing, frame);
}

static void add_function_to_start(Listing *listing, FrameWalk *walk) {
    Frame frame = {vm_function_to_start(walk->thread)};
    frame.proto =
        vm_is_lua_closure(frame.function) ? vm_closure_proto(frame.function.pointer) : NULL;
    frame.c_function = frame.proto ? NULL : vm_function_code(frame.function);
    add_frame(listing, &frame, walk);
}

/* Takes the top frame's program counter from the registers, since an endless loop may never save
 * it. */
static void correct_line(Coroutine *coroutine, Frame *top) {
    const TargetThread *thread = coroutine_os_thread(foreign_mirror->target, coroutine);
    int pc = thread && top->proto ? vm_pc_in_registers(top, thread->registers) : -1;
    coroutine->has_doubtful_line = top->proto && pc < 0 && !COUNTER_IS_ALWAYS_SAVED;
    top->pc = pc < 0 ? top->pc : pc;
}

static void read_coroutine(Listing *listing) {
    const lua_State *thread = (const lua_State *)listing->coroutine->address;
    listing->coroutine->status = status_of(thread);
    listing->coroutine->jump_buffer = vm_jump_buffer(thread);
    FrameWalk walk = vm_walk_thread(thread);
    if (listing->coroutine->status == COROUTINE_NOT_STARTED)
        add_function_to_start(listing, &walk);
    for (Frame frame; !listing->out_of_memory && vm_next_frame(&walk, &frame);) {
        if (listing->coroutine->status == COROUTINE_ACTIVE && !listing->coroutine->frame_count)
            correct_line(listing->coroutine, &frame);
        if (frame.c_function)
            vm_meet_c_function(&listing->state->makers, frame.slot, walk.call);
        add_frame(listing, &frame, &walk);
    }
}

static void read_coroutines(void *context) {
    Listing *listing = context;
    Stacks *stacks = listing->stacks;
    for (size_t i = listing->first_coroutine; i < stacks->coroutines.count; i++) {
        listing->coroutine = &stacks->coroutines.items[i];
        listing->coroutine->first_frame = stacks->frames.count;
        read_coroutine(listing);
    }
}

/* The host's own entry point has no function in a profile, and so no frames here. */
static Status translate_frames(ReadState *state, Stacks *stacks, size_t first) {
    Ids ids = {0};
    for (size_t i = first; i < stacks->frames.count; i++) {
        if (!VEC_PUSH(&ids, stacks->frames.items[i].function)) {
            VEC_FREE(&ids);
            return ENOMEM;
        }
    }
    state_translate(state, ids.items, ids.count, stacks->functions);
    for (size_t i = 0; i < ids.count; i++) {
        StackFrame *frame = &stacks->frames.items[first + i];
        frame->repeats = frame->function != NO_ID && ids.items[i] == NO_ID ? 0 : frame->repeats;
        frame->function = ids.items[i];
    }
    VEC_FREE(&ids);
    return stacks->functions->status;
}

Status reader_add_stacks(ForeignState *common, const AddressList *threads, bool with_locals,
                         Stacks *stacks) {
    enum { FEWEST_READS = 1 << 22, READS_FOR_A_THREAD = 1 << 16, FAULTS = 1 << 12 };
    ReadState *state = (ReadState *)common;
    Listing listing = {state, stacks, .with_locals = with_locals,
                       .first_coroutine = stacks->coroutines.count};
    size_t first_frame = stacks->frames.count;
    for (size_t i = 0; i < threads->count; i++) {
        if (!VEC_PUSH(&stacks->coroutines,
                      ((Coroutine){common, threads->items[i], COROUTINE_IDLE})))
            return ENOMEM;
    }
    reader_find_names(common);
    uint64_t for_frames = common->mirror->bytes_used;
    bool whole =
        state_walk(state,
                   (WalkLimits){FEWEST_READS + READS_FOR_A_THREAD * threads->count + 4 * for_frames,
                                FAULTS, ORDINARY_SPAN},
                   read_coroutines, &listing);
    reader_find_names(common);
    Status status = listing.out_of_memory ? ENOMEM : translate_frames(state, stacks, first_frame);
    return status || whole ? status : STATUS_HEAP_UNREADABLE;
}
