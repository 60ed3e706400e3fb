#include "core/runtime/layer.h"

#include "core/base/memory.h"
#include "core/vm/heap.h"

#include <stdatomic.h>

enum { MAX_LAYERS = 1024 };

static Layer layers[MAX_LAYERS];
static _Atomic(const void *) owners[MAX_LAYERS]; /* the last block that a layer's state frees */

static void *enter_large(void *ud, void *block, size_t old_size, size_t size, Layer *layer);

static inline void *enter(void *ud, void *block, size_t old_size, size_t size, Layer *layer) {
    return (size < VM_SMALLEST_STACK ? layer->function : enter_large)(ud, block, old_size, size,
                                                                      layer);
}

/* The numbers are octal. */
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
        return enter(ud, block, old_size, size, &layers[n]);                                       \
    }
#define NAME_ENTRY(n) enter_##n,

HALF(DEFINE_ENTRY, 00)
HALF(DEFINE_ENTRY, 01)
static const lua_Alloc ENTRIES[MAX_LAYERS] = {HALF(NAME_ENTRY, 00) HALF(NAME_ENTRY, 01)};

/* NULL if the function is not one of ours. */
static Layer *layer_of(lua_Alloc function) {
    for (size_t i = 0; i < MAX_LAYERS; i++) {
        if (ENTRIES[i] == function)
            return &layers[i];
    }
    return NULL;
}

static lua_Alloc below_all_layers(const Layer *layer) {
    for (const Layer *lower; (lower = layer_of(layer->below));)
        layer = lower;
    return layer->below;
}

/* A host may make a second state with the first one's allocator, and run it on another thread or
 * for longer. That state gets the host's own function, as soon as it has one to replace. */
static void *enter_for_new_state(void *ud, size_t old_size, size_t size, Layer *layer) {
    static THREAD_LOCAL lua_State *newborn;
    if (old_size == LUA_TTHREAD && size == vm_state_block_size()) {
        void *block = below_all_layers(layer)(ud, NULL, old_size, size);
        newborn = block ? vm_state_in_block(block) : NULL;
        return block;
    }
    if (!newborn)
        return layer->function(ud, NULL, old_size, size, layer);
    if (lua_getallocf(newborn, NULL) == ENTRIES[layer - layers])
        lua_setallocf(newborn, below_all_layers(layer), ud);
    newborn = NULL;
    return below_all_layers(layer)(ud, NULL, old_size, size);
}

static void *enter_large(void *ud, void *block, size_t old_size, size_t size, Layer *layer) {
    if (!block && (size == vm_state_block_size() || size == vm_first_stack_size()))
        return enter_for_new_state(ud, old_size, size, layer);
    return layer->function(ud, block, old_size, size, layer);
}

static void *pass_through(void *ud, void *block, size_t old_size, size_t size, Layer *layer) {
    lua_Alloc below = layer->below;
    if (block && block == owners[layer - layers])
        owners[layer - layers] = NULL;
    return below(ud, block, old_size, size);
}

static bool claim(size_t index, const void *owner) {
    const void *none = NULL;
    return !owners[index] && atomic_compare_exchange_strong(&owners[index], &none, owner);
}

/* The host may have kept an entry function, so reuse a layer over the same allocator if we can. */
static Layer *claim_layer(const void *owner, lua_Alloc below) {
    for (int any = 0; any < 2; any++) {
        for (size_t i = 0; i < MAX_LAYERS; i++) {
            if (!claim(i, owner))
                continue;
            if (any || !layers[i].below || layers[i].below == below)
                return &layers[i];
            owners[i] = NULL;
        }
    }
    return NULL;
}

Status layer_add(lua_State *L, LayerFunction function, void *context, Layer **layer) {
    void *ud;
    /* A layer that ended under a wrapper can go once the host has taken the wrapper off. */
    for (Layer *top; (top = layer_of(lua_getallocf(L, NULL))) && top->function == pass_through &&
                     owners[top - layers];)
        layer_remove(L, top);
    lua_Alloc below = lua_getallocf(L, &ud);
    *layer = claim_layer(vm_block_of(vm_main_thread(L)), below);
    if (!*layer)
        return STATUS_TOO_MANY_LAYERS;
    **layer = (Layer){function, below, context};
    lua_setallocf(L, ENTRIES[*layer - layers], ud);
    return STATUS_OK;
}

/* The layer of the same state that lies directly on `index`, or NULL. */
static Layer *layer_above(size_t index) {
    for (size_t i = 0; i < MAX_LAYERS; i++) {
        if (owners[i] == owners[index] && layers[i].below == ENTRIES[index])
            return &layers[i];
    }
    return NULL;
}

void layer_remove(lua_State *L, Layer *layer) {
    size_t index = (size_t)(layer - layers);
    void *ud;
    bool on_top = L && lua_getallocf(L, &ud) == ENTRIES[index];
    Layer *above = on_top ? NULL : layer_above(index);
    layer->function = pass_through;
    if (on_top)
        lua_setallocf(L, layer->below, ud);
    if (above)
        above->below = layer->below;
    if (on_top || above || !L)
        owners[index] = NULL;
}
