/* A program that embeds Lua, knows nothing of lprof and ignores LUA_INIT. Its scripts get a table
 * `host`, with which they do what real hosts do. It is also built with a static Lua, and as a
 * plugin. usage: unaware SCRIPT [bare]    with `bare`, the script runs in no protected call */
#include "any_lua.h"

#include <elf.h>
#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static lua_State *new_state(void);

static void check(lua_State *L, int status) {
    if (status != LUA_OK && status != LUA_YIELD) {
        (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
        exit(1);
    }
}

static void *run_in_new_state(void *source) {
    lua_State *L = new_state();
    check(L, luaL_dostring(L, source));
    lua_close(L);
    return NULL;
}

/* run(source), in a state of its own on this thread. */
static int run(lua_State *L) {
    run_in_new_state((void *)luaL_checkstring(L, 1));
    return 0;
}

static void *run_after_a_pause(void *source) {
    usleep(10000);
    return run_in_new_state(source);
}

/* spawn(source [, pauses_first]), the same on a new thread, for join. */
static int spawn(lua_State *L) {
    void *(*body)(void *) = lua_toboolean(L, 2) ? run_after_a_pause : run_in_new_state;
    pthread_t *thread = lua_newuserdatauv(L, sizeof *thread, 0);
    pthread_create(thread, NULL, body, (void *)luaL_checkstring(L, 1));
    return 1;
}

static int join(lua_State *L) {
    pthread_join(*(pthread_t *)lua_touserdata(L, 1), NULL);
    return 0;
}

enum { MOST_STATES = 32, WORKERS = 2 };

typedef struct {
    lua_State *states[MOST_STATES];
    int count;
    int jobs_left;
    pthread_mutex_t lock;
} Pool;

static void *work(void *context) {
    Pool *pool = context;
    for (bool more = true; more; usleep(100)) {
        pthread_mutex_lock(&pool->lock);
        more = pool->jobs_left > 0;
        if (more) {
            lua_State *L = pool->states[--pool->jobs_left % pool->count];
            lua_getglobal(L, "job");
            check(L, lua_pcall(L, 0, 0, 0));
        }
        pthread_mutex_unlock(&pool->lock);
    }
    return NULL;
}

/* pool(source, states, jobs): workers that block all signals take turns to call each state's `job`.
 */
static int run_pool(lua_State *L) {
    Pool pool = {.count = (int)luaL_checkinteger(L, 2),
                 .jobs_left = (int)luaL_checkinteger(L, 3),
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    for (int i = 0; i < pool.count; i++) {
        pool.states[i] = new_state();
        check(pool.states[i], luaL_dostring(pool.states[i], luaL_checkstring(L, 1)));
    }
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask);
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, &pool);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    for (int i = 0; i < pool.count; i++)
        lua_close(pool.states[i]);
    return 0;
}

/* schedule(coroutines) resumes each from C, where no Lua stack shows it. */
static int schedule(lua_State *L) {
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) == LUA_TTHREAD; i++) {
        lua_State *coroutine = lua_tothread(L, -1);
        lua_pop(L, 1);
        check(coroutine, lua_resume(coroutine, L, 0, &(int){0}));
    }
    return 0;
}

static int thread_clock(lua_State *L) {
    struct timespec now;
    clock_gettime(lua_toboolean(L, 1) ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID, &now);
    lua_pushnumber(L, (lua_Number)now.tv_sec + (lua_Number)now.tv_nsec / 1e9);
    return 1;
}

/* wait(seconds) gives whether it was interrupted. Even a pause does that to this call. */
static int wait_for_nothing(lua_State *L) {
    int events = epoll_create1(EPOLL_CLOEXEC);
    lua_pushboolean(L, epoll_wait(events, &(struct epoll_event){0}, 1,
                                  (int)(1000 * luaL_checknumber(L, 1))) < 0);
    close(events);
    return 1;
}

static int fork_process(lua_State *L) {
    (void)fflush(stdout);
    lua_pushinteger(L, fork());
    return 1;
}

static int reap(lua_State *L) {
    (void)L;
    while (wait(NULL) > 0 || errno == EINTR) {
    }
    return 0;
}

static int exit_at_once(lua_State *L) {
    _exit((int)luaL_checkinteger(L, 1));
}

static int replace_program(lua_State *L) {
    execl("/bin/sh", "sh", "-c", luaL_checkstring(L, 1), NULL);
    return 0;
}

/* linger(command) runs it in a child that first stays a while in this process's own memory, as
 * the child of posix_spawn may on a busy machine. */
static int linger_and_exec(void *command) {
    nanosleep(&(struct timespec){.tv_nsec = 20L * 1000 * 1000}, NULL);
    for (clock_t began = clock(); clock() - began < CLOCKS_PER_SEC / 200;) {
    }
    return execl("/bin/sh", "sh", "-c", command, NULL);
}

static int linger(lua_State *L) {
    static _Alignas(16) char stack[1 << 18];
    clone(linger_and_exec, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD,
          (void *)luaL_checkstring(L, 1));
    return reap(L);
}

