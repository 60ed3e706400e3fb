/* The inside half of `lprof exec`: records each state of a process, into the spool. */
#include "agent/exec/follower_result.h"
#include "agent/preload/agent.h"
#include "core/base/units.h"
#include "core/os/child.h"
#include "core/os/clock.h"
#include "core/os/fatal_signals.h"
#include "core/os/process.h"
#include "core/os/process_locks.h"
#include "core/runtime/state/registry.h"
#include "core/vm/probe/identify.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

/* What is kept for one state. */
typedef struct Follower Follower;
struct Follower {
    Activity activity;
    Runtime *runtime; /* NULL once it has finished */
    FollowerResult result;
    ProcessId process; /* a forked child has its parent's, until it uses the state */
    bool is_saved;
    unsigned round; /* in which it left the list */
    Follower *next;
    Follower **link;
};

#define OPEN_MARK "open" LUA_VERSION_MAJOR LUA_VERSION_MINOR
#define BETWEEN_LOOKS (500 * NS_PER_MICROSECOND)
#define LONGEST_WAIT (10 * NS_PER_SECOND)

static Spool spool;
static ProcessId process; /* a child of vfork still has its parent's here */

/* LOCK_FOLLOWERS covers these. */
static Follower *followers;
static size_t unsaved; /* those of this process */
static bool has_lost_a_result;

/* Those that have left the list and are still being saved. Each copy of the list that is saved
 * starts a round, and then waits for those of earlier rounds, which it lacks. */
static unsigned round_of_copies;
static size_t finishing_in_this_round;
static atomic_size_t finishing_since_earlier;
static THREAD_LOCAL bool is_finishing;

/* Changes when a follower ends, so that no thread goes on using it. */
static atomic_uint generation;

static void save_all(void);

static void count_unsaved(int change) {
    bool had_some = unsaved;
    unsaved += (size_t)change;
    if (had_some == (unsaved != 0))
        return;
    if (unsaved)
        spool_mark(&spool, "agent", true);
    spool_mark(&spool, OPEN_MARK, unsaved || has_lost_a_result);
    fatal_signals_catch(unsaved ? save_all : NULL, (uintptr_t)lua_gettop);
}

static void leave_list(Follower *follower) {
    is_finishing = true;
    process_lock(LOCK_FOLLOWERS);
    follower->round = round_of_copies;
    finishing_in_this_round++;
    *follower->link = follower->next;
    if (follower->next)
        follower->next->link = follower->link;
    generation++;
    process_unlock(LOCK_FOLLOWERS);
    runtime_remove_activity(follower->runtime, &follower->activity);
}

static void note_saved(Follower *follower, Status status) {
    process_lock(LOCK_FOLLOWERS);
    has_lost_a_result |= status != STATUS_OK;
    if (follower->process == process && !follower->is_saved)
        count_unsaved(-1);
    follower->is_saved = true;
    process_unlock(LOCK_FOLLOWERS);
}

static void on_complete(FollowerResult *result) {
    note_saved((Follower *)((char *)result - offsetof(Follower, result)), STATUS_OK);
}

static void conclude(Follower *follower, Status status) {
    follower_result_drop(&follower->result);
    note_saved(follower, status);
    follower->runtime = NULL;
    process_lock(LOCK_FOLLOWERS);
    if (follower->round == round_of_copies)
        finishing_in_this_round--;
    else
        finishing_since_earlier--;
    process_unlock(LOCK_FOLLOWERS);
    is_finishing = false;
}

