/* A host whose own use of threads and signals could clash with the sampler's. Its argument picks a
 * scene, which prints JSON. A scene that hangs is ended by an alarm. */
#include <lauxlib.h>
#include <lprof.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void check(int code) {
    if (code) {
        (void)fprintf(stderr, "failed with %d: %s\n", code, lprof_last_error());
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Spends its time in the kernel, with no cancellation point. */
static void spin(double seconds) {
    for (double end = now() + seconds; now() < end;)
        (void)getppid();
}

static int work(lua_State *L) {
    spin(luaL_checknumber(L, 1));
    return 0;
}

static void call_work(lua_State *L, double seconds) {
    lua_pushcfunction(L, work);
    lua_pushnumber(L, seconds);
    check(lua_pcall(L, 1, 0, 0));
}

static lua_State *state;
static lprof_Recording *recording;

static void *work_with_cancel_pending(void *unused) {
    check(lprof_start_cpu(state, NULL, &recording));
    check(pthread_cancel(pthread_self()));
    call_work(state, 0.3);
    return unused;
}

static void run_cancel(void) {
    pthread_t thread;
    void *result;
    check(pthread_create(&thread, NULL, work_with_cancel_pending, NULL));
    check(pthread_join(thread, &result));
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    check(waitpid(child, NULL, 0) != child);
    check(lprof_stop(recording, NULL));
    printf("{\"cancelled\":%s}\n", result == PTHREAD_CANCELED ? "true" : "false");
}

enum { RUNNERS = 3, LAPS = 10 };
static int batons[RUNNERS][2];
static double attaching; /* seconds in which the state was between two threads */

static void take_baton(size_t runner) {
    while (poll(&(struct pollfd){batons[runner][0], POLLIN, 0}, 1, -1) < 0) {
    }
    check(read(batons[runner][0], &(char){0}, 1) != 1);
}

static void *run_laps(void *runner) {
    for (int lap = 0; lap < LAPS; lap++) {
        take_baton((size_t)runner);
        spin(0.003);
        double began = now();
        check(lprof_attach_thread(state));
        attaching += now() - began;
        call_work(state, 0.02);
        check(write(batons[((size_t)runner + 1) % RUNNERS][1], "", 1) != 1);
    }
    return NULL;
}

static int add_stacks(void *total, const void *bytes, size_t size) {
    char *text = strndup(bytes, size);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
        *(double *)total += strtod(strrchr(line, ' '), NULL) / 1e6;
    free(text);
    return 0;
}

static void run_relay(void) {
    pthread_t threads[RUNNERS];
    for (size_t i = 0; i < RUNNERS; i++)
        check(pipe(batons[i]));
    check(lprof_start_cpu(state, &(lprof_CpuOptions){.clock = "wall"}, &recording));
    double began = now();
    check(write(batons[0][1], "", 1) != 1);
    for (size_t i = 1; i < RUNNERS; i++)
        check(pthread_create(&threads[i], NULL, run_laps, (void *)i));
    run_laps(NULL);
    take_baton(0);
    check(lprof_attach_thread(state));
    double spent = now() - began;
    double recorded = 0;
    lprof_Result *profile;
    check(lprof_stop(recording, &profile));
    check(lprof_write(profile, "folded", add_stacks, &recorded));
    lprof_free(profile);
    for (size_t i = 1; i < RUNNERS; i++)
        check(pthread_join(threads[i], NULL));
    printf("{\"recorded\":%f,\"spent\":%f,\"attaching\":%f}\n", recorded, spent, attaching);
}

static sigjmp_buf escape;
static volatile sig_atomic_t jumps;
static volatile sig_atomic_t handled;

static void on_urgent_data(int number) {
    (void)number;
    handled++;
    if (jumps)
        siglongjmp(escape, 1);
}

static void run_own_handler(void) {
    check(sigaction(SIGURG, &(struct sigaction){.sa_handler = on_urgent_data}, NULL));
    check(lprof_start_cpu(state, &(lprof_CpuOptions){.clock = "wall"}, &recording));
    check(lprof_stop(recording, NULL));
    check(lprof_start_cpu(state, NULL, &recording));
    jumps = true;
    for (volatile int i = 0; i < 3; i++) {
        if (!sigsetjmp(escape, true))
            check(raise(SIGURG));
    }
    jumps = false;
    int after_jumps = handled;
    int silent[2];
    timer_t timer;
    check(pipe(silent));
    check(timer_create(CLOCK_MONOTONIC,
                       &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG},
                       &timer));
    check(timer_settime(timer, 0, &(struct itimerspec){{0, 20000000}, {0, 20000000}}, NULL));
    long got = read(silent[0], &(char){0}, 1);
    check(timer_delete(timer));
    check(lprof_stop(recording, NULL));
    printf("{\"handled\":%d,\"read\":%ld}\n", after_jumps, got);
}

int main(int count, char **arguments) {
    check(count != 2);
    alarm(20);
    state = luaL_newstate();
    if (strcmp(arguments[1], "cancel") == 0)
        run_cancel();
    else if (strcmp(arguments[1], "relay") == 0)
        run_relay();
    else
        run_own_handler();
    lua_close(state);
    return 0;
}
