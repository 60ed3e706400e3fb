/* Watches a state's allocator for the moments that deserve a snapshot: when its heap passes
 * `above`, and when it runs out of memory. A child process takes each, while the program waits. */
#pragma once

#include "agent/watched_heap.h"

/* Also tracks allocations if the settings have sample_bytes. Call it before adding the activity
 * that stops it. */
Status heap_watch_start(HeapWatch *watch, Runtime *runtime, const Settings *settings);

/* Does nothing unless it is watching. */
void heap_watch_stop(HeapWatch *watch);

/* A watch does nothing in a forked child, until this makes it begin afresh. */
void heap_watch_follow_fork(HeapWatch *watch);

/* Notices that the host has set another allocator, and follows one that has replaced ours. It is
 * cheap, and is for wherever Lua's API may be called. */
void heap_watch_check_allocator(HeapWatch *watch, lua_State *L);