static void finish(Activity *activity) {
    Follower *follower = (Follower *)activity;
    sigset_t mask = fatal_signals_block();
    leave_list(follower);
    Status status =
        follower->process == process_id() ? follower_result_finish(&follower->result) : STATUS_OK;
    conclude(follower, status);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* Leaves the state to somebody else's recording. */
static void abandon(Runtime *runtime) {
    Follower *follower = runtime->modules[MODULE_FOLLOWER];
    if (follower && follower->runtime) {
        leave_list(follower);
        conclude(follower, STATUS_OK);
    }
}

/* Activities finish newest first, and this one must finish before its recording. */
static void begin(Follower *follower) {
    follower->process = process;
    follower->is_saved = false;
    follower_result_begin(&follower->result);
    runtime_add_activity(follower->runtime, &follower->activity);
    process_lock(LOCK_FOLLOWERS);
    count_unsaved(1);
    process_unlock(LOCK_FOLLOWERS);
}

static void adopt_from_parent(Follower *follower) {
    runtime_remove_activity(follower->runtime, &follower->activity);
    begin(follower);
}

/* Takes a value to raise if it fails. */
static int follow(lua_State *L) {
    Runtime *runtime = runtime_open(L, follow);
    Follower *follower = runtime_module(runtime, MODULE_FOLLOWER, sizeof *follower);
    if (!follower)
        return lua_error(L);
    *follower = (Follower){.activity.finish = finish, .runtime = runtime};
    follower->result =
        (FollowerResult){.spool = &spool, .runtime = runtime, .on_complete = on_complete};
    runtime->leave_follower = abandon;
    begin(follower);
    process_lock(LOCK_FOLLOWERS);
    follower->link = &followers;
    follower->next = followers;
    if (followers)
        followers->link = &follower->next;
    followers = follower;
    process_unlock(LOCK_FOLLOWERS);
    return 0;
}

static void state_missed(void) {
    spool_mark(&spool, "missed", true);
}

static void state_made(lua_State *main) {
    lua_pushcfunction(main, follow);
    lua_pushnil(main);
    if (lua_pcall(main, 1, 0, 0) != LUA_OK) {
        lua_pop(main, 1);
        state_missed();
    }
}

static Follower *follower_of(const lua_State *main) {
    unsigned ticket = registry_begin_reading();
    const Runtime *runtime = registry_find((uintptr_t)main);
    Follower *follower = runtime ? runtime->modules[MODULE_FOLLOWER] : NULL;
    registry_end_reading(ticket);
    return follower && follower->runtime ? follower : NULL;
}

/* Runs at every call from C into Lua. */
static void state_entered(lua_State *thread) {
    static THREAD_LOCAL const lua_State *last_main;
    static THREAD_LOCAL Follower *last;
    static THREAD_LOCAL unsigned last_generation;
    const lua_State *main = vm_main_thread(thread);
    if (last && main == last_main && generation == last_generation &&
        runtime_is_on(last->runtime, thread_self())) {
        if (!follower_is_writing)
            heap_watch_check_allocator(&last->result.heap, thread);
        return;
    }
    unsigned seen = generation;
    Follower *follower = follower_is_writing ? NULL : follower_of(main);
    if (!follower)
        return;
    int saved_errno = errno;
    if (follower->process != process) {
        adopt_from_parent(follower);
    } else if (!runtime_is_on(follower->runtime, thread_self())) {
        follower_result_move_here(&follower->result);
    }
    heap_watch_check_allocator(&follower->result.heap, thread);
    errno = saved_errno;
    last_main = main;
    last = follower;
    last_generation = seen;
}

/* A profile goes on through the finalizers, but a snapshot must come before them. */
static void state_closing(lua_State *thread) {
    state_entered(thread);
    Follower *follower = follower_of(vm_main_thread(thread));
    if (follower && spool.settings.purpose == FOR_WATCHED_HEAPS)
        finish(&follower->activity);
}

typedef struct {
    Follower *follower;
    Status status;
} Copy;

static void save_copy(void *context) {
    Copy *copy = context;
    copy->status = follower_result_save_copy(&copy->follower->result);
}

static Status save_copies(void *context) {
    (void)context;
    Status status = STATUS_OK;
    for (Follower *each = followers; each; each = each->next) {
        Copy copy = {each};
        if (each->process == process && !process_try(save_copy, &copy))
            copy.status = STATUS_CHILD_DIED;
        status = status ? status : copy.status;
    }
    return status;
}

/* Returns whether they have all finished. One may need a lock that a signal found in our hands. */
static bool wait_for_finishing(void) {
    if (!process_lock_soon(LOCK_FOLLOWERS))
        return false;
    round_of_copies++;
    finishing_since_earlier += finishing_in_this_round;
    finishing_in_this_round = 0;
    process_unlock(LOCK_FOLLOWERS);
    size_t own = is_finishing;
    int64_t deadline = clock_monotonic() + LONGEST_WAIT;
    while (finishing_since_earlier > own && clock_monotonic() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = BETWEEN_LOOKS}, NULL);
    return !finishing_since_earlier;
}