static int process_id(lua_State *L) {
    lua_pushinteger(L, getpid());
    return 1;
}

/* raise(signal [, process]) */
static int send_signal(lua_State *L) {
    kill((pid_t)luaL_optinteger(L, 2, getpid()), (int)luaL_checkinteger(L, 1));
    return 0;
}

/* exec_signalled(signal) has a child send it, stays out of Lua until it has come, and then execs.
 */
static int replace_program_when_signalled(lua_State *L) {
    pid_t child = fork();
    if (!child)
        _exit(kill(getppid(), (int)luaL_checkinteger(L, 1)));
    while (!waitpid(child, NULL, WNOHANG)) {
    }
    return execl("/bin/true", "true", NULL);
}

static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;

static void take_fork_lock(void) {
    pthread_mutex_lock(&fork_lock);
}

/* forbid_fork() holds a lock that its own fork handler takes. */
static int forbid_fork(lua_State *L) {
    (void)L;
    take_fork_lock();
    return pthread_atfork(take_fork_lock, NULL, NULL);
}

static void exit_from_handler(int number) {
    _exit(number);
}

/* exit_soon() calls _exit from a signal handler, which most likely interrupts malloc. */
static int exit_soon(lua_State *L) {
    enum { LARGE = 5000 };
    (void)L;
    (void)signal(SIGALRM, exit_from_handler);
    ualarm(10000, 0);
    for (void *volatile block;; free(block))
        block = malloc(LARGE);
    return 0;
}

/* leave(source) ends this thread, and runs the source on a new one. */
static int end_thread(lua_State *L) {
    pthread_create(&(pthread_t){0}, NULL, run_in_new_state, (void *)luaL_checkstring(L, 1));
    syscall(SYS_exit, 0);
    return 0;
}

static int count_signals;

static void note_signal(int number) {
    (void)number;
    count_signals++;
}

/* signals() starts to count SIGINT and SIGRTMIN, and gives how many have come. */
static int signals(lua_State *L) {
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_signal}, NULL);
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = note_signal}, NULL);
    lua_pushinteger(L, *(volatile int *)&count_signals);
    return 1;
}

/* dump(path) writes a small core file of this process: its heap, and where its constants lie. */
static int dump(lua_State *L) {
    static Elf64_Phdr segments[256];
    Elf64_Ehdr header = {ELFMAG "\2\1\1", ET_CORE, .e_phoff = sizeof header,
                         .e_phentsize = sizeof *segments};
    FILE *core = fopen(luaL_checkstring(L, 1), "w");
    FILE *maps = fopen("/proc/self/maps", "r");
    uint64_t offset = sizeof header + sizeof segments;
    char line[4096];
    while (core && maps && fgets(line, sizeof line, maps) && header.e_phnum < 256) {
        char *rest;
        uint64_t start = strtoul(line, &rest, 16);
        uint64_t size = strtoul(rest + 1, &rest, 16) - start;
        bool is_heap = strstr(line, "[heap]");
        if (is_heap || (rest[2] != 'w' && strchr(line, '/')))
            segments[header.e_phnum++] = (Elf64_Phdr){PT_LOAD, is_heap ? PF_W : PF_X, offset, start,
                                                      0,       is_heap ? size : 0,    size};
        offset += is_heap ? size : 0;
    }
    bool written = core && fwrite(&header, sizeof header, 1, core) &&
                   fwrite(segments, sizeof segments, 1, core);
    for (size_t i = 0; written && i < header.e_phnum; i++)
        written = !segments[i].p_filesz ||
                  fwrite((void *)segments[i].p_vaddr, segments[i].p_filesz, 1, core);
    lua_pushboolean(L, core && maps && !fclose(maps) && !fclose(core) && written);
    return 1;
}

static lua_State *new_state(void) {
    static const luaL_Reg HOST[] = {{"run", run},
                                    {"spawn", spawn},
                                    {"join", join},
                                    {"pool", run_pool},
                                    {"schedule", schedule},
                                    {"clock", thread_clock},
                                    {"wait", wait_for_nothing},
                                    {"fork", fork_process},
                                    {"reap", reap},
                                    {"exit", exit_at_once},
                                    {"exec", replace_program},
                                    {"linger", linger},
                                    {"pid", process_id},
                                    {"raise", send_signal},
                                    {"exec_signalled", replace_program_when_signalled},
                                    {"forbid_fork", forbid_fork},
                                    {"exit_soon", exit_soon},
                                    {"leave", end_thread},
                                    {"signals", signals},
                                    {"dump", dump},
                                    {NULL, NULL}};
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    luaL_newlib(L, HOST);
    lua_setglobal(L, "host");
    return L;
}

int main(int count, char **words) {
    /* Where only ancestors may read a process, the specs' other children need this. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    lua_State *L = new_state();
    check(L, luaL_loadfile(L, words[1]));
    if (count > 2)
        lua_call(L, 0, 0);
    else
        check(L, lua_pcall(L, 0, 0, 0));
    lua_close(L);
    return 0;
}
