#include "core/runtime/recording/context_control.h"

#include "core/os/machine.h"
#include "core/vm/coroutines.h"

#include <errno.h>

static void abandon_zones(Runtime *runtime, Context *context) {
    for (Recording *each = runtime->recordings; each; each = each->next) {
        bool was_open_in_it = context->last_seen >= each->zones.since;
        for (size_t depth = context->zones.count; was_open_in_it && depth-- > 0;)
            zone_book_add(&each->zones, context, &context->zones.items[depth], context->last_seen);
    }
    context_set_depth(runtime, context, 0);
}

/* Returns whether the coroutine may still be there. A host can open a zone on one that has no
 * frames, and Lua code cannot. */
static bool check_coroutine(void *data, Context *context) {
    Runtime *runtime = data;
    CoroutineStatus status = vm_coroutine_status(runtime->main, context->thread, machine_probe);
    bool is_there = status != COROUTINE_FREED && vm_is_marked_doubtful(context->thread);
    if (context->zones.count &&
        (!is_there || status == COROUTINE_DEAD ||
         (status == COROUTINE_IDLE && context->zones.items[0].site != SITE_OF_THE_HOST)))
        abandon_zones(runtime, context);
    else if (context->zones.count)
        context_now(runtime, context);
    return is_there;
}

void context_end_abandoned_zones(Runtime *runtime) {
    const Contexts *contexts = &runtime->contexts;
    for (size_t i = 0; i < contexts->all.count; i++) {
        if (contexts->all.items[i]->zones.count && contexts->all.items[i] != contexts->main)
            check_coroutine(runtime, contexts->all.items[i]);
    }
}

static Context *add_context(Runtime *runtime, const lua_State *thread) {
    Contexts *contexts = &runtime->contexts;
    int saved_errno = errno;
    runtime_enter(runtime);
    if (contexts_need_sweep(contexts))
        contexts_sweep(contexts, check_coroutine, runtime);
    if (!contexts->main)
        contexts_add(contexts, runtime->main);
    Context *earlier = contexts_at(contexts, thread);
    if (earlier)
        abandon_zones(runtime, earlier);
    Context *context = contexts_add(contexts, thread);
    runtime_leave(runtime);
    errno = saved_errno;
    return context;
}

Context *context_look_up(Runtime *runtime, const lua_State *thread) {
    if (runtime->closed)
        return NULL;
    if (runtime->wants_wake && atomic_exchange(&runtime->wants_wake, false))
        runtime->on_wake(runtime);
    Context *context = contexts_find(&runtime->contexts, thread);
    context = context ? context : add_context(runtime, thread);
    atomic_store_explicit(&runtime->contexts.latest, runtime->wants_wake ? NULL : context,
                          memory_order_relaxed);
    return context;
}

Status context_set_label(Runtime *runtime, const lua_State *thread, Span key, Span value) {
    Context *context = context_of(runtime, thread);
    if (!context)
        return runtime->closed ? STATUS_OK : ENOMEM;
    if (context_replace_label(runtime, context, key, value))
        return STATUS_OK;
    runtime_enter(runtime);
    Status status = label_stack_set(&context->labels, key, value);
    context->stamp = ++runtime->contexts.last_stamp;
    runtime_leave(runtime);
    return status;
}

bool context_enter_scope(Runtime *runtime, Context *context) {
    runtime_enter(runtime);
    bool entered = label_stack_enter_scope(&context->labels);
    runtime_leave(runtime);
    return entered;
}

void context_leave_scope(Runtime *runtime, Context *context) {
    runtime_enter(runtime);
    label_stack_leave_scope(&context->labels);
    context->stamp = ++runtime->contexts.last_stamp;
    runtime_leave(runtime);
}

StringId context_name_zone(Runtime *runtime, Span name) {
    StringId id = pool_find(&runtime->contexts.zone_names, name);
    if (id != NO_ID || runtime->closed)
        return id;
    runtime_enter(runtime);
    id = contexts_name_zone(&runtime->contexts, name);
    runtime_leave(runtime);
    return id;
}

