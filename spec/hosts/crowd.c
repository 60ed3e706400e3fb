/* A host with a great many recorded states. Its argument picks a scene. It prints, as JSON, what
 * its own clocks measured beside what the profiles say. */
#include <lauxlib.h>
#include <lprof.h>
#include <lualib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "any_lua.h"

#ifndef CYCLES
#define CYCLES 1000
#endif

enum { STATES = CYCLES, WORKERS = 4, ROUNDS = 8 };

/* Every other state is heavy, and works three times as long. */
static const char SOURCE[] = "function job_%d(n) for _ = 1, n do end end\n"
                             "function collect() for _ = 1, 20 do collectgarbage() end end";

typedef struct {
    lua_State *L;
    lprof_Recording *recording;
    char job[16];
    double in_jobs;
} State;

static State states[STATES];
static clockid_t own_clock = CLOCK_THREAD_CPUTIME_ID;
static bool unprotected;

static void check(int code) {
    if (code) {
        (void)fprintf(stderr, "%s\n", lprof_last_error());
        exit(1);
    }
}

static double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void open_state(int number) {
    lua_State *L = states[number].L = luaL_newstate();
    (void)snprintf(states[number].job, sizeof states->job, "job_%d", number);
    luaL_requiref(L, LUA_GNAME, luaopen_base, true);
    check(luaL_dostring(L, lua_pushfstring(L, SOURCE, number)));
    lua_settop(L, 0);
}

static void start(int number, lprof_CpuOptions options) {
    check(lprof_start_cpu(states[number].L, &options, &states[number].recording));
}

static void run_job(int number) {
    lua_State *L = states[number].L;
    double started = seconds(own_clock);
    lua_getglobal(L, states[number].job);
    lua_pushinteger(L, number % 2 ? 18000 : 6000);
    if (unprotected)
        lua_call(L, 1, 0);
    else
        check(lua_pcall(L, 1, 0, 0));
    states[number].in_jobs += seconds(own_clock) - started;
}

/* Seconds, from folded stacks. */
typedef struct {
    char own_job[32];
    double all;
    double in_job;
    double in_collector;
    int strangers;
} Totals;

static int add_stacks(void *context, const void *bytes, size_t size) {
    Totals *totals = context;
    char *text = strndup(bytes, size);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
        double amount = strtod(strrchr(line, ' '), NULL) / 1e6;
        totals->all += amount;
        totals->in_job += strstr(line, totals->own_job) == line ? amount : 0;
        totals->in_collector += strstr(line, "(garbage collector)") ? amount : 0;
        totals->strangers += strstr(line, "job_") == line && strstr(line, totals->own_job) != line;
    }
    free(text);
    return 0;
}

static Totals stop(int number) {
    Totals totals = {0};
    lprof_Result *profile;
    (void)snprintf(totals.own_job, sizeof totals.own_job, "job_%d ", number);
    check(lprof_stop(states[number].recording, &profile));
    check(lprof_write(profile, "folded", add_stacks, &totals));
    lprof_free(profile);
    return totals;
}

static int count_timers(void) {
    int count = 0;
    char line[256];
    FILE *timers = fopen("/proc/self/timers", "r");
    while (timers && fgets(line, sizeof line, timers))
        count += strncmp(line, "ID:", 3) == 0;
    return timers && fclose(timers) ? -1 : count;
}

static pthread_barrier_t round_ends;
static atomic_int timers;

static void *work_in_pool(void *worker) {
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t number = ((size_t)worker + round) % WORKERS; number < STATES;
             number += WORKERS) {
            check(lprof_attach_thread(states[number].L));
            run_job((int)number);
        }
        timers = count_timers();
        pthread_barrier_wait(&round_ends);
    }
    return NULL;
}

