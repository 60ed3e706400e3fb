/* No lock is held here, since a caller may hold the dynamic loader's. */
#include "agent/preload/libraries.h"

#include "agent/preload/joint_load.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MINOR_VERSIONS = 10, MOST_MODULES = 4096 };

/* The code of a module, and the Lua that it calls. */
typedef struct Caller Caller;
struct Caller {
    uintptr_t start;
    uintptr_t end;
    LuaLibrary lua;
    const Caller *next;
};

static _Atomic(const Caller *) callers;

/* lprof.so is loaded once for each version, and serves the first library of that version. */
static struct {
    _Atomic(const LuaLibrary *) lua;
    _Atomic(const Agent *) agent;
} agents[MINOR_VERSIONS];

static _Thread_local const LuaLibrary *being_served;

typedef struct {
    uintptr_t address; /* what to look for; or 0 and then `skipped` */
    size_t skipped;
    uintptr_t start;
    uintptr_t end;
    const char *path;
} ModuleSearch;

static int match_module(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    ModuleSearch *search = context;
    bool found = !search->address && !search->skipped--;
    for (size_t i = 0; i < module->dlpi_phnum && search->address && !found; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        search->start = module->dlpi_addr + segment->p_vaddr;
        search->end = search->start + segment->p_memsz;
        found = segment->p_type == PT_LOAD && search->address >= search->start &&
                search->address < search->end;
    }
    search->path = found ? module->dlpi_name : NULL;
    return found;
}

/* What a module or its dependencies define. The program's own handle would find this library. */
static void *find_in_module(const char *path, const char *name) {
    void *handle = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *symbol = handle ? dlsym(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    return symbol;
}

/* Every Lua has it, and this library does not. */
#define LANDMARK "lua_gettop"

static void *find_in_any_module(void) {
    void *symbol = NULL;
    for (size_t i = 0; !symbol && i < MOST_MODULES; i++) {
        ModuleSearch search = {.skipped = i};
        if (!dl_iterate_phdr(match_module, &search))
            break;
        symbol = find_in_module(search.path, LANDMARK);
    }
    return symbol;
}

/* As the loader does, this prefers a global Lua to the caller's own, unless that has symbol
 * versions. */
static void *find_landmark(const char *callers_path) {
    void *unversioned = dlvsym(RTLD_NEXT, LANDMARK, "no such version");
    void *own = unversioned ? unversioned : find_in_module(callers_path, LANDMARK);
    own = own ? own : dlsym(RTLD_NEXT, LANDMARK);
    return own ? own : find_in_any_module();
}

static bool describe_library(const void *landmark, LuaLibrary *lua) {
    static const char *const NAMES[LUA_FUNCTION_COUNT] = {
        "luaL_newstate", "lua_newstate", "lua_close", "lua_callk", "lua_pcallk", "lua_resume"};
    static const char IDENTITY[] = "$LuaVersion: Lua 5.";
    Dl_info found;
    void *handle = landmark && dladdr(landmark, &found)
                       ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;
    if (!handle)
        return false;
    lua->path = found.dli_fname;
    for (LuaFunction function = 0; function < LUA_FUNCTION_COUNT; function++)
        lua->functions[function] = dlsym(handle, NAMES[function]);
    const char *identity = dlsym(handle, "lua_ident");
    if (identity && strncmp(identity, IDENTITY, strlen(IDENTITY)) == 0)
        lua->minor_version = (unsigned char)(identity[strlen(IDENTITY)] - '0') % MINOR_VERSIONS;
    return true;
}

/* Code in no module, such as a JIT compiler's, counts by the page. */
static const LuaLibrary *add_caller(uintptr_t address) {
    enum { PAGE_SIZE = 4096 };
    ModuleSearch module = {address};
    if (!dl_iterate_phdr(match_module, &module))
        module = (ModuleSearch){.start = address / PAGE_SIZE * PAGE_SIZE,
                                .end = (address / PAGE_SIZE + 1) * PAGE_SIZE};
    Caller *caller = calloc(1, sizeof *caller);
    if (caller && being_served) {
        caller->lua = *being_served;
    } else if (!caller || !describe_library(find_landmark(module.path), &caller->lua)) {
        free(caller);
        return NULL;
    }
    caller->start = module.start;
    caller->end = module.end;
    caller->next = callers;
    while (!atomic_compare_exchange_weak(&callers, &caller->next, caller)) {
    }
    return &caller->lua;
}

const LuaLibrary *library_used_by(const void *caller) {
    for (const Caller *each = callers; each; each = each->next) {
        if ((uintptr_t)caller >= each->start && (uintptr_t)caller < each->end)
            return &each->lua;
    }
    int saved_errno = errno;
    const LuaLibrary *lua = add_caller((uintptr_t)caller);
    dlerror();
    errno = saved_errno;
    return lua;
}

static bool is_served(const LuaLibrary *lua) {
    const LuaLibrary *served = agents[lua->minor_version].lua;
    return served && served->functions[CLOSE] == lua->functions[CLOSE];
}

const Agent *agent_if_loaded(const LuaLibrary *lua) {
    return is_served(lua) ? agents[lua->minor_version].agent : NULL;
}

/* The command names the library of each version in a variable. Threads may get here together. */
const Agent *agent_load(const LuaLibrary *lua) {
    atomic_compare_exchange_strong(&agents[lua->minor_version].lua, &(const LuaLibrary *){NULL},
                                   lua);
    if (!is_served(lua) || agents[lua->minor_version].agent)
        return agent_if_loaded(lua);
    static atomic_bool has_failed[MINOR_VERSIONS];
    char variable[32];
    (void)snprintf(variable, sizeof variable, "LPROF_EXEC_5%d", lua->minor_version);
    const char *path = has_failed[lua->minor_version] ? NULL : secure_getenv(variable);
    void *library = path ? load_jointly(lua->path, path) : NULL;
    const Agent *agent = library ? dlsym(library, AGENT_SYMBOL) : NULL;
    being_served = lua;
    if (agent && agent->open())
        agents[lua->minor_version].agent = agent;
    else
        has_failed[lua->minor_version] = true;
    being_served = NULL;
    dlerror();
    return agent_if_loaded(lua);
}

void agents_before_leaving(void) {
    for (size_t i = 0; i < MINOR_VERSIONS; i++) {
        if (agents[i].agent)
            agents[i].agent->before_leaving();
    }
}

void agents_after_failing_to_leave(void) {
    for (size_t i = 0; i < MINOR_VERSIONS; i++) {
        if (agents[i].agent)
            agents[i].agent->after_failing_to_leave();
    }
}
