#include "core/vm/probe/identify.h"

#include "core/os/thread.h"
#include "core/vm/probe/calibrate.h"
#include "core/vm/probe/scratch.h"
#include "core/vm/probe/verify.h"

#include <stdio.h>
#include <string.h>

static char refusal[400];

/* "Lua 5.4.4". The running release may differ from the headers', so this asks the interpreter. */
static Span release_name(void) {
    const char *volatile identity = LUA_IDENTITY; /* weak, so possibly NULL */
    const char *name = identity ? strstr(identity, "Lua 5.") : NULL;
    if (!name)
        return span_of("another Lua");
    return (Span){name, strlen("Lua ") + strspn(name + strlen("Lua "), "0123456789.")};
}

static void refuse_version(void) {
    Span name = release_name();
    (void)snprintf(refusal, sizeof refusal,
                   "this lprof was built for " LUA_VERSION
                   ", but this is %.*s. lprof supports Lua 5.3.3 to 5.5, "
                   "with a build for each: `make install LUA=INTERPRETER`",
                   (int)name.size, name.bytes);
}

static void refuse_old_release(Span name) {
    (void)snprintf(refusal, sizeof refusal, "lprof needs Lua 5.3.3 or later, but this is %.*s",
                   (int)name.size, name.bytes);
}

static void refuse_build(const char *difference) {
    (void)snprintf(refusal, sizeof refusal,
                   "lprof cannot read this build of " LUA_VERSION
                   ", which differs from the headers that lprof was built with (%s). "
                   "Build lprof from the host's own Lua sources: `make BUILD=build-engine "
                   "LUA_INCDIR=DIR`, with the "
                   "host's -D flags in CPPFLAGS",
                   difference);
}

static void refuse_for_memory(void) {
    (void)snprintf(refusal, sizeof refusal, "not enough memory for lprof to check this Lua");
}

/* Lua's own check, which raises. Its message has "version" in it if that is what differs. */
static int compare_version(lua_State *L) {
    luaL_checkversion(L);
    return 0;
}

/* lua_absindex leaves a pseudo-index alone, and reads nothing through it. */
static bool has_our_registry_index(lua_State *L) {
    return lua_absindex(L, LUA_REGISTRYINDEX) == LUA_REGISTRYINDEX &&
           lua_absindex(L, LUA_REGISTRYINDEX + 1) != LUA_REGISTRYINDEX + 1;
}

static void examine_state(lua_State *L) {
    lua_pushcfunction(L, compare_version);
    int status = lua_pcall(L, 0, 0, 0);
    if (status == LUA_ERRMEM) {
        refuse_for_memory();
    } else if (status != LUA_OK) {
        if (strstr(lua_tostring(L, -1), "version"))
            refuse_version();
        else
            refuse_build("types of numbers");
    } else if (!has_our_registry_index(L)) {
        refuse_build("LUAI_MAXSTACK");
    } else {
        const char *difference = verify_layout(L);
        if (!scratch_stop_watching(L) || (!difference && !calibrate(L)))
            refuse_for_memory();
        else if (difference)
            refuse_build(difference);
    }
}

static bool is_early_53(Span name) {
    return span_is(name, "Lua 5.3.0") || span_is(name, "Lua 5.3.1") || span_is(name, "Lua 5.3.2");
}

static void examine(void) {
    void (*volatile check_version)(lua_State *, lua_Number, size_t) = luaL_checkversion_;
    Span name = release_name();
    if (is_early_53(name)) {
        refuse_old_release(name);
        return;
    }
    if (!check_version || (name.bytes[0] == 'L' && !span_starts_with(name, span_of(LUA_VERSION)))) {
        refuse_version();
        return;
    }
    lua_State *L = scratch_open();
    if (L)
        examine_state(L);
    else
        refuse_for_memory();
}

const char *vm_refusal(void) {
    static Once examined = ONCE_INIT;
    run_once(&examined, examine);
    return *refusal ? refusal : NULL;
}

void vm_open(lua_State *L) {
    if (vm_refusal())
        luaL_error(L, "%s", vm_refusal());
}
