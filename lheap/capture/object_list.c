/* Following a linked list costs a cache miss at every step. So several walkers take turns, each
 * starting from some object and stopping where another has been. Starting at the lists' heads
 * covers every object, and strings from the string table give more starting points. */
#include "lheap/capture/object_list.h"

enum { WALKERS = 16, STARTS = 1024, GUESSED_DISTANCE = 4096, CACHE_LINE = 64 };

static bool add_upvalue(void *sets, const void *upvalue) {
    Addresses **both = sets;
    return addresses_add(both[0], upvalue) && addresses_add(both[1], upvalue);
}

bool object_list_fill(const lua_State *L, Addresses *addresses, Addresses *bare_upvalues) {
    const void *walkers[WALKERS];
    size_t active = 0;
    size_t starts_taken = 0;
    const void *heads[VM_OBJECT_LISTS];
    vm_object_lists(L, heads);
    addresses_expect(addresses, vm_heap_bytes(L));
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
            if (VM_UPVALUES_ARE_UNLISTED &&
                !vm_each_unlisted_upvalue(object, add_upvalue,
                                          (Addresses *[]){addresses, bare_upvalues}))
                return false;
            __builtin_prefetch(next);
            __builtin_prefetch(addresses_recent_word(addresses, next));
            /* Older objects tend to have lower addresses, so guess ahead, in case one walker is
             * left. An object and its parts often span two cache lines. */
            uintptr_t guess = (uintptr_t)object - GUESSED_DISTANCE;
            __builtin_prefetch((const void *)guess);
            __builtin_prefetch((const void *)(guess - CACHE_LINE));
            walkers[i] = next ? next : walkers[--active];
        }
    } while (active || starts_taken < VM_OBJECT_LISTS + STARTS);
    return true;
}

typedef struct {
    Scanner scanner;
    Addresses *objects;
    Addresses *borrowed;
    VEC(const void *) pending;
    bool failed;
} SharedSearch;

static void add_if_shared(Scanner *scanner, unsigned kind, const void *target, uintptr_t name) {
    (void)kind, (void)name;
    SharedSearch *search = (SharedSearch *)scanner;
    if (!addresses_has(search->objects, target) && vm_is_shared(target))
        search->failed |= !addresses_add(search->objects, target) ||
                          !addresses_add(search->borrowed, target) ||
                          !VEC_PUSH(&search->pending, target);
}

/* A shared table is not followed, since it may be far larger than the state. */
bool object_list_add_shared(const lua_State *L, Addresses *objects, Addresses *borrowed) {
    SharedSearch search = {{.reference = add_if_shared, .running = L}, objects, borrowed};
    const void *heads[VM_OBJECT_LISTS];
    vm_object_lists(L, heads);
    Measure measure;
    for (size_t list = 0; list < VM_OBJECT_LISTS; list++) {
        for (const void *object = heads[list]; object; object = vm_next_object(object))
            vm_scan_object(&search.scanner, object, &measure);
    }
    while (search.pending.count) {
        const void *object = search.pending.items[--search.pending.count];
        if (!vm_is_table(object))
            vm_scan_object(&search.scanner, object, &measure);
    }
    VEC_FREE(&search.pending);
    return !search.failed;
}
