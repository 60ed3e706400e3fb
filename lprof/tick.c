/* Runs in the signal handler: no locks, malloc, stdio or Lua API, and only pages for memory.
 *
 * A tick reads the stack where it lands, which is what puts time on the right function and line. It
 * arms the one-shot hook for what it cannot see: a stack that is being reallocated, the end of a
 * blocking call, and on a system that hides the registers, the line. */
#include "lprof/tick.h"

#include "core/os/machine.h"
#include "core/runtime/state/safe_point.h"
#include "core/vm/builtins.h"
#include "core/vm/collector.h"
#include "core/vm/landmarks.h"
#include "lprof/merge_stacks.h"

static _Atomic int64_t sampled_cpu;

int64_t tick_sampled_cpu(void) {
    return sampled_cpu;
}

/* The first recording from `recording` on that takes this sampler's ticks. */
static Recording *next_fed(const Sampler *sampler, Recording *recording) {
    while (recording && !(feed_of(recording) && recording->process == sampler->process &&
                          same_clock(feed_of(recording)->settings, sampler->settings)))
        recording = recording->next;
    return recording;
}

#define EACH_FED(sampler, runtime, each)                                                           \
    for (Recording * (each) = next_fed(sampler, (runtime)->recordings); (each);                    \
         (each) = next_fed(sampler, (each)->next))

static bool is_pooled(const Sampler *sampler, const Runtime *runtime) {
    bool pooled = true;
    EACH_FED (sampler, runtime, each)
        pooled &= each->options.pooled;
    return pooled;
}

/* How much of the time that ends at `end` is the recording's. */
static int64_t take_share(const Sampler *sampler, const Recording *recording, int64_t time,
                          int64_t end) {
    Feed *feed = feed_of(recording);
    if (feed->first_sampler == sampler)
        time = larger(smaller(time, end - feed->joined), 0);
    feed->evidence.time += time;
    return time;
}

void tick_note_state(Sampler *sampler, uintptr_t main) {
    size_t at = 0;
    while (at + 1 < COUNT_OF(sampler->recent) && sampler->recent[at] != main)
        at++;
    memmove(sampler->recent + 1, sampler->recent, at * sizeof main);
    sampler->recent[0] = main;
}

/* Enters the guard of the latest state that is still on this thread, and recorded. */
static Runtime *enter_latest(Sampler *sampler, bool *busy) {
    for (size_t i = 0; i < COUNT_OF(sampler->recent) && !*busy; i++) {
        Runtime *runtime = running_enter(sampler->recent[i], busy);
        if (runtime && runtime_is_on(runtime, sampler->thread) &&
            next_fed(sampler, runtime->recordings)) {
            tick_note_state(sampler, sampler->recent[i]);
            return runtime;
        }
        if (runtime)
            runtime_leave(runtime);
    }
    return NULL;
}

/* Charges a wait's time to the states that the last tick found. If that was one state and its guard
 * is held, the time stays in `unpaid_wait` and the tick is resent. */
static void pay_wait(Sampler *sampler, int64_t end) {
    int64_t time = sampler->unpaid_wait;
    bool busy = false;
    sampler->unpaid_wait = 0;
    for (size_t i = 0; i < sampler->found_count; i++) {
        Runtime *runtime = running_enter(sampler->found[i], &busy);
        if (!runtime)
            continue;
        if (!sampler->found_outside_lua || runtime_is_on(runtime, sampler->thread)) {
            EACH_FED (sampler, runtime, each)
                feed_pay(each, take_share(sampler, each, time, end), sampler->settings.interval);
        }
        runtime_leave(runtime);
    }
    sampler->unpaid_wait = busy && sampler->found_count == 1 ? time : 0;
}

static void pay_without_stack(const Sampler *sampler, const Runtime *runtime, const Tick *tick,
                              int64_t deferred) {
    EACH_FED (sampler, runtime, each) {
        Feed *feed = feed_of(each);
        int64_t unseen = take_share(sampler, each, tick->unseen, tick->end - tick->weight);
        feed_pay_unknown(each, unseen);
        *(tick->signal_lost ? &feed->evidence.time_without_signal
                            : &feed->evidence.time_at_kernel_ticks) += unseen;
        feed->owed += take_share(sampler, each, deferred, tick->end);
    }
}

