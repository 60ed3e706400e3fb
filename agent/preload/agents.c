#include "agent/preload/agents.h"

#include "agent/preload/joint_load.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    _Atomic(const LuaLibrary *) lua;
    _Atomic(const Agent *) agent;
    atomic_bool has_failed;
} agents[MINOR_VERSIONS];

static bool is_served(const LuaLibrary *lua) {
    const LuaLibrary *served = agents[lua->minor_version].lua;
    return served && served->functions[CLOSE] == lua->functions[CLOSE];
}

const Agent *agent_if_loaded(const LuaLibrary *lua) {
    return is_served(lua) ? agents[lua->minor_version].agent : NULL;
}

/* The command names the library of each version in a variable. Threads may get here together. */
const Agent *agent_load(const LuaLibrary *lua) {
    int version = lua->minor_version;
    atomic_compare_exchange_strong(&agents[version].lua, &(const LuaLibrary *){NULL}, lua);
    if (!is_served(lua) || agents[version].agent)
        return agent_if_loaded(lua);
    char variable[32];
    (void)snprintf(variable, sizeof variable, "LPROF_EXEC_5%d", version);
    const char *path = agents[version].has_failed ? NULL : secure_getenv(variable);
    void *library = path ? load_jointly(lua->path, path) : NULL;
    const Agent *agent = library ? dlsym(library, AGENT_SYMBOL) : NULL;
    library_being_served = lua;
    if (agent && agent->open())
        agents[version].agent = agent;
    else
        agents[version].has_failed = true;
    library_being_served = NULL;
    dlerror();
    return agent_if_loaded(lua);
}

void agents_state_missed(void) {
    for (size_t i = 0; i < MINOR_VERSIONS; i++) {
        if (agents[i].agent)
            agents[i].agent->state_missed();
    }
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
