/* Changes a coroutine's labels and zones, for the Lua API and the C API. Only the OS thread that
 * runs the state may call these. They call no Lua, and do nothing once the runtime is closed. */
#pragma once

#include "core/runtime/recording/recording.h"

Context *context_look_up(Runtime *runtime, const lua_State *thread);

/* The thread's context if it was the last to be used, else NULL. */
static inline Context *context_at_hand(const Runtime *runtime, const lua_State *thread) {
    Context *latest = atomic_load_explicit(&runtime->contexts.latest, memory_order_relaxed);
    return latest && latest->thread == thread && vm_is_marked(thread) ? latest : NULL;
}

/* The thread's context, which is made if need be. NULL for lack of memory, or once closed. */
static inline Context *context_of(Runtime *runtime, const lua_State *thread) {
    Context *context = context_at_hand(runtime, thread);
    return context ? context : context_look_up(runtime, thread);
}

/* Has the next label or zone call `on_wake`, by sending it down the slow path. Safe in a signal
 * handler, on the state's OS thread. */
static inline void context_ask_for_wake(Runtime *runtime) {
    runtime->wants_wake = true;
    atomic_store_explicit(&runtime->contexts.latest, NULL, memory_order_relaxed);
}

/* Keys that start with a parenthesis are reserved for lprof's own labels. */
static inline bool label_key_is_valid(Span key) {
    return key.size && key.bytes[0] != '(';
}

/* As label_stack_set, for a valid key. */
Status context_set_label(Runtime *runtime, const lua_State *thread, Span key, Span value);

/* context_set_label for the usual case, without a call. False for any other. */
static inline bool context_replace_label(Runtime *runtime, Context *context, Span key, Span value) {
    bool guarded = runtime->recordings;
    if (guarded && !runtime_try_enter(runtime))
        return false;
    bool done = label_stack_replace(&context->labels, key, value);
    context->stamp = ++runtime->contexts.last_stamp;
    if (guarded)
        runtime_leave(runtime);
    return done;
}

/* Leaving a scope puts the labels back as they were. Entering fails for lack of memory. */
bool context_enter_scope(Runtime *runtime, Context *context);
void context_leave_scope(Runtime *runtime, Context *context);

/* The id of a name that is not empty and has no zero byte. NO_ID for lack of memory. */
StringId context_name_zone(Runtime *runtime, Span name);

/* Readies the context for one more zone, and gives the level that it will have, or NO_ID for lack
 * of memory. */
uint32_t context_make_room(Runtime *runtime, Context *context, StringId name);

/* For a call that begins a zone in a local variable. If its last zone is still open at the same
 * depth, that is no recursion: an error must have skipped the end, so the zone ends now. */
void context_end_lost_zone(Runtime *runtime, Context *context, StringId name, uintptr_t site);

/* For an end that finds no zone open. If context_end_lost_zone ended that zone, it was wrong to,
 * and the recordings get a warning. */
void context_note_stray_end(Runtime *runtime, const Context *context, const void *closer);

static inline int64_t context_now(Runtime *runtime, Context *context) {
    if (!runtime->recordings)
        return 0;
    int64_t now = fast_clock_read(&runtime->contexts.clock);
    atomic_store_explicit(&context->last_seen, now, memory_order_relaxed);
    return now;
}

/* Whether a zone of that name can be pushed at level 0 without context_make_room. */
static inline bool context_has_room(const Context *context, StringId name) {
    size_t count = context->zones.count;
    for (size_t depth = 0; depth < count; depth++) {
        if (context->zones.items[depth].name == name)
            return false;
    }
    return count < MOST_OPEN_ZONES &&
           (count + 1) * sizeof(OpenZone) <= context->zones.any.capacity_bytes;
}

/* Takes no guard. The fences make a tick see the zone whole or not at all. A tick between the two
 * stores pairs the old stamp with the new zones, but the new stamp follows at once. */
static inline void context_set_depth(Runtime *runtime, Context *context, size_t depth) {
    atomic_signal_fence(memory_order_release);
    context->zones.count = depth;
    atomic_signal_fence(memory_order_release);
    context->stamp = ++runtime->contexts.last_stamp;
}

/* There must be room. Sets the zone's `start`. */
static inline void context_push_zone(Runtime *runtime, Context *context, OpenZone zone) {
    zone.start = context_now(runtime, context);
    context->zones.items[context->zones.count] = zone;
    context_set_depth(runtime, context, context->zones.count + 1);
}

/* Ends the zone at that depth, and all inside it. */
static inline void context_end_zones(Runtime *runtime, Context *context, size_t depth,
                                     int64_t end) {
    for (Recording *each = runtime->recordings; each; each = each->next) {
        for (size_t inner = context->zones.count; inner-- > depth;)
            zone_book_add(&each->zones, context, &context->zones.items[inner], end);
    }
    context_set_depth(runtime, context, depth);
}

/* For the C API, whose ends do not say which zone they mean. An end goes to the innermost zone that
 * the same C function call began, else to the innermost that any C code began. So a host's zone
 * still ends when an error has skipped the end of one inside it. */
void context_begin_c_zone(Runtime *runtime, const lua_State *thread, Span name);
void context_end_c_zone(Runtime *runtime, const lua_State *thread);

/* Ends the zones of coroutines that have died, as of when each was last seen. The caller holds the
 * guard, and the state can be read. */
void context_end_abandoned_zones(Runtime *runtime);

/* Whether another copy of this library has the state's labels and zones. The main thread gets a
 * context with the first coroutine that does, and so carries the mark. The state must be readable.
 */
static inline bool context_is_elsewhere(const Runtime *runtime) {
    return !runtime->contexts.main && vm_is_marked(runtime->main);
}