/* For a tick that reads no stack. Unseen time goes to (unknown). The rest is added to the next
 * sample of the latest state, and of the states that have called it. */
static void pay_blind(Sampler *sampler, const Tick *tick) {
    bool busy = false;
    Runtime *latest = enter_latest(sampler, &busy);
    int64_t deferred = sampler->unpaid + tick->weight;
    sampler->unpaid = busy ? deferred + tick->unseen : 0;
    if (!latest)
        return;
    pay_without_stack(sampler, latest, tick, deferred);
    runtime_leave(latest);
    if (registry_count() == 1 || sampler->thread != machine_stopped_thread(tick->stop_context))
        return;
    Interrupt here = machine_interrupt(tick->stop_context, sampler->bounds);
    RunningStates states = running_states(&here, 0);
    for (size_t i = 0; i < states.count; i++) {
        if (states.runtimes[i] != latest && !is_pooled(sampler, states.runtimes[i]))
            pay_without_stack(sampler, states.runtimes[i], tick, deferred);
        runtime_leave(states.runtimes[i]);
    }
}

/* One look at the thread, for all the states that it finds. */
typedef struct {
    const Tick *tick;
    const Interrupt *interrupt;
    int64_t time;
    bool skip_top;
    bool has_backtrace;
    bool is_preempted; /* most likely, since it seems to wait in bytecode */
    uint64_t landing;
} Look;

static const Backtrace *backtrace_of(Sampler *sampler, Look *look) {
    if (!look->has_backtrace)
        backtrace_take(&sampler->backtrace, look->tick->stop_context, look->interrupt);
    look->has_backtrace = true;
    return &sampler->backtrace;
}

/* A finalizer runs in a protected call, and is not the collector's own work. */
static bool unwinds_to_collector(const Backtrace *trace) {
    for (size_t i = 0;
         i < trace->frames.count && !is_protected_return(trace->frames.items[i].address); i++) {
        if (is_collector_code(trace->frames.items[i].address))
            return true;
    }
    return false;
}

/* Lua sets no flag between two collector steps, so the interrupted instruction is checked too. */
static bool is_collecting(Sampler *sampler, const Runtime *runtime, Look *look) {
    if (vm_collecting(runtime->main) || is_collector_code(look->interrupt->instruction))
        return true;
    return vm_hides_collector_steps() && backtraces_are_open() &&
           vm_collector_on_stack(look->interrupt) &&
           unwinds_to_collector(backtrace_of(sampler, look));
}

static CaptureResult capture(Sampler *sampler, Runtime *runtime, Look *look, bool native,
                             bool in_state) {
    StackRequest request = {&sampler->chain, look->interrupt, &sampler->counters,
                            .with_hidden = native, .skip_top = look->skip_top};
    request.collecting =
        in_state && look->interrupt->asynchronous && is_collecting(sampler, runtime, look);
    EACH_FED (sampler, runtime, each)
        request.depth = each->options.depth > request.depth ? each->options.depth : request.depth;
    CaptureResult result = stack_capture(&runtime->code, &request, &sampler->stack);
    if (result != CAPTURE_DONE || !native)
        return result;
    return merge_stacks(&runtime->code, backtrace_of(sampler, look), &sampler->stack,
                        &sampler->merged)
               ? CAPTURE_DONE
               : CAPTURE_NO_MEMORY;
}

static lua_State *running_thread(const Sampler *sampler) {
    return sampler->chain.count ? sampler->chain.threads[sampler->chain.count - 1] : NULL;
}

/* Only in bytecode, since a C function could read the hook or copy it to a new coroutine. */
static bool hook_may_sample(lua_State *running) {
    return running && vm_runs_bytecode(running) && !vm_has_hook(running);
}

/* Without the registers, the running line is known only once the interpreter has saved it, as it
 * does for a hook. */
