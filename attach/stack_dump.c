#include "attach/stack_dump.h"

#include "attach/still_copy.h"
#include "core/os/target_threads.h"

#include <errno.h>

/* Lists the coroutines that are reachable or running. One that only waits for the collector would
 * mislead the reader. */
static Status list_living(ForeignState *state, Snapshot *snapshot, const AddressList *threads,
                          AddressList *living) {
    Status status = snapshot_prepare(snapshot, NEED_SHORTEST_PATHS);
    size_t next = 0;
    for (ObjectIndex object = 0; !status && object < snapshot->graph.objects.count; object++) {
        if (object_type(&snapshot->graph, object) != TYPE_THREAD)
            continue;
        uintptr_t thread = threads->items[next++];
        bool counts = is_live(&snapshot->shortest_paths, object) ||
                      state->reader->examine(state, thread).jump_buffer;
        status = !counts || VEC_PUSH(living, thread) ? STATUS_OK : ENOMEM;
    }
    return status;
}

static Status add_state(void *context, ForeignState *state, Snapshot *snapshot,
                        const AddressList *threads) {
    StackDump *dump = context;
    AddressList living = {0};
    Status status = snapshot ? list_living(state, snapshot, threads, &living)
                    : VEC_PUSH(&living, state->main) ? STATUS_OK
                                                     : ENOMEM;
    if (!status)
        status = state->reader->add_stacks(state, &living, dump->with_locals, &dump->stacks);
    VEC_FREE(&living);
    dump->state_count++;
    dump->heap_bytes += state->reader->heap_bytes(state);
    dump->is_partial |= !snapshot || status == STATUS_HEAP_UNREADABLE ||
                        snapshot->graph.bytes != snapshot->graph.gc_bytes;
    return status == STATUS_HEAP_UNREADABLE ? STATUS_OK : status;
}

Status stack_dump_take(StackDump *dump) {
    const Target *target = &dump->subject->target;
    dump->stacks.functions = profile_new((ProfileFacts){0});
    if (!dump->stacks.functions)
        return ENOMEM;
    for (size_t i = 0; target->process && i < target->threads.count; i++) {
        if (!map_put(&dump->thread_states, (uint64_t)target->threads.items[i].id,
                     target_thread_activity(target, target->threads.items[i].id).state))
            return ENOMEM;
    }
    return still_copy_capture(dump->subject,
                              &(StillRequest){0, dump->only_state, true, add_state, dump});
}

void stack_dump_free(StackDump *dump) {
    profile_release(dump->stacks.functions);
    VEC_FREE(&dump->stacks.coroutines);
    VEC_FREE(&dump->stacks.frames);
    VEC_FREE(&dump->stacks.variables);
    pool_free(&dump->stacks.texts);
    map_free(&dump->thread_states);
}
