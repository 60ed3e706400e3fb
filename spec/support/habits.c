/* What engines and servers do to their own process, for specs to do from Lua. */
#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "../hosts/any_lua.h"

enum { PAGE = 4096, STANDARD_SIGNALS = 32 };

static volatile sig_atomic_t signals_caught;

static void count_signal(int number) {
    (void)number;
    signals_caught++;
}

/* set_signals("default" | "ignore" | "catch") does so to all but SIGCHLD, which Lua's own calls
 * need. */
static int set_signals(lua_State *L) {
    void (*const handlers[])(int) = {SIG_DFL, SIG_IGN, count_signal};
    int choice = luaL_checkoption(L, 1, NULL, (const char *[]){"default", "ignore", "catch", NULL});
    for (int number = 1; number < STANDARD_SIGNALS; number++) {
        if (number != SIGCHLD && number != SIGSEGV && number != SIGBUS && number != SIGABRT)
            (void)signal(number, handlers[choice]);
    }
    return 0;
}

static int get_signals_caught(lua_State *L) {
    lua_pushinteger(L, signals_caught);
    return 1;
}

static int block_signals(lua_State *L) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(lua_toboolean(L, 1) ? SIG_BLOCK : SIG_UNBLOCK, &all, NULL);
    return 0;
}

/* Asks for the mask of signals many times, as a host that calls sigsetjmp does. */
static int save_signal_masks(lua_State *L) {
    (void)L;
    sigset_t mask;
    for (int i = 0; i < 1000; i++)
        sigprocmask(SIG_BLOCK, NULL, &mask);
    return 0;
}

/* Returns how many signals were waiting. */
static int read_signalfd(lua_State *L) {
    sigset_t all;
    sigfillset(&all);
    int descriptor = signalfd(-1, &all, SFD_NONBLOCK);
    int count = 0;
    for (struct signalfd_siginfo signal; read(descriptor, &signal, sizeof signal) > 0;)
        count++;
    close(descriptor);
    lua_pushinteger(L, count);
    return 1;
}

/* Waits a millisecond with every signal let in. Returns false if it was interrupted. */
static int wait_unmasked(lua_State *L) {
    sigset_t none;
    sigemptyset(&none);
    lua_pushboolean(L, ppoll(NULL, 0, &(struct timespec){0, 1000000}, &none) == 0);
    return 1;
}

static void *map_above_guard(size_t size) {
    char *pages =
        mmap(NULL, 16 * (size_t)PAGE + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + 16 * (size_t)PAGE, size, PROT_READ | PROT_WRITE);
    return pages + 16 * (size_t)PAGE;
}

static int set_signal_stack(lua_State *L) {
    size_t size = (size_t)luaL_checkinteger(L, 1);
    sigaltstack(&(stack_t){map_above_guard(size), 0, size}, NULL);
    return 0;
}

static int close_descriptors(lua_State *L) {
    (void)L;
    closefrom(STDERR_FILENO + 1);
    return 0;
}

/* Returns the descriptors of two connected sockets. */
static int socket_pair(lua_State *L) {
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
    lua_pushinteger(L, ends[0]);
    lua_pushinteger(L, ends[1]);
    return 2;
}

static int read_descriptor(lua_State *L) {
    char bytes[PAGE];
    ssize_t size = read((int)luaL_checkinteger(L, 1), bytes, sizeof bytes);
    lua_pushlstring(L, bytes, size > 0 ? (size_t)size : 0);
    return 1;
}

/* exec(path, ...) */
static int exec(lua_State *L) {
    const char *words[8] = {0};
    for (int i = 0; i < lua_gettop(L) && i < 7; i++)
        words[i] = luaL_checkstring(L, i + 1);
    (void)fflush(NULL);
    execvp(luaL_checkstring(L, 1), (char *const *)words);
    return luaL_error(L, "%s", strerror(errno));
}

static double monotonic_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int sleep_until(lua_State *L) {
    double due = luaL_checknumber(L, 1);
    struct timespec time = {(time_t)due, (long)((due - (double)(time_t)due) * 1e9)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR) {
    }
    return 0;
}

/* Computes until so many seconds have passed on the wall clock, and never enters the kernel. */
static void work(double seconds) {
    for (double end = monotonic_time() + seconds; monotonic_time() < end;) {
    }
}

static int work_for(lua_State *L) {
    work(luaL_checknumber(L, 1));
    return 0;
}

static struct {
    lua_State *coroutine;
    lua_State *resumer;
    int status;
} fiber;

static void run_fiber(void) {
    int results;
    fiber.status = lua_resume(fiber.coroutine, fiber.resumer, 0, &results);
}

