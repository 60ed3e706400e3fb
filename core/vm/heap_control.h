/* What snapshots and allocator hooks do to a live state. Unlike the walkers, these call Lua or
 * write to its memory. */
#pragma once

#include "core/vm/objects.h"
#include "version_calls.h"

/* The object that the value at `index` is, or NULL if it is not collectable. */
const void *vm_object_at(lua_State *L, int index);

typedef enum {
    COLLECTION_REFUSED,    /* Lua forbids it here */
    COLLECTION_COMPLETE,   /* what is unreachable now is kept by finalizers that ran to no effect */
    COLLECTION_UNFINISHED, /* a chain of finalizers was too long to follow to its end */
} Collection;

/* Collects until another cycle would free no more. That takes one, unless finalizers run or the
 * string table is far too large. The work is bounded, whatever the finalizers do. Needs one free
 * stack slot. */
Collection vm_collect_fully(lua_State *L);

/* From now on the collector frees objects without finalizing them. Only for a forked child. */
void vm_disable_finalizers(lua_State *L);

/* An external string remembers the allocator that made its bytes. This gives each the one that
 * `replace` returns for it, in time that is linear in the number of objects. */
void vm_replace_string_allocators(lua_State *L, lua_Alloc (*replace)(lua_Alloc allocator));