/* For a process that is ending while other threads may be running its states. A forked child has
 * them all at rest, and leaves the recordings as they are. This may run in a signal handler. */
static void save_all(void) {
    if (process != process_id() || follower_is_writing || !process_lock_soon(LOCK_FOLLOWERS))
        return;
    bool has_results = false;
    for (Follower *each = followers; each; each = each->next) {
        Recording *recording = each->result.recording;
        if (each->process == process && recording && !each->runtime->busy)
            recording_settle(recording);
        has_results |= each->process == process && follower_result_may_have_data(&each->result);
    }
    process_unlock(LOCK_FOLLOWERS);
    follower_is_writing = true;
    Status status = has_results ? child_run_quietly(save_copies, NULL) : STATUS_OK;
    follower_is_writing = false;
    if (wait_for_finishing() && !status && !has_lost_a_result)
        spool_mark(&spool, OPEN_MARK, false);
}

static void before_exiting(void) {
    if (process == process_id() && !follower_is_writing) {
        sigset_t mask = fatal_signals_block();
        save_all();
        fatal_signals_catch(NULL, (uintptr_t)lua_gettop);
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    }
}

static void before_leaving(void) {
    before_exiting();
    if (process == process_id() && !follower_is_writing)
        spool_mark(&spool, "agent", false);
}

static void after_failing_to_leave(void) {
    if (process == process_id() && unsaved) {
        spool_mark(&spool, "agent", true);
        spool_mark(&spool, OPEN_MARK, true);
        fatal_signals_catch(save_all, (uintptr_t)lua_gettop);
    }
}

/* A script that has forked goes on without another call from C. A copy of its heap tells nothing
 * new until the host uses it. */
static void enter_forked_child(void) {
    if (follower_is_writing)
        return;
    process = process_id();
    spool_identify(&spool);
    unsaved = finishing_in_this_round = 0;
    finishing_since_earlier = 0;
    has_lost_a_result = false;
    generation++;
    fatal_signals_catch(NULL, (uintptr_t)lua_gettop);
    for (Follower *each = followers; each; each = each->next) {
        if (each->result.recording && runtime_is_on(each->runtime, thread_self()) &&
            runtime_state_exists(each->runtime) && vm_has_frames(each->runtime->main))
            adopt_from_parent(each);
    }
}

static bool is_open;

/* The runtimes' own exit handler is registered later, and so runs first. It ends the exiting
 * thread's states. */
static void open_once(void) {
    process = process_id();
    is_open = !vm_refusal() && spool_from_environment(&spool) &&
              spool_mark(&spool, "agent", true) && atexit(before_exiting) == 0;
    if (is_open)
        process_after_fork(AFTER_FORK_FOLLOWERS, enter_forked_child);
}

static bool open_agent(void) {
    static Once once = ONCE_INIT;
    run_once(&once, open_once);
    return is_open;
}

EXPORTED const Agent lprof_private_agent = {
    open_agent,    state_made,     state_missed,          state_entered,
    state_closing, before_leaving, after_failing_to_leave};
