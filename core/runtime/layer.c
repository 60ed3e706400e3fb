#include "core/runtime/layer.h"

#include "core/vm/heap.h"

#include <stdatomic.h>

enum { MAX_LAYERS = 1024 };

static Layer layers[MAX_LAYERS];
static _Atomic(const void *) owners[MAX_LAYERS]; /* the last block that a layer's state frees */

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
        return layers[n].function(ud, block, old_size, size, &layers[n]);                          \
    }
#define NAME_ENTRY(n) enter_##n,

HALF(DEFINE_ENTRY, 00)
HALF(DEFINE_ENTRY, 01)
static const lua_Alloc ENTRIES[MAX_LAYERS] = {HALF(NAME_ENTRY, 00) HALF(NAME_ENTRY, 01)};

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
    bool on_top = lua_getallocf(L, &ud) == ENTRIES[index];
    Layer *above = on_top ? NULL : layer_above(index);
    layer->function = pass_through;
    if (on_top)
        lua_setallocf(L, layer->below, ud);
    if (above)
        above->below = layer->below;
    if (on_top || above)
        owners[index] = NULL;
}
