#include "agent/follower.h"

#include "agent/fatal_signals.h"
#include "agent/heap_sites.h"
#include "agent/preload/agent.h"
#include "agent/spool.h"
#include "core/os/clock.h"
#include "core/os/own_signals.h"
#include "core/os/process.h"
#include "core/os/process_locks.h"
#include "core/profile/export/writers.h"
#include "core/runtime/state/registry.h"
#include "core/vm/probe/identify.h"
#include "lalloc/hook.h"
#include "lheap/dump.h"
#include "lheap/export/report.h"
#include "lprof/sampler.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

/* What is kept for one state. */
typedef struct Follower Follower;
struct Follower {
    Activity activity;
    Runtime *runtime;     /* NULL once it has finished */
    Recording *recording; /* NULL for a snapshot */
    Recording *sites;
    pid_t process; /* a forked child has its parent's, until it uses the state */
    int64_t began;
    Follower *next;
    Follower **link;
};

#define OPEN_MARK "open" LUA_VERSION_MAJOR LUA_VERSION_MINOR

static Spool spool;
static pid_t process; /* a child of vfork still has its parent's here */

/* LOCK_FOLLOWERS covers these. */
static Follower *followers;
static size_t unsaved; /* those of this process */
static bool has_lost_a_result;

/* Changes when a follower ends, so that no thread goes on using it. */
static atomic_uint generation;

static THREAD_LOCAL bool is_writing;

static void save_all(void);

static void count_unsaved(int change) {
    bool had_some = unsaved;
    unsaved += (size_t)change;
    if (had_some == (unsaved != 0))
        return;
    if (unsaved)
        spool_mark(&spool, "agent", true);
    spool_mark(&spool, OPEN_MARK, unsaved || has_lost_a_result);
    fatal_signals_catch(unsaved ? save_all : NULL);
}

static Status save(const Follower *follower, Producer produce, const void *report) {
    return spool_save(&spool, follower->runtime->registered_as, follower->began, produce, report);
}

typedef struct {
    const Follower *follower;
    bool may_collect;
} SnapshotJob;

static Status write_snapshot(void *context) {
    const SnapshotJob *job = context;
    CaptureOptions options = capture_options(spool.settings);
    options.collect = job->may_collect;
    HeapReport report = {.format = FORMAT_LPROF_FILE};
    dump_isolate(job->follower->runtime->main);
    Status status = capture(job->follower->runtime->main, &options, &report.snapshot);
    return status ? status : save(job->follower, heap_write, &report);
}

/* A child takes it, so that its collection runs none of the program's finalizers early. */
static Status save_snapshot(const Follower *follower, bool may_collect) {
    if (!follower->runtime->main)
        return STATUS_STATE_CLOSING;
    bool was_writing = is_writing;
    is_writing = true;
    Status status = child_run_quietly(write_snapshot, &(SnapshotJob){follower, may_collect});
    is_writing = was_writing;
    return status;
}

static Status save_profile(const Follower *follower, const Profile *profile) {
    return !profile ? ENOMEM
           : profile->tree.cells.count
               ? save(follower, profile_write, &(Report){profile, FORMAT_LPROF_FILE})
               : STATUS_OK;
}

static void leave_list(Follower *follower) {
    process_lock(LOCK_FOLLOWERS);
    *follower->link = follower->next;
    if (follower->next)
        follower->next->link = follower->link;
    generation++;
    process_unlock(LOCK_FOLLOWERS);
    runtime_remove_activity(follower->runtime, &follower->activity);
}

static void drop_recording(Follower *follower) {
    if (follower->recording) {
        recording_discard(follower->recording);
        recording_drop_handle(follower->recording);
    }
    follower->recording = NULL;
}

static void conclude(Follower *follower, Status status) {
    drop_recording(follower);
    heap_sites_stop(&follower->sites);
    process_lock(LOCK_FOLLOWERS);
    has_lost_a_result |= status != STATUS_OK;
    if (follower->process == process)
        count_unsaved(-1);
    process_unlock(LOCK_FOLLOWERS);
    follower->runtime = NULL;
}

