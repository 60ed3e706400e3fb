#include "core/runtime/state/allocator_chain.h"

#include "core/base/hints.h"
#include "core/base/memory.h"
#include "core/vm/heap.h"
#include "core/vm/heap_control.h"

#include <stdatomic.h>

enum { MAX_ALLOCATOR_LINKS = 1024 };

static AllocatorLink links[MAX_ALLOCATOR_LINKS];
/* By link: the last block that its state frees, or NULL if the link is free. */
static _Atomic(const void *) owners[MAX_ALLOCATOR_LINKS];

/* An external string calls the entry function that made it, even once that link has left the chain.
 * So the link is retired: only its own state may use it again, until the strings are redirected. */
static atomic_bool is_retired[MAX_ALLOCATOR_LINKS];
static atomic_int retired_count;

static void *enter_large(void *ud, void *block, size_t old_size, size_t size, AllocatorLink *link);

ALWAYS_INLINE void *enter(void *ud, void *block, size_t old_size, size_t size,
                          AllocatorLink *link) {
    if (UNLIKELY(size >= VM_SMALLEST_STACK))
        return enter_large(ud, block, old_size, size, link);
    if (UNLIKELY(size >= link->countdown || link->filter[link_filter_slot(block)]))
        return link->function(ud, block, old_size, size, link);
    link->countdown -= size;
    return link->below(ud, block, old_size, size);
}