static bool leaves_line_to_hook(Sampler *sampler, Runtime *runtime, Look *look) {
    const Interrupt *interrupt = look->interrupt;
    if (!interrupt->asynchronous || !vm_line_is_hidden(interrupt))
        return false;
    EACH_FED (sampler, runtime, each)
        feed_of(each)->evidence.doubts |= doubt_if(true, DOUBT_LINES_FROM_HOOK);
    lua_State *running = running_thread(sampler);
    bool armed = hook_may_sample(running) && !is_collecting(sampler, runtime, look) &&
                 safe_point_demand(runtime, running);
    sampler->owes_to_hook |= armed;
    return armed;
}

static void pay(const Sampler *sampler, Recording *recording, Look *look, bool keeps_for_later) {
    Feed *feed = feed_of(recording);
    int64_t time = take_share(sampler, recording, look->time, look->tick->end);
    feed->evidence.time_running += look->tick->resting ? 0 : time;
    feed->evidence.time_at_kernel_ticks += look->tick->at_kernel_tick ? time : 0;
    feed->evidence.time_at_late_ticks += look->tick->is_late ? time : 0;
    feed->evidence.kernel_ticks += look->tick->at_kernel_tick;
    if (keeps_for_later)
        feed->owed += time;
    else if (time || !look->tick->resting)
        feed_pay(recording, time, sampler->settings.interval);
}

/* Returns false if a stack is being reallocated. The time is then kept for the next sample. */
static bool sample(Sampler *sampler, Runtime *runtime, Look *look, bool in_state) {
    sampler->chain.count = 0;
    if (in_state)
        vm_find_chain(runtime->main, look->interrupt, &sampler->chain);
    contexts_note_alive(&runtime->contexts, &sampler->chain);
    bool unknown = !in_state && look->interrupt->extent == EXTENT_TOO_SHORT;
    int captured = -1; /* whether with native frames */
    look->is_preempted |= look->tick->resting && !look->interrupt->instruction &&
                          hook_may_sample(running_thread(sampler));
    bool deferred = leaves_line_to_hook(sampler, runtime, look);
    CaptureResult result = CAPTURE_DONE;
    EACH_FED (sampler, runtime, each) {
        bool native = each->options.native && look->tick->stop_context;
        if (captured != native && !unknown)
            result = capture(sampler, runtime, look, native, in_state);
        captured = native;
        if (unknown)
            feed_visit_unknown(each);
        else if (result == CAPTURE_DONE)
            feed_visit(each, native ? &sampler->merged : &sampler->stack,
                       label_book_of_chain(&each->labels, &runtime->contexts, &sampler->chain));
        else if (result == CAPTURE_NO_MEMORY)
            feed_visit(each, NULL, 0);
        if (feed_of(each)->survey)
            survey_note_running(feed_of(each)->survey, &sampler->chain);
        pay(sampler, each, look, deferred || result == CAPTURE_STACK_MOVING);
    }
    for (size_t i = 0; look->tick->at_kernel_tick && i < sampler->stack.functions.count; i++)
        look->landing =
            hash_word(look->landing + (uintptr_t)runtime, sampler->stack.functions.items[i]);
    sampler->has_stack_for_hook = deferred && result == CAPTURE_DONE;
    return result != CAPTURE_STACK_MOVING;
}

/* Without the registers, a wait looks the same as being preempted. A standard function then gets no
 * hook: it might read the hook, and it retries an interrupted wait by itself. */
static bool may_be_in_a_wait(lua_State *running, const Look *look) {
    if (!look->tick->resting || !running || look->interrupt->instruction)
        return look->tick->resting;
    FrameWalk walk = vm_walk_interrupted(running, look->interrupt);
    Frame top;
    return vm_next_frame(&walk, &top) && top.c_function && !is_builtin(top.c_function);
}

/* Returns whether a hook will fire as the interrupted function returns. */
static bool ask_for_hook(Sampler *sampler, Runtime *runtime, bool sampled, const Look *look) {
    lua_State *running = running_thread(sampler);
    /* If the tick could not read the stack, the hook takes the sample. Without a hook, its time is
     * added to the next one. */
    bool pays = !sampled && hook_may_sample(running);
    if (!(pays || may_be_in_a_wait(running, look)) || !runtime_state_exists(runtime))
        return false;
    bool armed = safe_point_request(runtime, running ? running : runtime->main);
    sampler->owes_to_hook |= pays && armed;
    return running && armed;
}

