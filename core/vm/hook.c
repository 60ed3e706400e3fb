/* Arming runs in a signal handler, and stores to the thread directly: lua_sethook would walk every
 * frame and restart the program's instruction count. */
#include "core/vm/hook.h"

#include "core/vm/objects.h"

#include <stdatomic.h>

/* The events that we added are noted in spare bits of the mask, so that a coroutine that inherits
 * the armed hook can undo it too. */
enum { OUR_EVENTS = LUA_MASKCALL | LUA_MASKRET, ALL_EVENTS = 15, ADDED_SHIFT = 4 };

static _Atomic(lua_Hook) *hook_of(lua_State *thread) {
    return field_at(thread, THREAD_HOOK);
}

static atomic_int *mask_of(lua_State *thread) {
    return field_at(thread, THREAD_HOOK_MASK);
}

/* A hook needs 20 free slots, and near the limit asking for them is a stack overflow. */
static bool far_from_overflow(const lua_State *thread) {
    uintptr_t size = read_word(thread, THREAD_STACK_END) - read_word(thread, THREAD_STACK);
    return size / VALUE_SIZE < VM_LARGEST_STACK / 4;
}

bool vm_hook_arm(OneShot *shot, lua_State *thread) {
    lua_Hook current = *hook_of(thread);
    int mask = *mask_of(thread);
    if (current == shot->ours)
        return true;
    if (!read_byte(thread, THREAD_HOOKS_ALLOWED) || !far_from_overflow(thread) ||
        !current != !mask || (current && shot->displaced && current != shot->displaced))
        return false;
    if (current)
        shot->displaced = current;
    return atomic_compare_exchange_strong(hook_of(thread), &current, shot->ours) &&
           atomic_compare_exchange_strong(mask_of(thread), &mask,
                                          mask | OUR_EVENTS | (OUR_EVENTS & ~mask) << ADDED_SHIFT);
}

void vm_hook_hasten(lua_State *thread) {
    int mask = *mask_of(thread);
    if (!(mask & (LUA_MASKCOUNT | LUA_MASKLINE)) && (mask & OUR_EVENTS) == OUR_EVENTS)
        lua_sethook(thread, *hook_of(thread), mask | LUA_MASKCOUNT | LUA_MASKCOUNT << ADDED_SHIFT,
                    1);
}

lua_Hook vm_hook_disarm(const OneShot *shot, lua_State *thread, const lua_Debug *event) {
    int mask = *mask_of(thread);
    int theirs = mask & ALL_EVENTS & ~(mask >> ADDED_SHIFT);
    lua_Hook ours = shot->ours;
    /* Ctrl-C may set Lua's own hook at any moment, and must win. */
    atomic_compare_exchange_strong(mask_of(thread), &mask, theirs);
    atomic_compare_exchange_strong(hook_of(thread), &ours, theirs ? shot->displaced : NULL);
    /* Otherwise debug.gethook would give the program the count that hastened ours. */
    if (theirs && mask >> ADDED_SHIFT & LUA_MASKCOUNT && *mask_of(thread) == theirs)
        lua_sethook(thread, *hook_of(thread), theirs, 0);
    int wanted = event->event == LUA_HOOKTAILCALL ? LUA_MASKCALL : 1 << event->event;
    return theirs & wanted ? shot->displaced : NULL;
}

bool vm_has_hook(lua_State *thread) {
    return *hook_of(thread) != NULL;
}
