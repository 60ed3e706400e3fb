#include "core/runtime/state/safe_point.h"

static void on_hook(lua_State *L, lua_Debug *event) {
    LastErrors errors = thread_last_errors();
    Runtime *runtime = runtime_find(L);
    runtime_enter(runtime);
    lua_Hook programs_hook = vm_hook_disarm(&runtime->hook, L, event);
    runtime_leave(runtime);
    for (Module module = 0; module < MODULE_COUNT && !runtime->closed; module++) {
        if (runtime->at_safe_point[module])
            runtime->at_safe_point[module](runtime, L, event);
    }
    thread_restore_errors(errors);
    if (programs_hook)
        programs_hook(L, event);
}

bool safe_point_request(Runtime *runtime, lua_State *thread) {
    runtime->hook.ours = on_hook;
    return vm_hook_arm(&runtime->hook, thread);
}

bool safe_point_demand(Runtime *runtime, lua_State *thread) {
    bool armed = safe_point_request(runtime, thread);
    if (armed)
        vm_hook_hasten(thread);
    return armed;
}