/* These macros generate an entry function for each link, pasting its index together in octal. */
#define EIGHT(each, n)                                                                             \
    each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define SIXTY_FOUR(each, n)                                                                        \
    EIGHT(each, n##0)                                                                              \
    EIGHT(each, n##1)                                                                              \
    EIGHT(each, n##2)                                                                              \
    EIGHT(each, n##3) EIGHT(each, n##4) EIGHT(each, n##5) EIGHT(each, n##6) EIGHT(each, n##7)
#define HALF(each, n)                                                                              \
    SIXTY_FOUR(each, n##0)                                                                         \
    SIXTY_FOUR(each, n##1)                                                                         \
    SIXTY_FOUR(each, n##2)                                                                         \
    SIXTY_FOUR(each, n##3)                                                                         \
    SIXTY_FOUR(each, n##4) SIXTY_FOUR(each, n##5) SIXTY_FOUR(each, n##6) SIXTY_FOUR(each, n##7)
#define DEFINE_ENTRY(n)                                                                            \
    static void *enter_##n(void *ud, void *block, size_t old_size, size_t size) {                  \
        return enter(ud, block, old_size, size, &links[n]);                                        \
    }
#define NAME_ENTRY(n) enter_##n,

HALF(DEFINE_ENTRY, 00)
HALF(DEFINE_ENTRY, 01)
static const lua_Alloc ENTRIES[MAX_ALLOCATOR_LINKS] = {HALF(NAME_ENTRY, 00) HALF(NAME_ENTRY, 01)};

/* NULL if the function is not one of ours. */
static AllocatorLink *link_of(lua_Alloc function) {
    for (size_t i = 0; i < MAX_ALLOCATOR_LINKS; i++) {
        if (ENTRIES[i] == function)
            return &links[i];
    }
    return NULL;
}

static lua_Alloc below_all_links(const AllocatorLink *link) {
    for (const AllocatorLink *lower; (lower = link_of(link->below));)
        link = lower;
    return link->below;
}

bool allocator_chain_leads_to(lua_Alloc function, const AllocatorLink *link) {
    const AllocatorLink *each = link_of(function);
    while (each && each != link)
        each = link_of(each->below);
    return each;
}

/* A host may pass our entry function to lua_newstate, and that second state may run on another
 * thread or outlive the first. So a new state is recognized by its first two allocations, and is
 * switched to the host's own allocator. */
static void *enter_for_new_state(void *ud, size_t old_size, size_t size, AllocatorLink *link) {
    static THREAD_LOCAL lua_State *newborn;
    if (old_size == LUA_TTHREAD && size == vm_state_block_size()) {
        void *block = below_all_links(link)(ud, NULL, old_size, size);
        newborn = block ? vm_state_in_block(block) : NULL;
        return block;
    }
    if (!newborn)
        return link->function(ud, NULL, old_size, size, link);
    if (lua_getallocf(newborn, NULL) == ENTRIES[link - links])
        lua_setallocf(newborn, below_all_links(link), ud);
    newborn = NULL;
    return below_all_links(link)(ud, NULL, old_size, size);
}

NEVER_INLINE static void *enter_large(void *ud, void *block, size_t old_size, size_t size,
                                      AllocatorLink *link) {
    if (!block && (size == vm_state_block_size() || size == vm_first_stack_size()))
        return enter_for_new_state(ud, old_size, size, link);
    return link->function(ud, block, old_size, size, link);
}

static void *pass_through(void *ud, void *block, size_t old_size, size_t size,
                          AllocatorLink *link) {
    lua_Alloc below = link->below;
    if (block && block == owners[link - links])
        owners[link - links] = NULL;
    return below(ud, block, old_size, size);
}

static void set_retired(size_t index, bool retired) {
    is_retired[index] = retired;
    retired_count += retired ? 1 : -1;
}

static bool claim(size_t index, const void *owner) {
    const void *none = NULL;
    return !owners[index] && atomic_compare_exchange_strong(&owners[index], &none, owner);
}

/* The host may have kept an entry function, so reuse a link over the same allocator if we can. */
static AllocatorLink *claim_link(const void *owner, lua_Alloc below) {
    for (size_t i = 0; retired_count && i < MAX_ALLOCATOR_LINKS; i++) {
        if (owners[i] == owner && is_retired[i] && links[i].below == below) {
            set_retired(i, false);
            return &links[i];
        }
    }
    for (int any = 0; any < 2; any++) {
        for (size_t i = 0; i < MAX_ALLOCATOR_LINKS; i++) {
            if (!claim(i, owner))
                continue;
            if (any || !links[i].below || links[i].below == below)
                return &links[i];
            owners[i] = NULL;
        }
    }
    return NULL;
}

Status allocator_chain_add(lua_State *L, LinkFunction function, void *context,
                           AllocatorLink **link) {
    void *ud;
    /* A link removed while the host's wrapper was above it can be unlinked once that wrapper is
     * gone. */
    for (AllocatorLink *top; (top = link_of(lua_getallocf(L, NULL))) &&
                             top->function == pass_through && owners[top - links] &&
                             !is_retired[top - links];)
        allocator_chain_remove(L, top);
    lua_Alloc below = lua_getallocf(L, &ud);
    *link = claim_link(vm_block_of_state(L), below);
    if (!*link)
        return STATUS_TOO_MANY_ALLOCATOR_LINKS;
    **link = (AllocatorLink){function, below, context};
    lua_setallocf(L, ENTRIES[*link - links], ud);
    return STATUS_OK;
}

/* The link of the same state that lies directly on `index`, or NULL. */
static AllocatorLink *link_above(size_t index) {
    for (size_t i = 0; i < MAX_ALLOCATOR_LINKS; i++) {
        if (owners[i] == owners[index] && !is_retired[i] && links[i].below == ENTRIES[index])
            return &links[i];
    }
    return NULL;
}

static lua_Alloc past_retired_links(lua_Alloc function) {
    for (const AllocatorLink *link; (link = link_of(function)) && is_retired[link - links];)
        function = link->below;
    return function;
}

void allocator_chain_reclaim(lua_State *L) {
    bool redirected = false;
    for (size_t i = 0; retired_count && i < MAX_ALLOCATOR_LINKS; i++) {
        if (owners[i] != vm_block_of_state(L) || !is_retired[i])
            continue;
        if (!redirected)
            vm_replace_string_allocators(L, past_retired_links);
        redirected = true;
        set_retired(i, false);
        owners[i] = NULL;
    }
}

void allocator_chain_remove(lua_State *L, AllocatorLink *link) {
    size_t index = (size_t)(link - links);
    void *ud;
    bool on_top = L && lua_getallocf(L, &ud) == ENTRIES[index];
    AllocatorLink *above = on_top ? NULL : link_above(index);
    link->function = pass_through;
    link->countdown = 0;
    if (on_top)
        lua_setallocf(L, link->below, ud);
    if (above)
        above->below = link->below;
    if (!L || ((on_top || above) && !VM_HAS_EXTERNAL_STRINGS))
        owners[index] = NULL;
    else if (on_top || above)
        set_retired(index, true);
    if (L && retired_count > MAX_ALLOCATOR_LINKS / 2)
        allocator_chain_reclaim(L);
}
