#include "agent/termination.h"

#include "core/os/last_words.h"
#include "core/os/machine.h"
#include "core/runtime/state/running.h"

static struct {
    _Atomic(Runtime *) runtime;
    unsigned watchers; /* `lprof run` and lprof.auto may both be watching */
    StackBounds bounds;
    Chain chain;
} termination;

static bool may_begin(void) {
    const Runtime *runtime = termination.runtime;
    return runtime && !runtime->busy && !runtime->writing;
}

static void on_hook(lua_State *L, lua_Debug *event) {
    (void)L, (void)event;
    last_words_say();
}

static void ask_for_safe_point(const void *stop_context) {
    const Runtime *runtime = termination.runtime;
    if (!runtime)
        return;
    Interrupt interrupt = machine_interrupt(stop_context, termination.bounds);
    running_chain(runtime, &interrupt, &termination.chain);
    for (size_t i = 0; i < termination.chain.count; i++)
        lua_sethook(termination.chain.threads[i], on_hook,
                    LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

static void finish(void *unused) {
    (void)unused;
    Runtime *runtime = termination.runtime;
    if (runtime)
        runtime_finish_at_exit(runtime);
}

void termination_watch(Runtime *runtime) {
    static const LastWords WORDS = {may_begin, ask_for_safe_point, finish};
    if (termination.runtime && termination.runtime != runtime)
        return;
    termination.watchers++;
    termination.bounds = machine_stack();
    termination.runtime = runtime;
    last_words_watch(&WORDS);
}

void termination_unwatch(const Runtime *runtime) {
    if (termination.runtime != runtime || --termination.watchers)
        return;
    termination.runtime = NULL;
    last_words_unwatch();
}
