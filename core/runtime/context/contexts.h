/* A coroutine's "context" is its labels and its open zones.
 *
 * Contexts lie outside the Lua heap, and are found by the thread's address. Addresses are reused,
 * so a thread that has a context carries vm_mark: an unmarked one is new, whatever is kept for its
 * address.
 *
 * Only the OS thread that runs the state changes them. A tick reads them under the guard. */
#pragma once

#include "core/base/pool.h"
#include "core/os/fast_clock.h"
#include "core/runtime/context/label_stack.h"
#include "core/vm/threads.h"

#include <stdatomic.h>

enum { MOST_ZONE_NAMES = 1024, MOST_OPEN_ZONES = 256 };

/* The site of a zone that the host begins from outside any call of Lua's. */
enum { SITE_OF_THE_HOST = 1 };

typedef struct {
    int64_t start;      /* monotonic; 0 if nothing was recording then */
    const void *closer; /* the Lua object that ends it, only ever compared; NULL if C began it */
    uintptr_t site;     /* a digest of where it was begun */
    StringId name;
    uint32_t level; /* how many zones of this name it lies inside */
} OpenZone;

typedef struct {
    const lua_State *thread;
    uint32_t number; /* as in a ZonePass */
    uint64_t stamp;  /* unique in the state, and new after each change */
    LabelStack labels;
    VEC(OpenZone) zones;       /* outermost first */
    const void *lost_closer;   /* of the last zone that was ended as lost */
    _Atomic int64_t last_seen; /* with a zone open; such a zone ends here if the coroutine dies */
} Context;

/* A zeroed one is empty. */
typedef struct {
    VEC(Context *) all;
    Map by_thread;
    Context *main;             /* or NULL */
    _Atomic(Context *) latest; /* the last to be changed, or NULL */
    size_t count_after_sweep;
    uint32_t last_number;
    uint64_t last_stamp;
    Pool zone_names;
    uint16_t likely_names[128]; /* by a hash of the address of a C caller's text */
    FastClock clock;
} Contexts;

/* What is kept for the address, which may be an earlier coroutine's. */
static inline Context *contexts_at(const Contexts *contexts, const lua_State *thread) {
    uint32_t index = map_get(&contexts->by_thread, (uintptr_t)thread);
    return index == NO_ID ? NULL : contexts->all.items[index];
}

/* NULL if the thread has none. Safe in a signal handler. */
static inline Context *contexts_find(const Contexts *contexts, const lua_State *thread) {
    return vm_is_marked(thread) ? contexts_at(contexts, thread) : NULL;
}

/* Notes that the chain's coroutines are still alive. Safe in a signal handler. */
void contexts_note_alive(const Contexts *contexts, const Chain *chain);

/* Gives the thread an empty context, in place of any at its address. NULL for lack of memory. */
Context *contexts_add(Contexts *contexts, const lua_State *thread);

/* Whether so many have been added that it is worth looking for those of freed coroutines. */
bool contexts_need_sweep(const Contexts *contexts);

/* Frees the contexts for which `keep` gives false. */
void contexts_sweep(Contexts *contexts, bool (*keep)(void *data, Context *context), void *data);

/* OTHER_NAME's id once there are too many names. NO_ID for lack of memory. */
StringId contexts_name_zone(Contexts *contexts, Span name);

static inline bool zone_name_is_overflow(StringId name) {
    return name == MOST_ZONE_NAMES;
}

void contexts_free(Contexts *contexts);
