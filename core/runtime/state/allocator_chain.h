/* A wrapper around a state's allocator.
 *
 * The state keeps the host's `ud`, which hosts read back with lua_getallocf. So a link cannot be
 * found through it, and each has an entry function of its own instead. */
#pragma once

#include "core/base/status.h"
#include "core/vm/layout/lua_api.h"

typedef struct AllocatorLink AllocatorLink;

/* Must pass the request on to `link->below`. */
typedef void *(*LinkFunction)(void *ud, void *block, size_t old_size, size_t size,
                              AllocatorLink *link);

struct AllocatorLink {
    LinkFunction function;
    lua_Alloc below;
    void *context;
};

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
