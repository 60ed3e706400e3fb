/* What the specs need from C: clocks of their own, blocking calls, fork and a host's habits. */
#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../hosts/any_lua.h"

static double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int cpu_time(lua_State *L) {
    lua_pushnumber(L, seconds(CLOCK_THREAD_CPUTIME_ID));
    return 1;
}

static int wall_time(lua_State *L) {
    lua_pushnumber(L, seconds(CLOCK_MONOTONIC));
    return 1;
}

/* Computes for so many seconds of CPU time, nearly all in user mode. */
static int spin(lua_State *L) {
    double end = seconds(CLOCK_THREAD_CPUTIME_ID) + luaL_checknumber(L, 1);
    while (seconds(CLOCK_THREAD_CPUTIME_ID) < end) {
        for (volatile int i = 0; i < 50000; i++) {
        }
    }
    return 0;
}

static int spin_then_fail(lua_State *L) {
    spin(L);
    return luaL_error(L, "failed on purpose");
}

/* Makes short system calls for so many seconds of CPU time. */
static int spin_in_kernel(lua_State *L) {
    static char buffer[1 << 16];
    double end = seconds(CLOCK_THREAD_CPUTIME_ID) + luaL_checknumber(L, 1);
    int source = open("/dev/urandom", O_RDONLY);
    while (seconds(CLOCK_THREAD_CPUTIME_ID) < end && read(source, buffer, sizeof buffer) > 0) {
    }
    close(source);
    return 0;
}

/* Returns false if it was interrupted. */
static int wait_once(lua_State *L) {
    lua_pushboolean(L, poll(NULL, 0, (int)luaL_checkinteger(L, 1)) == 0);
    return 1;
}

/* Starts over after each interruption, and returns how many there were. */
static int wait_stubbornly(lua_State *L) {
    int interruptions = 0;
    while (poll(NULL, 0, (int)luaL_checkinteger(L, 1)) < 0 && interruptions < 100)
        interruptions++;
    lua_pushinteger(L, interruptions);
    return 1;
}

/* Resumes the coroutine in list[1], which therefore is neither an argument nor an upvalue. */
static int resume_first(lua_State *L) {
    lua_rawgeti(L, 1, 1);
    lua_State *coroutine = lua_tothread(L, -1);
    lua_pop(L, 1);
    int results;
    if (lua_resume(coroutine, L, 0, &results) > LUA_YIELD)
        return luaL_error(L, "%s", lua_tostring(coroutine, -1));
    return 0;
}

static int call_on_new_thread(lua_State *L) {
    lua_State *thread = lua_newthread(L);
    lua_pushvalue(L, 1);
    lua_xmove(L, thread, 1);
    lua_pushboolean(L, lua_pcall(thread, 0, 0, 0) == LUA_OK);
    return 1;
}

static int fork_process(lua_State *L) {
    (void)fflush(NULL);
    lua_pushinteger(L, fork());
    return 1;
}

static int process_id(lua_State *L) {
    lua_pushinteger(L, getpid());
    return 1;
}

/* Returns the child's wait status. */
static int wait_for(lua_State *L) {
    int status = -1;
    while (waitpid((pid_t)luaL_checkinteger(L, 1), &status, 0) < 0 && errno == EINTR) {
    }
    lua_pushinteger(L, status);
    return 1;
}

static int interrupt_self(lua_State *L) {
    (void)raise((int)luaL_optinteger(L, 1, SIGINT));
    return 0;
}

static int block_sigurg(lua_State *L) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    sigprocmask(lua_toboolean(L, 1) ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
    return 0;
}

static volatile sig_atomic_t signals_seen;

static void count_signal(int number) {
    (void)number;
    signals_seen++;
}

static int handle_sigurg(lua_State *L) {
    (void)L;
    struct sigaction action = {.sa_handler = count_signal};
    sigaction(SIGURG, &action, NULL);
    return 0;
}

/* Returns how many signals handle_sigurg's handler has seen. */
static int raise_sigurg(lua_State *L) {
    (void)raise(SIGURG);
    lua_pushinteger(L, signals_seen);
    return 1;
}

/* Takes a size, a metatable or nil, and the user values. */
static int new_userdata(lua_State *L) {
    int values = lua_gettop(L) - 2;
    lua_newuserdatauv(L, (size_t)luaL_checkinteger(L, 1), values);
    lua_pushvalue(L, 2);
    lua_setmetatable(L, -2);
    for (int i = 1; i <= values; i++) {
        lua_pushvalue(L, i + 2);
        lua_setiuservalue(L, -2, i);
    }
    return 1;
}

static int new_c_closure(lua_State *L) {
    lua_pushcclosure(L, cpu_time, lua_gettop(L));
    return 1;
}

static int make_ref(lua_State *L) {
    lua_pushinteger(L, luaL_ref(L, LUA_REGISTRYINDEX));
    return 1;
}

/* Gives up root, and has two system calls refused, or with true punished by death. */
static int lock_down(lua_State *L) {
    enum { NOBODY = 65534 };
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K,
                 lua_toboolean(L, 1) ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if ((geteuid() == 0 && setuid(NOBODY)) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        return luaL_error(L, "cannot lock down");
    return 0;
}

int luaopen_native(lua_State *L);

int luaopen_native(lua_State *L) {
    static const luaL_Reg FUNCTIONS[] = {
        {"cpu_time", cpu_time},
        {"wall_time", wall_time},
        {"spin", spin},
        {"spin_then_fail", spin_then_fail},
        {"spin_in_kernel", spin_in_kernel},
        {"wait_once", wait_once},
        {"wait_stubbornly", wait_stubbornly},
        {"resume_first", resume_first},
        {"call_on_new_thread", call_on_new_thread},
        {"fork", fork_process},
        {"process_id", process_id},
        {"wait_for", wait_for},
        {"interrupt_self", interrupt_self},
        {"block_sigurg", block_sigurg},
        {"handle_sigurg", handle_sigurg},
        {"raise_sigurg", raise_sigurg},
        {"userdata", new_userdata},
        {"c_closure", new_c_closure},
        {"ref", make_ref},
        {"lock_down", lock_down},
        {NULL, NULL},
    };
    luaL_newlib(L, FUNCTIONS);
    return 1;
}