static void note_doubt(const Runtime *runtime, Doubt doubt) {
    for (Recording *each = runtime->recordings; each; each = each->next)
        each->zones.doubts |= doubt_if(true, doubt);
}

void context_end_lost_zone(Runtime *runtime, Context *context, StringId name, uintptr_t site) {
    for (size_t depth = 0; depth < context->zones.count; depth++) {
        const OpenZone *zone = &context->zones.items[depth];
        if (zone->name == name && zone->site == site) {
            context->lost_closer = zone->closer;
            context_end_zones(runtime, context, depth, context_now(runtime, context));
        }
    }
}

void context_note_stray_end(Runtime *runtime, const Context *context, const void *closer) {
    if (closer == context->lost_closer)
        note_doubt(runtime, DOUBT_OVERLAPPING_ZONES);
}

uint32_t context_make_room(Runtime *runtime, Context *context, StringId name) {
    /* At the limit, the innermost zone is ended to make room. That keeps the counts exact, and a
     * recursion's total too. */
    if (context->zones.count == MOST_OPEN_ZONES) {
        note_doubt(runtime, DOUBT_DEEP_ZONES);
        context_end_zones(runtime, context, MOST_OPEN_ZONES - 1, context_now(runtime, context));
    }
    uint32_t level = 0;
    for (size_t depth = 0; depth < context->zones.count; depth++)
        level += context->zones.items[depth].name == name;
    runtime_enter(runtime);
    bool has_room = vec_has_room(&context->zones.any, sizeof(OpenZone));
    runtime_leave(runtime);
    return has_room ? level : NO_ID;
}

/* Tells apart the calls of C functions that are running in a thread. */
static inline uintptr_t c_site(const lua_State *thread) {
    bool is_hosts = !vm_has_frames(thread) || vm_has_stopped(thread);
    return is_hosts ? SITE_OF_THE_HOST
                    : (uintptr_t)top_call(thread) << 16 ^ (uintptr_t)vm_argument(thread, 0).pointer;
}

/* A C caller's name is mostly a literal, so its address suggests the id without hashing the text.
 */
static StringId name_c_zone(Runtime *runtime, Span name) {
    Contexts *contexts = &runtime->contexts;
    uint16_t *likely = &contexts->likely_names[((uintptr_t)name.bytes * 0x9E3779B97F4A7C15U >> 32) %
                                               COUNT_OF(contexts->likely_names)];
    if (*likely < pool_count(&contexts->zone_names)) {
        Span known = pool_get(&contexts->zone_names, *likely);
        if (known.size == name.size && short_bytes_equal(known.bytes, name.bytes, name.size))
            return *likely;
    }
    StringId id = context_name_zone(runtime, name);
    *likely = (uint16_t)id;
    return id;
}

void context_begin_c_zone(Runtime *runtime, const lua_State *thread, Span name) {
    Context *context = context_of(runtime, thread);
    StringId id = context ? name_c_zone(runtime, name) : NO_ID;
    if (id == NO_ID)
        return;
    uint32_t level = context_has_room(context, id) ? 0 : context_make_room(runtime, context, id);
    if (level != NO_ID)
        context_push_zone(runtime, context,
                          (OpenZone){.site = c_site(thread), .name = id, .level = level});
}

void context_end_c_zone(Runtime *runtime, const lua_State *thread) {
    Context *context = context_of(runtime, thread);
    uintptr_t site = c_site(thread);
    size_t found = SIZE_MAX;
    for (size_t depth = context ? context->zones.count : 0; depth-- > 0;) {
        const OpenZone *zone = &context->zones.items[depth];
        if (!zone->closer && (found == SIZE_MAX || zone->site == site))
            found = depth;
        if (!zone->closer && zone->site == site)
            break;
    }
    if (found != SIZE_MAX)
        context_end_zones(runtime, context, found, context_now(runtime, context));
}