static bool charge_states(Sampler *sampler, const RunningStates *states, Look *look) {
    bool hooked = false;
    for (size_t i = states->count; i-- > 0;) {
        Runtime *runtime = states->runtimes[i];
        if (next_fed(sampler, runtime->recordings) && !(i && is_pooled(sampler, runtime))) {
            bool sampled = sample(sampler, runtime, look, !sampler->found_outside_lua);
            hooked = ask_for_hook(sampler, runtime, sampled, look);
            sampler->found[sampler->found_count++] = runtime->registered_as;
            tick_note_state(sampler, runtime->registered_as);
        }
        runtime_leave(runtime);
    }
    return hooked;
}

static WaitFinding look_at_thread(Sampler *sampler, const Tick *tick) {
    Interrupt interrupt = machine_interrupt(tick->stop_context, sampler->bounds);
    RunningStates states = running_states(&interrupt, sampler->recent[0]);
    sampler->found_count = 0;
    sampler->found_outside_lua = !states.count && !states.in_lua;
    if (sampler->found_outside_lua) {
        states.runtimes[0] = enter_latest(sampler, &states.some_busy);
        states.count = states.runtimes[0] != NULL;
    }
    Look look = {tick, &interrupt, sampler->unpaid + tick->weight};
    sampler->unpaid = !states.count && states.some_busy ? look.time : 0;
    bool hooked = charge_states(sampler, &states, &look);
    if (sampler->surveys.states.count)
        survey_rounds_tick(&sampler->surveys, sampler->settings.interval, tick);
    if (tick->at_kernel_tick)
        lockstep_note(&sampler->lockstep, look.landing);
    if (look.is_preempted || (!states.count && states.some_busy))
        return WAIT_NOT_FOUND;
    return hooked ? WAIT_WATCHED : WAIT_UNWATCHED;
}

WaitFinding tick_handle(void *context, const Tick *tick) {
    Sampler *sampler = context;
    if (!sampler->settings.wall)
        sampled_cpu += tick->waited + tick->unseen + tick->weight;
    sampler->unpaid_wait += tick->waited;
    if (sampler->unpaid_wait)
        pay_wait(sampler, tick->end - tick->weight - tick->unseen);
    bool is_blind = !tick->stop_context || tick->unseen;
    if (is_blind && (tick->weight || tick->unseen || sampler->unpaid))
        pay_blind(sampler, tick);
    bool looks = !is_blind && (tick->weight || tick->resting || sampler->unpaid);
    /* The guard is held, so a look would find nothing, and forget whose wait is still unpaid. */
    if (looks && sampler->unpaid_wait) {
        sampler->unpaid += tick->weight;
        return WAIT_NOT_FOUND;
    }
    return looks ? look_at_thread(sampler, tick) : WAIT_UNWATCHED;
}

void tick_note_departure(Sampler *sampler, Runtime *runtime) {
    if (sampler->recent[0] != runtime->registered_as)
        return;
    /* Waking the next thread often gets this one preempted, with the state outside Lua. */
    if (ticker_catch_up(sampler->ticker)) {
        runtime_enter(runtime);
        sample(sampler, runtime, &(Look){&(Tick){0}, &(Interrupt){.extent = EXTENT_EXACT}}, false);
        runtime_leave(runtime);
    }
    if (sampler->found_count == 1 && sampler->found[0] == runtime->registered_as)
        sampler->found_count = 0;
}

void tick_finish_in_hook(Sampler *sampler, Runtime *runtime, const lua_Debug *event) {
    if (sampler->surveys.follows_a_wait)
        survey_rounds_after_wait(&sampler->surveys, runtime);
    if (!sampler->owes_to_hook)
        return;
    sampler->owes_to_hook = false;
    Interrupt here = machine_interrupt(NULL, sampler->bounds);
    Look look = {&(Tick){0}, &here, .skip_top = event->event == LUA_HOOKCALL};
    runtime_enter(runtime);
    /* A tail call has replaced the function that the tick found. */
    if (event->event == LUA_HOOKTAILCALL && sampler->has_stack_for_hook) {
        EACH_FED (sampler, runtime, each)
            pay(sampler, each, &look, false);
    } else {
        sample(sampler, runtime, &look, true);
    }
    runtime_leave(runtime);
}
