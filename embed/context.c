/* The functions of the C API for labels and zones. Those that begin something make the state's
 * runtime, so that what they begin is there for a recording that starts later. */
#include "core/runtime/recording/context_control.h"
#include "embed/errors.h"
#include "embed/lprof.h"
#include "embed/state.h"

#include <errno.h>

EXPORTED int lprof_set_label(lua_State *L, const char *key, const char *value) {
    if (!key)
        return error_note_detail(EINVAL, "the label's key is NULL");
    if (!label_key_is_valid(span_of(key)))
        return error_note_format(EINVAL, "a label's key must not be empty or start with '(': '%s'",
                                 key);
    Runtime *runtime;
    Status status = state_runtime(L, &runtime);
    if (status)
        return status;
    status = context_set_label(runtime, L, span_of(key), value ? span_of(value) : (Span){0});
    return status ? error_note_format(status, "cannot set the label '%s': %s", key,
                                      status_message(status))
                  : STATUS_OK;
}

/* A zone without a name still begins, or its end would go to the zone around it. */
EXPORTED void lprof_zone_begin(lua_State *L, const char *name) {
    Runtime *runtime;
    if (L && !state_runtime(L, &runtime))
        context_begin_c_zone(runtime, L, span_of(name && *name ? name : "(unnamed)"));
}

EXPORTED void lprof_zone_end(lua_State *L) {
    Runtime *runtime = state_find_runtime(L);
    if (runtime)
        context_end_c_zone(runtime, L);
}
