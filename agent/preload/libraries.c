/* No lock is held here, since a caller may hold the dynamic loader's. So the lists only grow. */
#include "agent/preload/libraries.h"

#include "core/os/interrupt.h"
#include "core/os/unversioned_symbol.h"
#include "core/vm/kinds.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MODULES = 4096, STATES_KEPT = 4093 };

/* The code of a module, and the Lua that it calls. */
typedef struct Caller Caller;
struct Caller {
    uintptr_t start;
    _Atomic uintptr_t end; /* 0 once the module is unloaded */
    bool is_module;
    const LuaLibrary *lua; /* NULL if it has none, and so is the caller of a tail call */
    Caller *next;
};

static _Atomic(Caller *) callers;
static _Atomic(const LuaLibrary *) libraries;

/* A tail call hides its caller, so a state's own library goes first. Two states may share a place.
 */
static struct {
    _Atomic uintptr_t global;
    _Atomic(const LuaLibrary *) lua;
} states[STATES_KEPT];

_Thread_local const LuaLibrary *library_being_served;

typedef struct {
    uintptr_t address; /* of the module to find; 0 to go by `index` */
    size_t index;
    uintptr_t start; /* of the segment that holds the address */
    uintptr_t end;
    const char *path;
} ModuleSearch;

static int match_module(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    ModuleSearch *search = context;
    bool found = !search->address && !search->index--;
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

static int real_dlclose(void *handle) {
    static int (*_Atomic next)(void *);
    if (!next)
        next = (int (*)(void *))dlsym(RTLD_NEXT, "dlclose");
    return next(handle);
}

int libraries_close(void *handle) {
    int result = real_dlclose(handle);
    for (Caller *each = callers; each; each = each->next) {
        ModuleSearch module = {each->start};
        if (each->is_module && each->end && !dl_iterate_phdr(match_module, &module))
            each->end = 0;
    }
    return result;
}

/* What a module or its dependencies define. The program's own handle would find this library. */
static void *find_in_module(const char *path, const char *name) {
    void *handle = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *symbol = handle ? dlsym(handle, name) : NULL;
    if (handle)
        real_dlclose(handle);
    return symbol;
}

/* Every Lua has it, and this library does not. */
#define LANDMARK "lua_gettop"

static int count_loads(struct dl_phdr_info *module, size_t size, void *count) {
    (void)size;
    *(uint64_t *)count = module->dlpi_adds;
    return 1;
}

static void *find_in_latest_module(void) {
    void *latest = NULL;
    for (size_t i = 0; i < MOST_MODULES; i++) {
        ModuleSearch search = {.index = i};
        if (!dl_iterate_phdr(match_module, &search))
            break;
        void *symbol = find_in_module(search.path, LANDMARK);
        latest = symbol ? symbol : latest;
    }
    return latest;
}

/* As the loader does, this prefers a global Lua to the caller's own, unless the global one has
 * symbol versions. */
static void *find_landmark(const char *callers_path) {
    void *landmark = next_unversioned_symbol(LANDMARK);
    landmark = landmark ? landmark : find_in_module(callers_path, LANDMARK);
    return landmark ? landmark : dlsym(RTLD_NEXT, LANDMARK);
}

static const LuaLibrary *add_library(const char *path) {
    static const char *const NAMES[LUA_FUNCTION_COUNT] = {
        "luaL_newstate", "lua_newstate", "lua_close", "lua_callk", "lua_pcallk", "lua_resume"};
    static const char IDENTITY[] = "$LuaVersion: Lua 5.";
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    LuaLibrary *lua = handle ? calloc(1, sizeof *lua) : NULL;
    if (!lua)
        return NULL;
    lua->path = path;
    for (LuaFunction function = 0; function < LUA_FUNCTION_COUNT; function++)
        lua->functions[function] = dlsym(handle, NAMES[function]);
    const char *identity = dlsym(handle, "lua_ident");
    if (identity && strncmp(identity, IDENTITY, strlen(IDENTITY)) == 0)
        lua->minor_version = (unsigned char)(identity[strlen(IDENTITY)] - '0') % MINOR_VERSIONS;
    lua->next = libraries;
    while (!atomic_compare_exchange_weak(&libraries, &lua->next, lua)) {
    }
    return lua;
}

static const LuaLibrary *library_at(const void *landmark) {
    Dl_info found;
    if (!landmark || !dladdr(landmark, &found))
        return NULL;
    for (const LuaLibrary *each = libraries; each; each = each->next) {
        if (each->path == found.dli_fname)
            return each;
    }
    return add_library(found.dli_fname);
}

/* Code in no module, such as a JIT compiler's, counts by the page. */
static const LuaLibrary *add_caller(uintptr_t address) {
    ModuleSearch module = {address};
    if (!dl_iterate_phdr(match_module, &module))
        module = (ModuleSearch){.start = address / SMALLEST_PAGE * SMALLEST_PAGE,
                                .end = (address / SMALLEST_PAGE + 1) * SMALLEST_PAGE};
    const LuaLibrary *lua =
        library_being_served ? library_being_served : library_at(find_landmark(module.path));
    Caller *caller = malloc(sizeof *caller);
    if (caller) {
        *caller = (Caller){module.start, module.end, module.path != NULL, lua, callers};
        while (!atomic_compare_exchange_weak(&callers, &caller->next, caller)) {
        }
    }
    return lua;
}

/* Failing all else: a plugin is likeliest to make its state soon after it has been loaded. */
static const LuaLibrary *latest_library(void) {
    static _Thread_local const LuaLibrary *latest;
    static _Thread_local uint64_t loads_then;
    uint64_t loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    if (!latest || loads != loads_then)
        latest = library_at(find_in_latest_module());
    loads_then = loads;
    return latest;
}

const LuaLibrary *library_for_new_state(const void *caller) {
    const Caller *known = callers;
    while (known && ((uintptr_t)caller < known->start || (uintptr_t)caller >= known->end))
        known = known->next;
    if (known && known->lua)
        return known->lua;
    int saved_errno = errno;
    const LuaLibrary *lua = known ? NULL : add_caller((uintptr_t)caller);
    lua = lua ? lua : latest_library();
    dlerror();
    errno = saved_errno;
    return lua;
}

static uintptr_t global_of(const struct lua_State *thread) {
    uintptr_t global;
    memcpy(&global, (const char *)thread + VM_GLOBAL_IN_ANY_THREAD, sizeof global);
    return global;
}

const LuaLibrary *library_of(const struct lua_State *thread, const void *caller) {
    uintptr_t global = global_of(thread);
    const LuaLibrary *lua = states[global % STATES_KEPT].lua;
    bool is_known = lua && states[global % STATES_KEPT].global == global &&
                    states[global % STATES_KEPT].lua == lua;
    return is_known ? lua : library_for_new_state(caller);
}

void library_note_state(const struct lua_State *thread, const LuaLibrary *lua) {
    uintptr_t global = global_of(thread);
    if (lua ? !lua->minor_version : states[global % STATES_KEPT].global != global)
        return;
    states[global % STATES_KEPT].lua = NULL;
    states[global % STATES_KEPT].global = global;
    states[global % STATES_KEPT].lua = lua;
}
