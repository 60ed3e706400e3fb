#include "core/runtime/context/contexts.h"

#include "core/os/clock.h"
#include "core/profile/labels.h"

enum { FEWEST_TO_SWEEP = 1024 };

void contexts_note_alive(const Contexts *contexts, const Chain *chain) {
    for (size_t i = 0; i < chain->count; i++) {
        Context *context = contexts_find(contexts, chain->threads[i]);
        if (context && context->zones.count)
            atomic_store_explicit(&context->last_seen, clock_monotonic(), memory_order_relaxed);
    }
}

static void free_context(Context *context) {
    label_stack_free(&context->labels);
    VEC_FREE(&context->zones);
    free(context);
}

static Context *new_context(Contexts *contexts, const lua_State *thread) {
    Context *context = calloc(1, sizeof *context);
    size_t index = contexts->all.count;
    if (context && VEC_PUSH(&contexts->all, context) &&
        map_put(&contexts->by_thread, (uintptr_t)thread, (uint32_t)index))
        return context;
    contexts->all.count = index;
    free(context);
    return NULL;
}

Context *contexts_add(Contexts *contexts, const lua_State *thread) {
    Context *context = contexts_at(contexts, thread);
    context = context ? context : new_context(contexts, thread);
    if (!context)
        return NULL;
    bool is_main = thread == vm_main_thread(thread);
    context->thread = thread;
    context->number = is_main ? 0 : contexts->last_number++ % (NO_ID - 1) + 1;
    context->stamp = ++contexts->last_stamp;
    context->labels.count = 0;
    context->zones.count = 0;
    context->lost_closer = NULL;
    contexts->main = is_main ? context : contexts->main;
    vm_mark(thread);
    return context;
}

bool contexts_need_sweep(const Contexts *contexts) {
    return contexts->all.count >= FEWEST_TO_SWEEP + 2 * contexts->count_after_sweep;
}

void contexts_sweep(Contexts *contexts, bool (*keep)(void *data, Context *context), void *data) {
    size_t count = 0;
    map_clear(&contexts->by_thread);
    for (size_t i = 0; i < contexts->all.count; i++) {
        Context *context = contexts->all.items[i];
        if (context == contexts->main || keep(data, context)) {
            map_put(&contexts->by_thread, (uintptr_t)context->thread, (uint32_t)count);
            contexts->all.items[count++] = context;
        } else {
            free_context(context);
        }
    }
    contexts->all.count = contexts->count_after_sweep = count;
    contexts->latest = NULL;
}

StringId contexts_name_zone(Contexts *contexts, Span name) {
    char scratch[LONGEST_LABEL_TEXT];
    Pool *names = &contexts->zone_names;
    name = label_text_shorten(name, scratch);
    if (pool_count(names) < MOST_ZONE_NAMES)
        return pool_intern(names, name);
    StringId known = pool_find(names, name);
    return known != NO_ID ? known : pool_intern(names, span_of(OTHER_NAME));
}

void contexts_free(Contexts *contexts) {
    for (size_t i = 0; i < contexts->all.count; i++)
        free_context(contexts->all.items[i]);
    VEC_FREE(&contexts->all);
    map_free(&contexts->by_thread);
    pool_free(&contexts->zone_names);
}
