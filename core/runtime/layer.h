/* A wrapper around a state's allocator.
 *
 * The state keeps the host's `ud`, which hosts read back with lua_getallocf. So a layer cannot be
 * found through it, and each has an entry function of its own instead. */
#pragma once

#include "core/base/status.h"
#include "core/vm/lua_api.h"

typedef struct Layer Layer;

/* Must pass the request on to `layer->below`. */
typedef void *(*LayerFunction)(void *ud, void *block, size_t old_size, size_t size, Layer *layer);

struct Layer {
    LayerFunction function;
    lua_Alloc below;
    void *context;
};

Status layer_add(lua_State *L, LayerFunction function, void *context, Layer **layer);

/* `function` is not called again. Under a wrapper of the host's, the layer stays as a pass-through
 * until the state is freed. `L` is NULL if the state is gone. */
void layer_remove(lua_State *L, Layer *layer);
