#include "core/runtime/state/registry.h"

#include "core/base/hash.h"
#include "core/os/process_locks.h"
#include "core/os/thread.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

/* When a state is removed, its key stays until the table is rebuilt. */
typedef struct {
    atomic_uintptr_t main;
    _Atomic(Runtime *) runtime;
} Place;

typedef struct {
    size_t size; /* a power of two */
    size_t keys;
    Place places[];
} Table;

atomic_size_t registry_departures;

static _Atomic(Table *) current;
static atomic_size_t count;
static atomic_uint readers[2];
static atomic_uint side_for_new_readers;

static Place *place_of(Table *table, uintptr_t main) {
    size_t at = hash_word(0, main) & (table->size - 1);
    for (uintptr_t key; (key = table->places[at].main) && key != main;)
        at = (at + 1) & (table->size - 1);
    return &table->places[at];
}

/* New readers go to the other counter, or a busy process would never let this one reach zero. */
static void wait_for_readers(void) {
    for (size_t i = 0; i < 2; i++) {
        unsigned side = atomic_fetch_xor(&side_for_new_readers, 1);
        while (readers[side])
            thread_yield();
    }
}

static Runtime *put(Table *table, uintptr_t main, Runtime *runtime) {
    Place *place = place_of(table, main);
    table->keys += !place->main;
    place->main = main;
    return atomic_exchange(&place->runtime, runtime);
}

static bool rebuild(void) {
    size_t size = 16;
    while (size < 4 * count)
        size *= 2;
    Table *old = current;
    Table *table = calloc(1, sizeof *table + size * sizeof(Place));
    if (!table)
        return false;
    table->size = size;
    for (size_t i = 0; old && i < old->size; i++) {
        if (old->places[i].runtime)
            put(table, old->places[i].main, old->places[i].runtime);
    }
    current = table;
    wait_for_readers();
    free(old);
    return true;
}

/* Readers on other threads do not exist in a forked child. */
static void forget_readers(void) {
    readers[0] = readers[1] = 0;
}

Status registry_add(uintptr_t main, Runtime *runtime, Runtime **replaced) {
    process_after_fork(AFTER_FORK_REGISTRY, forget_readers);
    process_lock(LOCK_REGISTRY);
    bool has_room = (current && 2 * current->keys < current->size) || rebuild();
    *replaced = has_room ? put(current, main, runtime) : NULL;
    count += has_room && !*replaced;
    if (*replaced) {
        registry_departures++;
        wait_for_readers();
    }
    process_unlock(LOCK_REGISTRY);
    return has_room ? STATUS_OK : ENOMEM;
}

void registry_remove(uintptr_t main, const Runtime *runtime) {
    process_lock(LOCK_REGISTRY);
    if (registry_find(main) == runtime) {
        place_of(current, main)->runtime = NULL;
        count--;
        registry_departures++;
        wait_for_readers();
    }
    process_unlock(LOCK_REGISTRY);
}

void registry_each(void (*visit)(Runtime *runtime, void *context), void *context) {
    process_lock(LOCK_REGISTRY);
    for (size_t i = 0; current && i < current->size; i++) {
        if (current->places[i].runtime)
            visit(current->places[i].runtime, context);
    }
    process_unlock(LOCK_REGISTRY);
}

unsigned registry_begin_reading(void) {
    unsigned side = side_for_new_readers;
    readers[side]++;
    return side;
}

void registry_end_reading(unsigned ticket) {
    readers[ticket]--;
}

Runtime *registry_find(uintptr_t main) {
    Table *table = current;
    if (!table)
        return NULL;
    Place *place = place_of(table, main);
    return place->main == main ? place->runtime : NULL;
}

size_t registry_count(void) {
    return count;
}