static void run_on_threads(size_t count, void *(*job)(void *)) {
    pthread_t threads[WORKERS];
    for (size_t i = 0; i < count; i++)
        check(pthread_create(&threads[i], NULL, job, (void *)i));
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void run_crowd(const char *scene) {
    bool wall = strcmp(scene, "wall") == 0;
    bool pool = strcmp(scene, "pool") == 0;
    own_clock = wall ? CLOCK_MONOTONIC : own_clock;
    clockid_t whole_clock = wall ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
    unprotected = strcmp(scene, "bare") == 0;
    for (int number = 0; number < STATES; number++)
        open_state(number);
    double began = seconds(whole_clock);
    for (int number = 0; number < STATES; number++)
        start(number, (lprof_CpuOptions){.interval = wall ? 0.0001 : 0.001 + number * 1e-9,
                                         .clock = wall ? "wall" : NULL});
    double working = -seconds(whole_clock);
    pthread_barrier_init(&round_ends, NULL, WORKERS);
    if (pool)
        run_on_threads(WORKERS, work_in_pool);
    for (int job = 0; !pool && job < ROUNDS * STATES; job++)
        run_job(job % STATES);
    timers = pool ? timers : count_timers();
    working += seconds(whole_clock);
    Totals sum = {0};
    double in_jobs[2] = {0};
    double heavy_recorded = 0;
    for (int number = 0; number < STATES; number++) {
        Totals totals = stop(number);
        sum = (Totals){"", sum.all + totals.all, sum.in_job + totals.in_job, 0,
                       sum.strangers + totals.strangers};
        in_jobs[number % 2] += states[number].in_jobs;
        heavy_recorded += number % 2 ? totals.in_job : 0;
        lua_close(states[number].L);
    }
    double spent = seconds(whole_clock) - began;
    printf("{\"timers\":%d,\"threads\":%d,\"recorded\":%f,\"spent\":%f,\"unrecorded\":%f,"
           "\"strangers\":%d,"
           "\"in_jobs\":%f,\"recorded_in_jobs\":%f,\"heavy_spent\":%f,\"heavy_recorded\":%f}\n",
           timers, pool ? WORKERS + 1 : 1, sum.all, spent, spent - working, sum.strangers,
           in_jobs[0] + in_jobs[1], sum.in_job, in_jobs[1], heavy_recorded);
}

static atomic_bool collected;

/* The host has not said that the state has moved here. */
static void *collect_elsewhere(void *unused) {
    lua_State *coroutine = lua_newthread(states[0].L);
    lua_getglobal(coroutine, "collect");
    check(lua_resume(coroutine, NULL, 0, &(int){0}));
    collected = true;
    return unused;
}

static void run_collections(void) {
    open_state(0);
    lua_State *volatile L = states[0].L;
    check(luaL_dostring(L, "kept = {} for i = 1, 200000 do kept[i] = {} end"));
    start(0, (lprof_CpuOptions){0});
    pthread_t thread;
    check(pthread_create(&thread, NULL, collect_elsewhere, NULL));
    while (!collected) {
    }
    pthread_join(thread, NULL);
    Totals idle = stop(0);
    start(0, (lprof_CpuOptions){0});
    for (double end = seconds(own_clock) + 0.1; seconds(own_clock) < end;)
        lua_gc(L, LUA_GCCOLLECT, 0);
    Totals host = stop(0);
    lua_close(L);
    printf("{\"idle_in_collector\":%f,\"host_in_collector\":%f}\n", idle.in_collector / idle.all,
           host.in_collector / host.all);
}

static void *do_one_job(void *unused) {
    check(lprof_attach_thread(states[0].L));
    run_job(0);
    return unused;
}

static void run_brief_threads(void) {
    open_state(0);
    double began = seconds(CLOCK_PROCESS_CPUTIME_ID);
    start(0, (lprof_CpuOptions){0});
    for (int job = 0; job < STATES / 2; job++)
        run_on_threads(1, do_one_job);
    Totals totals = stop(0);
    lua_close(states[0].L);
    printf("{\"recorded\":%f,\"in_jobs\":%f,\"spent\":%f}\n", totals.all, states[0].in_jobs,
           seconds(CLOCK_PROCESS_CPUTIME_ID) - began);
}

int main(int count, char **arguments) {
    check(count != 2);
    if (strcmp(arguments[1], "elsewhere") == 0)
        run_collections();
    else if (strcmp(arguments[1], "brief") == 0)
        run_brief_threads();
    else
        run_crowd(arguments[1]);
    return 0;
}
