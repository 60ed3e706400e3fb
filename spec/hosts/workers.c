/* A host with many states and threads. Its first argument picks a scene, which saves profiles under
 * the directory in the second, and prints what its own clocks measured. */
#include <dirent.h>
#include <dlfcn.h>
#include <lauxlib.h>
#include <lprof.h>
#include <lualib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { THREADS = 8 };

#ifndef CYCLES
#define CYCLES 1000
#endif

static const char *directory;

static void check(int code) {
    if (code) {
        (void)fprintf(stderr, "%s\n", lprof_strerror(code));
        exit(1);
    }
}

static double cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

typedef struct {
    lua_State *L;
    lprof_Recording *recording;
    int number;
    double spent;
} Script;

static Script open_script(int number, int native) {
    Script script = {luaL_newstate(), NULL, number};
    luaL_openlibs(script.L);
    const char *source = "function work_%d(n) for i = 1, n do local _ = ('x'):rep(i %% 9) end end";
    check(luaL_dostring(script.L, lua_pushfstring(script.L, source, number)));
    check(lprof_start_cpu(script.L, &(lprof_CpuOptions){sizeof(lprof_CpuOptions), .native = native},
                          &script.recording));
    return script;
}

static void run(Script *script, int rounds) {
    double start = cpu_time();
    lua_settop(script->L, 0);
    lua_getglobal(script->L, lua_pushfstring(script->L, "work_%d", script->number));
    lua_pushinteger(script->L, rounds);
    check(lua_pcall(script->L, 1, 0, 0));
    script->spent += cpu_time() - start;
}

static void finish(Script *script) {
    lprof_Result *profile;
    check(lprof_stop(script->recording, &profile));
    check(
        lprof_save(profile, lua_pushfstring(script->L, "%s/%d.lprof", directory, script->number)));
    lprof_free(profile);
    lua_close(script->L);
    printf("%d %f\n", script->number, script->spent);
}

static void on_threads(size_t count, void *(*job)(void *)) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < count; i++)
        check(pthread_create(&threads[i], NULL, job, (void *)i));
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void share_a_thread(void) {
    Script scripts[] = {open_script(0, 0), open_script(1, 0)};
    while (scripts[0].spent < 0.3) {
        run(&scripts[0], 7000);
        run(&scripts[1], 19000);
    }
    finish(&scripts[0]);
    finish(&scripts[1]);
}

/* Reading the clock lets the kernel switch threads between its ticks. Without perf events, a thread
 * that did so often could miss many ticks in a row, so each run outlasts one. */
static void *own_a_state(void *number) {
    Script script = open_script((int)(size_t)number, (int)((size_t)number % 2));
    while (script.spent < 0.15 + 0.02 * script.number)
        run(&script, 200000);
    finish(&script);
    return NULL;
}

static Script travellers[2];
static pthread_mutex_t turns[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

/* Jobs are shorter than the interval. */
static void *take_turns(void *number) {
    for (size_t turn = (size_t)number; cpu_time() < 0.3; turn++) {
        pthread_mutex_lock(&turns[turn % 2]);
        check(lprof_attach_thread(travellers[turn % 2].L));
        run(&travellers[turn % 2], turn % 2 ? 6000 : 2000);
        pthread_mutex_unlock(&turns[turn % 2]);
    }
    return NULL;
}

static void move_between_threads(void) {
    travellers[0] = open_script(0, 0);
    travellers[1] = open_script(1, 0);
    on_threads(4, take_turns);
    finish(&travellers[0]);
    finish(&travellers[1]);
}

static atomic_int profiling = 2;

static void *load_or_profile(void *number) {
    if ((size_t)number < 2) {
        own_a_state((void *)(2 * (size_t)number + 1));
        profiling--;
    }
    while (profiling) {
        void *library = dlopen("libresolv.so.2", RTLD_NOW);
        check(!library || dlclose(library));
    }
    return NULL;
}

static int count_kernel_objects(void) {
    int count = 0;
    DIR *descriptors = opendir("/proc/self/fd");
    while (readdir(descriptors))
        count++;
    closedir(descriptors);
    FILE *timers = fopen("/proc/self/timers", "r");
    for (int byte; timers && (byte = fgetc(timers)) != EOF;)
        count += byte == '\n';
    return timers && fclose(timers) ? -1 : count;
}

static void *cycle(void *number) {
    for (int round = 0; round < CYCLES / THREADS; round++) {
        Script script = open_script((int)(size_t)number, round % 2);
        lprof_Result *results[2];
        check(lprof_start_alloc(script.L, NULL, NULL));
        check(lprof_start_cpu(script.L, &(lprof_CpuOptions){.interval = 0.0001, .clock = "wall"},
                              NULL));
        run(&script, 3000);
        lprof_frame(script.L);
        check(lprof_snapshot(script.L, NULL, &results[0]));
        if (round % 3)
            check(lprof_stop(script.recording, &results[1]));
        lua_close(script.L);
        if (round % 3 == 0)
            check(lprof_stop(script.recording, &results[1]));
        lprof_free(results[0]);
        lprof_free(results[1]);
    }
    return NULL;
}

int main(int count, char **arguments) {
    check(count != 3);
    directory = arguments[2];
    Script first = open_script(0, 1); /* libunwind keeps a pipe once it is loaded */
    check(lprof_stop(first.recording, NULL));
    lua_close(first.L);
    int before = count_kernel_objects();
    if (strcmp(arguments[1], "share") == 0)
        share_a_thread();
    else if (strcmp(arguments[1], "own") == 0)
        on_threads(THREADS, own_a_state);
    else if (strcmp(arguments[1], "move") == 0)
        move_between_threads();
    else if (strcmp(arguments[1], "load") == 0)
        on_threads(4, load_or_profile);
    else
        on_threads(THREADS, cycle);
    return count_kernel_objects() != before;
}
