/* The module `portable`: what the specs of the targets need from C. */
#include "portable.h"

#include <lauxlib.h>

#include "../../hosts/any_lua.h"

#ifdef _WIN32
#include <windows.h>

#include <tlhelp32.h>

static double seconds_of(FILETIME time) {
    return ((double)time.dwHighDateTime * 0x1p32 + (double)time.dwLowDateTime) / 1e7;
}

double thread_seconds(void) {
    FILETIME created, ended, kernel, user;
    GetThreadTimes(GetCurrentThread(), &created, &ended, &kernel, &user);
    return seconds_of(kernel) + seconds_of(user);
}

double wall_seconds(void) {
    LARGE_INTEGER count, frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    return (double)count.QuadPart / (double)frequency.QuadPart;
}

void sleep_for(double seconds) {
    Sleep((DWORD)(seconds * 1e3));
}

static lua_Integer bytes_in_page(void) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return system.dwPageSize;
}

static int thread_count(lua_State *L) {
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 entry = {.dwSize = sizeof entry};
    lua_Integer count = 0;
    for (BOOL found = Thread32First(snapshot, &entry); found;
         found = Thread32Next(snapshot, &entry))
        count += entry.th32OwnerProcessID == GetCurrentProcessId();
    CloseHandle(snapshot);
    lua_pushinteger(L, count);
    return 1;
}

/* while_loading(f) calls f with the loader's lock held, as it is in a DLL's constructor. */
static int while_loading(lua_State *L) {
    HMODULE ntdll = GetModuleHandleW(L"ntdll.dll");
    void *lock = GetProcAddress(ntdll, "LdrLockLoaderLock");
    void *unlock = GetProcAddress(ntdll, "LdrUnlockLoaderLock");
    ULONG_PTR cookie;
    ((LONG(WINAPI *)(ULONG, ULONG *, ULONG_PTR *))lock)(0, NULL, &cookie);
    int status = lua_pcall(L, 0, 1, 0);
    ((LONG(WINAPI *)(ULONG, ULONG_PTR))unlock)(0, cookie);
    return status == LUA_OK ? 1 : lua_error(L);
}
#else
#include <errno.h>
#include <time.h>
#include <unistd.h>

static double seconds_of(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double thread_seconds(void) {
    return seconds_of(CLOCK_THREAD_CPUTIME_ID);
}

double wall_seconds(void) {
    return seconds_of(CLOCK_MONOTONIC);
}

void sleep_for(double seconds) {
    struct timespec left = {(time_t)seconds, (long)((long long)(seconds * 1e9) % 1000000000)};
    while (nanosleep(&left, &left) < 0 && errno == EINTR) {
    }
}

static lua_Integer bytes_in_page(void) {
    return sysconf(_SC_PAGESIZE);
}
#endif

static int page_size(lua_State *L) {
    lua_pushinteger(L, bytes_in_page());
    return 1;
}

static int cpu_time(lua_State *L) {
    lua_pushnumber(L, thread_seconds());
    return 1;
}

static int wall_time(lua_State *L) {
    lua_pushnumber(L, wall_seconds());
    return 1;
}

static int sleep_in_c(lua_State *L) {
    sleep_for(luaL_checknumber(L, 1));
    return 0;
}

/* Each step counts after its call, so that the call is no tail call. */
static volatile unsigned steps;

__attribute__((noinline)) static void inner_step(void) {
    for (int i = 0; i < 5000000; i++)
        steps++;
}

__attribute__((noinline)) static void middle_step(void) {
    inner_step();
    steps++;
}

__attribute__((noinline)) static void outer_step(void) {
    middle_step();
    steps++;
}

/* busy(seconds) computes at the end of a chain of static functions. */
static int busy(lua_State *L) {
    double end = thread_seconds() + luaL_checknumber(L, 1);
    while (thread_seconds() < end)
        outer_step();
    return 0;
}

/* drive(coroutine) resumes it until it ends, as an engine's scheduler would. */
static int drive(lua_State *L) {
    lua_State *coroutine = lua_tothread(L, 1);
    int results, status;
    while ((status = lua_resume(coroutine, L, 0, &results)) == LUA_YIELD)
        lua_settop(coroutine, 0);
    return status == LUA_OK ? 0 : luaL_error(L, "%s", lua_tostring(coroutine, -1));
}

static struct {
    lua_Alloc allocate;
    void *context;
    lua_Integer live, blocks, bytes;
} counter;

static void *count_block(void *context, void *block, size_t old_size, size_t size) {
    void *result = counter.allocate(context, block, old_size, size);
    size_t held = block ? old_size : 0;
    if (result || !size)
        counter.live += (lua_Integer)size - (lua_Integer)held;
    if (result && size > held) {
        counter.blocks++;
        counter.bytes += (lua_Integer)size;
    }
    return result;
}

/* counting(f) calls f with an allocator that counts. That is gone before Lua unloads this code. */
static int counting(lua_State *L) {
    counter.live = counter.blocks = counter.bytes = 0;
    counter.allocate = lua_getallocf(L, &counter.context);
    lua_setallocf(L, count_block, counter.context);
    int status = lua_pcall(L, 0, 1, 0);
    lua_setallocf(L, counter.allocate, counter.context);
    return status == LUA_OK ? 1 : lua_error(L);
}

/* Inside `counting`: the heap's growth so far, and the blocks and bytes allocated. */
static int counts(lua_State *L) {
    lua_pushinteger(L, counter.live);
    lua_pushinteger(L, counter.blocks);
    lua_pushinteger(L, counter.bytes);
    return 3;
}

int luaopen_portable(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"cpu_time", cpu_time}, {"wall_time", wall_time}, {"sleep", sleep_in_c},
        {"busy", busy},         {"drive", drive},         {"counting", counting},
        {"counts", counts},     {"page_size", page_size}, {NULL, NULL}};
    luaL_newlib(L, functions);
#ifdef _WIN32
    static const luaL_Reg on_windows[] = {
        {"thread_count", thread_count}, {"while_loading", while_loading}, {NULL, NULL}};
    luaL_setfuncs(L, on_windows, 0);
#endif
    return 1;
}
