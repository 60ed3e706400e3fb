/* A wrapper around a state's allocator.
 *
 * The state keeps the host's `ud`, which hosts read back with lua_getallocf. So a link cannot be
 * found through it, and each has an entry function of its own instead. */
#pragma once

#include "core/base/status.h"
#include "core/vm/layout/lua_api.h"

#include <stdint.h>

typedef struct AllocatorLink AllocatorLink;

/* Must pass the request on to `link->below`. */
typedef void *(*LinkFunction)(void *ud, void *block, size_t old_size, size_t size,
                              AllocatorLink *link);

enum { LINK_FILTER_BITS = 14, LINK_FILTER_SIZE = 1 << LINK_FILTER_BITS };

struct AllocatorLink {
    LinkFunction function;
    lua_Alloc below;
    void *context;

    /* A link that samples sets these. A small request then skips `function` if its size is less
     * than the countdown, from which it is taken, and its block has a zero in the filter. With a
     * countdown of 0 the filter is not read. */
    size_t countdown;
    const uint8_t *filter;
};

static inline size_t link_filter_slot(const void *block) {
    return (uint32_t)(uintptr_t)block * 0x9E3779B1U >> (32 - LINK_FILTER_BITS);
}

Status allocator_chain_add(lua_State *L, LinkFunction function, void *context,
                           AllocatorLink **link);

/* `function` is not called again. Under a wrapper of the host's, the link stays as a pass-through
 * until the state is freed. `L` is NULL if the state is gone. */
void allocator_chain_remove(lua_State *L, AllocatorLink *link);

/* Whether requests to `function` reach the link through nothing but other links. */
bool allocator_chain_leads_to(lua_Alloc function, const AllocatorLink *link);

/* Lets other states have the links that this one has removed. In Lua 5.5 that takes a walk over its
 * objects, so it waits until the state closes, or links run short. */
void allocator_chain_reclaim(lua_State *L);
