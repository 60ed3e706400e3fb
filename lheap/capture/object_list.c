/* Following a linked list waits for memory at every step. So several walkers take turns, each
 * starting from some object and stopping where another has been. The lists' heads make sure of
 * every object, and strings, which the string table gives away, make more starting points. */
#include "lheap/capture/object_list.h"

enum { WALKERS = 16, STARTS = 1024, GUESSED_DISTANCE = 2048 };

bool object_list_fill(const lua_State *L, Addresses *addresses) {
    const void *walkers[WALKERS];
    size_t active = 0;
    size_t starts_taken = 0;
    const void *heads[VM_OBJECT_LISTS];
    vm_object_lists(L, heads);
    do {
        for (; active < WALKERS && starts_taken < VM_OBJECT_LISTS + STARTS; starts_taken++) {
            walkers[active] = starts_taken < VM_OBJECT_LISTS
                                  ? heads[starts_taken]
                                  : vm_some_string(L, starts_taken - VM_OBJECT_LISTS, STARTS);
            active += walkers[active] != NULL;
        }
        for (size_t i = 0; i < active; i++) {
            const char *object = walkers[i];
            BitmapWord *word = addresses_word(addresses, object, true);
            if (!word)
                return false;
            const void *next =
                word->members & addresses_bit(object) ? NULL : vm_next_object(object);
            word->members |= addresses_bit(object);
            __builtin_prefetch(next);
            /* Older objects tend to lie lower, which helps a walker that is alone. */
            __builtin_prefetch((const void *)((uintptr_t)object - GUESSED_DISTANCE));
            walkers[i] = next ? next : walkers[--active];
        }
    } while (active || starts_taken < VM_OBJECT_LISTS + STARTS);
    return true;
}