static void finish(Activity *activity) {
    Follower *follower = (Follower *)activity;
    Recording *recording = follower->recording;
    sigset_t mask = fatal_signals_block();
    leave_list(follower);
    Status status = STATUS_OK;
    if (follower->process == getpid() && recording) {
        recording_stop(recording, follower->runtime->main, false);
        status = save_profile(follower, recording->result);
    } else if (follower->process == getpid()) {
        status =
            spool.settings.purpose == FOR_WATCHED_HEAPS ? save_snapshot(follower, true) : ECANCELED;
    }
    conclude(follower, status);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void follower_abandon(Runtime *runtime) {
    Follower *follower = runtime->modules[MODULE_FOLLOWER];
    if (follower && follower->runtime) {
        leave_list(follower);
        conclude(follower, STATUS_OK);
    }
}

/* Worker threads often block all signals. Letting SIGURG in is harmless, since it is ignored by
 * default. The thread's timer outlives its states, or it would never fire in those that are
 * short-lived. */
static void prepare_thread(const Recording *recording) {
    if (recording && recording->facts.kind != PROFILE_ALLOC) {
        signal_unblock(TICK_SIGNAL);
        sampler_keep_ticking(recording);
    }
}

static void start_recording(Follower *follower) {
    Recording *recording = spool.settings.purpose == FOR_WATCHED_HEAPS
                               ? NULL
                               : settings_new_recording(&spool.settings);
    if (!recording)
        return;
    recording->options.pooled = true;
    prepare_thread(recording);
    if ((spool.settings.purpose == FOR_TIME ? sampler_start : hook_start)(follower->runtime,
                                                                          recording))
        recording_drop_handle(recording);
    else
        follower->recording = recording;
}

/* Activities finish newest first, and this one must finish before its recording. */
static void begin(Follower *follower) {
    follower->process = process;
    follower->began = clock_calendar();
    start_recording(follower);
    runtime_add_activity(follower->runtime, &follower->activity);
    process_lock(LOCK_FOLLOWERS);
    count_unsaved(1);
    process_unlock(LOCK_FOLLOWERS);
}

static void adopt_from_parent(Follower *follower) {
    drop_recording(follower);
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
    if (spool.settings.purpose == FOR_WATCHED_HEAPS)
        heap_sites_start(runtime, &spool.settings, &follower->sites);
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
    static THREAD_LOCAL const Runtime *last_runtime;
    static THREAD_LOCAL unsigned last_generation;
    const lua_State *main = vm_main_thread(thread);
    if (last_runtime && main == last_main && generation == last_generation &&
        runtime_is_on(last_runtime, pthread_self()))
        return;
    unsigned seen = generation;
    Follower *follower = is_writing ? NULL : follower_of(main);
    if (!follower)
        return;
    int saved_errno = errno;
    if (follower->process != process) {
        adopt_from_parent(follower);
    } else if (!runtime_is_on(follower->runtime, pthread_self())) {
        prepare_thread(follower->recording);
        sampler_follow(follower->runtime);
    }
    errno = saved_errno;
    last_main = main;
    last_runtime = follower->runtime;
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
    Runtime *runtime = copy->follower->runtime;
    runtime_check_state(runtime);
    runtime->exiting = true;
    Profile *profile = NULL;
    if (copy->follower->recording)
        recording_peek_cells(copy->follower->recording, runtime->main, &(Ids){0}, &profile);
    copy->status =
        spool.settings.purpose == FOR_WATCHED_HEAPS
            ? save_snapshot(copy->follower, runtime->main && !vm_has_frames(runtime->main))
            : save_profile(copy->follower, profile);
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

/* For a process that is ending while other threads may be running its states. A forked child has
 * them all at rest, and leaves the recordings as they are. This may run in a signal handler. */
static void save_all(void) {
    if (process != getpid() || is_writing || !process_lock_soon(LOCK_FOLLOWERS))
        return;
    bool has_results = false;
    for (Follower *each = followers; each; each = each->next) {
        if (each->process == process && each->recording && !each->runtime->busy)
            recording_settle(each->recording);
        has_results |=
            each->process == process && (!each->recording || each->recording->tree.cells.count);
    }
    process_unlock(LOCK_FOLLOWERS);
    is_writing = true;
    Status status = has_results ? child_run_quietly(save_copies, NULL) : STATUS_OK;
    is_writing = false;
    if (!status && !has_lost_a_result)
        spool_mark(&spool, OPEN_MARK, false);
}

static void before_exiting(void) {
    if (process == getpid() && !is_writing) {
        sigset_t mask = fatal_signals_block();
        save_all();
        fatal_signals_catch(NULL);
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
    }
}

static void before_leaving(void) {
    before_exiting();
    if (process == getpid() && !is_writing)
        spool_mark(&spool, "agent", false);
}

static void after_failing_to_leave(void) {
    if (process == getpid() && unsaved) {
        spool_mark(&spool, "agent", true);
        spool_mark(&spool, OPEN_MARK, true);
        fatal_signals_catch(save_all);
    }
}

/* A script that has forked goes on without another call from C. A copy of its heap tells nothing
 * new until the host uses it. */
static void enter_forked_child(void) {
    if (is_writing)
        return;
    process = getpid();
    spool_identify(&spool);
    unsaved = 0;
    has_lost_a_result = false;
    generation++;
    fatal_signals_catch(NULL);
    for (Follower *each = followers; each; each = each->next) {
        if (each->recording && runtime_is_on(each->runtime, pthread_self()) &&
            runtime_state_exists(each->runtime) && vm_has_frames(each->runtime->main))
            adopt_from_parent(each);
    }
}

static bool is_open;

/* The runtimes' own exit handler is registered later, and so runs first. It ends the exiting
 * thread's states. */
static void open_once(void) {
    process = getpid();
    is_open = !vm_refusal() && spool_from_environment(&spool) &&
              spool_mark(&spool, "agent", true) && atexit(before_exiting) == 0;
    if (is_open)
        process_after_fork(AFTER_FORK_FOLLOWERS, enter_forked_child);
}

static bool open_agent(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_once);
    return is_open;
}

EXPORTED const Agent lprof_private_agent = {
    open_agent,    state_made,     state_missed,          state_entered,
    state_closing, before_leaving, after_failing_to_leave};