static void *map_bare(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* on_fiber(f, "malloc" | "mmap" | "unguarded", size, unmarked) runs f in a coroutine, on a stack of
 * that size. `unmarked` spoils the mark at the stack's top, as in fibers that are not ucontext's.
 */
static int on_fiber(lua_State *L) {
    int source =
        luaL_checkoption(L, 2, NULL, (const char *[]){"malloc", "mmap", "unguarded", NULL});
    size_t size = (size_t)luaL_checkinteger(L, 3);
    ucontext_t here;
    ucontext_t there;
    lua_settop(L, 4);
    lua_State *coroutine = fiber.coroutine = lua_newthread(L);
    fiber.resumer = L;
    lua_pushvalue(L, 1);
    lua_xmove(L, coroutine, 1);
    char *volatile stack = (source == 0 ? malloc : source == 1 ? map_above_guard : map_bare)(size);
    getcontext(&there);
    there.uc_stack = (stack_t){stack, 0, size};
    there.uc_link = &here;
    makecontext(&there, run_fiber, 0);
    if (lua_toboolean(L, 4)) {
        /* The function returns into a jump to the real address, which a register keeps inverted. */
        extern char habits_return[] __attribute__((visibility("hidden")));
        uintptr_t *top = (uintptr_t *)there.uc_mcontext.gregs[REG_RSP];
        there.uc_mcontext.gregs[REG_R12] = ~(greg_t)*top;
        *top = (uintptr_t)habits_return;
    }
    swapcontext(&here, &there);
    if (source == 0)
        free(stack);
    return fiber.status == LUA_OK ? 0 : luaL_error(L, "%s", lua_tostring(coroutine, -1));
}

__asm__(
    ".pushsection .text\n.hidden habits_return\nhabits_return: not %r12\njmp *%r12\n.popsection");

/* below(bytes, f) calls f under a C frame of that size. */
static int below(lua_State *L) {
    size_t size = (size_t)luaL_checkinteger(L, 1);
    char frame[size];
    explicit_bzero(frame, size);
    lua_call(L, 0, 0);
    explicit_bzero(frame, 1);
    return 0;
}

static int run_source(lua_State *state, const char *source) {
    luaL_openlibs(state);
    if (luaL_dostring(state, source) == LUA_OK)
        return 0;
    (void)fprintf(stderr, "%s\n", lua_tostring(state, -1));
    abort();
}

/* Runs source in a state of its own. */
static int in_new_state(lua_State *L) {
    lua_State *state = luaL_newstate();
    run_source(state, luaL_checkstring(L, 1));
    lua_close(state);
    return 0;
}

enum { ARENA_SIZE = 16 << 20, MOST_THREADS = 8 };

static void *allocate_from_arena(void *ud, void *block, size_t old_size, size_t size) {
    char **next = ud;
    char *fresh = size ? *next : NULL;
    *next += (size + 15) / 16 * 16;
    return fresh && block ? memcpy(fresh, block, old_size < size ? old_size : size) : fresh;
}

/* in_arena(source, kept) runs source in a state that is never closed. All but the first `kept`
 * bytes of its memory are then taken away. */
static int in_arena(lua_State *L) {
    static char *next;
    size_t kept = (size_t)luaL_optinteger(L, 2, 0);
    char *arena = next = map_above_guard(ARENA_SIZE);
    run_source(lua_newstate(allocate_from_arena, &next), luaL_checkstring(L, 1));
    if (kept)
        mprotect(arena + kept, ARENA_SIZE - kept, PROT_NONE);
    else
        munmap(arena, ARENA_SIZE);
    return 0;
}

static pthread_barrier_t together;

static void *run_on_thread(void *source) {
    lua_State *state = luaL_newstate();
    pthread_barrier_wait(&together);
    run_source(state, source);
    pthread_barrier_wait(&together);
    lua_close(state);
    return NULL;
}

/* on_threads(count, source) runs source in that many states at once, and waits for them. */
static int on_threads(lua_State *L) {
    pthread_t threads[MOST_THREADS];
    unsigned count = (unsigned)luaL_checkinteger(L, 1);
    luaL_argcheck(L, count && count <= MOST_THREADS, 1, "too many");
    pthread_barrier_init(&together, NULL, count);
    for (unsigned i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run_on_thread, (void *)luaL_checkstring(L, 2));
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&together);
    return 0;
}

/* Its upvalues are the seconds to work for, and the bytes to allocate. */
static int trampoline(lua_State *L) {
    work(lua_tonumber(L, lua_upvalueindex(1)));
    lua_newuserdatauv(L, (size_t)lua_tointeger(L, lua_upvalueindex(2)), 0);
    return 0;
}

/* bind(seconds, bytes) makes a function as binding libraries do. */
static int bind_function(lua_State *L) {
    lua_pushcclosure(L, trampoline, 2);
    return 1;
}

static int to_light_userdata(lua_State *L) {
    lua_pushlightuserdata(L, (void *)(uintptr_t)luaL_checkinteger(L, 1));
    return 1;
}

int luaopen_habits(lua_State *L);

int luaopen_habits(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {
        {"set_signals", set_signals},
        {"signals_caught", get_signals_caught},
        {"block_signals", block_signals},
        {"save_signal_masks", save_signal_masks},
        {"read_signalfd", read_signalfd},
        {"wait_unmasked", wait_unmasked},
        {"set_signal_stack", set_signal_stack},
        {"close_descriptors", close_descriptors},
        {"socket_pair", socket_pair},
        {"read", read_descriptor},
        {"exec", exec},
        {"sleep_until", sleep_until},
        {"work_for", work_for},
        {"on_fiber", on_fiber},
        {"below", below},
        {"in_new_state", in_new_state},
        {"in_arena", in_arena},
        {"on_threads", on_threads},
        {"bind", bind_function},
        {"pointer", to_light_userdata},
        {NULL, NULL},
    };
    luaL_newlib(L, FUNCTIONS);
    return 1;
}
