/* The functions of the C API for labels and zones. Those that begin something make the state's
 * runtime, so that what they begin is there for a recording that starts later. */
#include "core/runtime/recording/context_control.h"
#include "embed/errors.h"
#include "embed/lprof.h"
#include "embed/state.h"

#include <errno.h>

/* Asking Lua for the runtime would cost more than all the rest, so each thread keeps its latest. */
static THREAD_LOCAL struct {
    const lua_State *main;
    Runtime *runtime;
    size_t departures;
} latest;

/* A host may drop a state without closing it. A new one at its address lacks the mark. */
static inline Runtime *recall(const lua_State *L) {
    bool known =
        L && latest.main && latest.main == vm_main_thread(L) && vm_is_marked(latest.main) &&
        latest.departures == atomic_load_explicit(&registry_departures, memory_order_relaxed);
    return known ? latest.runtime : NULL;
}

/* Finds the runtime, and keeps it in `latest`. The main thread is given a context, since that sets
 * the mark which `recall` checks. */
static Status learn(lua_State *L, Runtime **runtime) {
    Status status = state_runtime(L, runtime);
    latest.main = !status && context_of(*runtime, (*runtime)->main) ? (*runtime)->main : NULL;
    latest.runtime = *runtime;
    latest.departures = registry_departures;
    return status;
}

EXPORTED int lprof_set_label(lua_State *L, const char *key, const char *value) {
    if (!key)
        return error_note_detail(EINVAL, "the label's key is NULL");
    if (!label_key_is_valid(span_of(key)))
        return error_note_format(EINVAL, "a label's key must not be empty or start with '(': '%s'",
                                 key);
    Runtime *runtime = recall(L);
    Status status = runtime ? STATUS_OK : learn(L, &runtime);
    if (status)
        return status;
    status = context_set_label(runtime, L, span_of(key), value ? span_of(value) : (Span){0});
    return status ? error_note_format(status, "cannot set the label '%s': %s", key,
                                      status_message(status))
                  : STATUS_OK;
}

/* A zone without a name still begins, or else its end would close the zone around it. */
EXPORTED void lprof_zone_begin(lua_State *L, const char *name) {
    Runtime *runtime = recall(L);
    if (runtime || (L && !learn(L, &runtime)))
        context_begin_c_zone(runtime, L, span_of(name && *name ? name : "(unnamed)"));
}

EXPORTED void lprof_zone_end(lua_State *L) {
    Runtime *runtime = recall(L);
    runtime = runtime ? runtime : state_find_runtime(L);
    if (runtime)
        context_end_c_zone(runtime, L);
}
