/* Runs in the signal handler: no locks, malloc, stdio or Lua API, and only pages for memory. The
 * one exception is tick_settle.
 *
 * A tick reads the stack where it lands, which is what puts time on the right function and line. It
 * arms the one-shot hook for the two things that it cannot see: a stack that is being reallocated,
 * and the end of a blocking call. */
#include "lprof/tick.h"

#include "core/os/clock.h"
#include "core/runtime/safe_point.h"
#include "core/vm/collector.h"
#include "lprof/weave.h"

static void charge_recording(const Sampler *sampler, Recording *recording, int64_t weight,
                             int64_t now) {
    if (weight > now - recording->joined)
        weight = now - recording->joined;
    if (weight <= 0)
        return;
    CallTree *tree = &recording->tree;
    NodeId node = sampler->stack_state == STACK_WHOLE
                      ? stack_node(&sampler->stack, recording->depth, tree)
                      : NO_ID;
    CellId cell = tree_cell(tree, node, sampler->stack.line, 0);
    if (cell == NO_ID || !laps_charge(&recording->laps, tree, cell, weight, 1)) {
        recording->facts.dropped++;
        return;
    }
    recording->laps.open.gc_time += sampler->stack.in_collector ? weight : 0;
    if (recording->keeps_timeline)
        ring_add(&recording->timeline,
                 &(Moment){now > recording->started ? now - recording->started : 0, weight, cell},
                 sizeof(Moment), TIMELINE_CAPACITY);
}

/* Gives the latest stack a sample of `weight`, which ended at the monotonic time `now`. */
static void charge(const Sampler *sampler, int64_t weight, int64_t now) {
    if (weight <= 0 || sampler->stack_state == STACK_FOREIGN)
        return;
    for (Recording *each = sampler->runtime->recordings; each; each = each->next) {
        if (sampler_feeds(sampler, each))
            charge_recording(sampler, each, weight, now);
    }
}

static CaptureResult capture_stack(Sampler *sampler, StackRequest request,
                                   const void *signal_context) {
    Code *code = &sampler->runtime->code;
    request.chain = &sampler->chain;
    request.depth = sampler->depth;
    request.with_hidden = sampler->native && signal_context;
    if (!request.with_hidden)
        return stack_capture(code, &request, &sampler->stack);
    CaptureResult result = stack_capture(code, &request, &sampler->lua_stack);
    if (result != CAPTURE_DONE)
        return result;
    backtrace_take(&sampler->backtrace, signal_context, request.interrupt);
    return weave(code, &sampler->backtrace, &sampler->lua_stack, sampler->depth, &sampler->stack)
               ? CAPTURE_DONE
               : CAPTURE_NO_MEMORY;
}

/* Returns false, with the time still owed, if a stack is moving. */
static bool sample(Sampler *sampler, StackRequest request, const void *signal_context,
                   int64_t now) {
    vm_find_chain(sampler->runtime->main, request.interrupt, &sampler->chain);
    sampler->owed_to_hook = false;
    if (!sampler->chain.count && !request.collecting && vm_any_thread_runs(request.interrupt)) {
        sampler->stack_state = STACK_FOREIGN;
    } else {
        request.collecting |= vm_between_collector_steps(request.interrupt);
        CaptureResult result = capture_stack(sampler, request, signal_context);
        sampler->stack_state = result == CAPTURE_DONE ? STACK_WHOLE : STACK_LOST;
        if (result == CAPTURE_STACK_MOVING)
            return false;
    }
    charge(sampler, sampler->owed, now);
    sampler->owed = 0;
    return true;
}

static void take_tick(Sampler *sampler, const Tick *tick, int64_t now) {
    Interrupt interrupt = machine_interrupt(tick->signal_context, sampler->bounds);
    const Chain *chain = &sampler->chain;
    StackRequest request = {.interrupt = &interrupt,
                            .collecting = vm_collecting(sampler->runtime->main)};
    bool taken = sample(sampler, request, tick->signal_context, now);
    lua_State *running = chain->count ? chain->threads[chain->count - 1] : NULL;
    if (!running)
        return;
    /* A C function could see the hook, or hand it to a new coroutine; then the next tick pays. */
    if (!taken && vm_runs_bytecode(running) && !vm_has_hook(running))
        sampler->owed_to_hook = safe_point_request(sampler->runtime, running);
    else if (tick->resting)
        safe_point_request(sampler->runtime, running);
}

static void handle_here(Sampler *sampler, Samplers *samplers, const Tick *tick) {
    int64_t entered = clock_monotonic();
    charge(sampler, tick->waited, entered);
    sampler->owed += tick->weight;
    /* However costly samples get, the program keeps half of the time. */
    if (entered >= samplers->quiet_until || tick->resting) {
        take_tick(sampler, tick, entered);
        int64_t left = clock_monotonic();
        samplers->quiet_until = left + (left - entered);
    }
}

void tick_handle(void *context, const Tick *tick) {
    Sampler *sampler = context;
    if (!runtime_try_enter(sampler->runtime))
        return; /* the time is the profiler's own */
    Samplers *samplers = sampler->runtime->modules[MODULE_SAMPLER];
    if (samplers->thread == sampler->thread)
        handle_here(sampler, samplers, tick);
    else
        sampler->stack_state = STACK_FOREIGN;
    runtime_leave(sampler->runtime);
}

static void settle(Sampler *sampler, const lua_Debug *event) {
    charge(sampler, ticker_wait_ended(sampler->ticker), clock_monotonic());
    if (sampler->owed_to_hook) {
        Interrupt here = machine_interrupt(NULL, sampler->bounds);
        sample(sampler,
               (StackRequest){.interrupt = &here, .skip_top = event->event == LUA_HOOKCALL}, NULL,
               clock_monotonic());
    }
}

void tick_settle(Runtime *runtime, lua_State *running, const lua_Debug *event) {
    (void)running;
    const Samplers *samplers = runtime->modules[MODULE_SAMPLER];
    pid_t thread = gettid();
    runtime_enter(runtime);
    for (Sampler *sampler = samplers->first; sampler; sampler = sampler->next) {
        if (sampler->thread == thread)
            settle(sampler, event);
    }
    runtime_leave(runtime);
}
