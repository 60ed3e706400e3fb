/* Runs in the signal handler: no locks, malloc, stdio or Lua API, and only pages for memory. The
 * one exception is tick_hook, which the interpreter calls.
 *
 * A tick reads the stack where it lands, which is what puts time on the right function and line. It
 * arms the one-shot hook for the two things that it cannot see: a stack that is being reallocated,
 * and the end of a blocking call. */
#include "lprof/tick.h"

#include "core/os/clock.h"
#include "core/vm/collector.h"

#include <errno.h>

static void charge_recording(const Sampler *sampler, Recording *recording, int64_t weight,
                             int64_t now) {
    if (weight > now - recording->joined)
        weight = now - recording->joined;
    if (weight <= 0)
        return;
    CallTree *tree = &recording->tree;
    NodeId node =
        sampler->stack_is_whole ? stack_node(&sampler->stack, recording->depth, tree) : NO_ID;
    CellId cell = tree_cell(tree, node, sampler->stack.line, 0);
    if (cell == NO_ID || !laps_charge(&recording->laps, tree, cell, weight, 1)) {
        recording->facts.dropped++;
        return;
    }
    recording->laps.open.gc_time += sampler->stack.in_collector ? weight : 0;
    if (recording->keeps_timeline)
        ring_add(&recording->timeline,
                 &(Moment){clock_monotonic() - recording->started, weight, cell}, sizeof(Moment),
                 TIMELINE_CAPACITY);
}

/* Gives the latest stack a sample of `weight`, which ended at `now` on the sampler's clock. */
static void charge(const Sampler *sampler, int64_t weight, int64_t now) {
    for (Recording *each = sampler->recordings; each; each = each->next_of_source)
        charge_recording(sampler, each, weight, now);
}

/* Returns false, with the time still owed, if a stack is moving. */
static bool sample(Sampler *sampler, StackRequest request, int64_t now) {
    request.chain = &sampler->chain;
    request.depth = sampler->depth;
    vm_find_chain(sampler->runtime->main, request.interrupt, &sampler->chain);
    CaptureResult result = stack_capture(&sampler->runtime->code, &request, &sampler->stack);
    sampler->stack_is_whole = result == CAPTURE_DONE;
    sampler->owed_to_hook = false;
    if (result == CAPTURE_STACK_MOVING)
        return false;
    charge(sampler, sampler->owed, now);
    sampler->owed = 0;
    return true;
}

static void take_tick(Sampler *sampler, Samplers *samplers, const Tick *tick) {
    Interrupt interrupt = machine_interrupt(tick->signal_context, sampler->bounds);
    const Chain *chain = &sampler->chain;
    StackRequest request = {.interrupt = &interrupt,
                            .collecting = vm_collecting(sampler->runtime->main)};
    bool taken = sample(sampler, request, tick->now);
    lua_State *running = chain->count ? chain->threads[chain->count - 1] : NULL;
    if (!running)
        return;
    /* A C function could see the hook, or hand it to a new coroutine; then the next tick pays. */
    if (!taken && vm_runs_bytecode(running) && !vm_has_hook(running))
        sampler->owed_to_hook = vm_hook_arm(&samplers->hook, running);
    else if (tick->resting)
        vm_hook_arm(&samplers->hook, running);
}

void tick_handle(void *context, const Tick *tick) {
    Sampler *sampler = context;
    if (!runtime_try_enter(sampler->runtime))
        return; /* the time is the profiler's own */
    Samplers *samplers = sampler->runtime->modules[MODULE_SAMPLER];
    int64_t entered = clock_monotonic();
    charge(sampler, tick->waited, tick->now);
    sampler->owed += tick->weight;
    /* However costly samples get, the program keeps half of the time. */
    if (entered >= samplers->quiet_until || tick->resting) {
        take_tick(sampler, samplers, tick);
        int64_t left = clock_monotonic();
        samplers->quiet_until = left + (left - entered);
    }
    runtime_leave(sampler->runtime);
}

static void settle(Sampler *sampler, const lua_Debug *event) {
    int64_t waited = ticker_wait_ended(sampler->ticker);
    charge(sampler, waited, ticker_now(sampler->ticker));
    if (sampler->owed_to_hook) {
        Interrupt here = machine_interrupt(NULL, sampler->bounds);
        StackRequest request = {.interrupt = &here, .skip_top = event->event == LUA_HOOKCALL};
        sample(sampler, request, ticker_now(sampler->ticker));
    }
}

void tick_hook(lua_State *L, lua_Debug *event) {
    int saved_errno = errno;
    Runtime *runtime = runtime_find(L);
    Samplers *samplers = runtime->modules[MODULE_SAMPLER];
    if (!samplers) { /* the state is closing */
        lua_sethook(L, NULL, 0, 0);
        return;
    }
    runtime_enter(runtime);
    lua_Hook programs_hook = vm_hook_disarm(&samplers->hook, L, event);
    for (Sampler *sampler = samplers->first; sampler; sampler = sampler->next) {
        if (pthread_equal(sampler->thread, pthread_self()))
            settle(sampler, event);
    }
    runtime_leave(runtime);
    errno = saved_errno;
    if (programs_hook)
        programs_hook(L, event);
}
