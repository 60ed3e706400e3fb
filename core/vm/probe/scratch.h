/* The state that the check at load works on. Its allocator knows every block, so a read through a
 * wrong layout can be stopped before it happens.
 *
 * There is one in a process, and it is never closed: lua_close runs a host's own hooks, and keeps a
 * lua_lock that all states share. */
#pragma once

#include "core/base/span.h"
#include "core/vm/layout/lua_api.h"

#include <stdbool.h>

/* NULL for lack of memory. */
lua_State *scratch_open(void);

/* From now on its allocator is a plain one. Returns false if it has ever run out of memory. */
bool scratch_stop_watching(lua_State *L);

/* The block that holds an address; empty if there is none. */
Span scratch_block(const void *address);

/* The bytes from `address` to the end of its block; 0 outside every block. */
size_t scratch_extent(const void *address);

size_t scratch_total_bytes(void);

/* May call Lua, and reads its memory only through the guarded walkers. */
typedef bool (*Check)(lua_State *L);

/* Runs a check, unless one has failed. It fails if it returns false, reads outside the state's
 * blocks, or goes on without end. A C function that Lua has called needs a scratch_check of its
 * own, since a failure jumps back here. */
bool scratch_check(lua_State *L, Check check, const char *what);

/* What the first failure was about, or NULL. Forgets it. */
const char *scratch_take_failure(void);

/* Runs a check just before a block is freed or resized, as part of the check that is under way. */
void scratch_watch(lua_State *L, const void *block, Check check);

/* For that check: the block, and whether it is to be resized. */
const void *scratch_watched_block(void);
bool scratch_is_resizing(void);

/* Whether that has yet to happen. */
bool scratch_is_watching(void);

/* Ends the watch, and returns whether the check ran and passed. */
bool scratch_end_watch(void);

/* Returns `address`, or does not return if the bytes are not all in one block. */
const void *scratch_guard(const void *address, size_t size);
