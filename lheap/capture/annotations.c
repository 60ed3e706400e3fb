#include "lheap/capture/annotations.h"

#include "core/runtime/recording/recording_control.h"
#include "lheap/capture/graph_tags.h"

#include <errno.h>

static Status add_code_owners(Graph *graph, const Owners *owners) {
    for (size_t i = 0; i < graph->extras.count; i++) {
        Extra *extra = &graph->extras.items[i];
        extra->owner =
            extra->source
                ? pool_intern(&graph->captions,
                              owners_find(owners, pool_get(&graph->captions, extra->source)))
                : 0;
        if (extra->owner == NO_ID)
            return ENOMEM;
    }
    return STATUS_OK;
}

/* The allocation recording that samples most often, and of those the oldest. */
static Recording *best_witness(const Runtime *runtime) {
    Recording *best = NULL;
    for (Recording *each = runtime->recordings; each; each = each->next) {
        if (each->find_block && (!best || each->facts.interval <= best->facts.interval))
            best = each;
    }
    return best;
}

/* A sampled recording is far more likely to have seen an external string's bytes than its header.
 */
static CellId find_site(const Recording *witness, const void *object, ObjectType type) {
    bool is_external = type == TYPE_STRING && string_size(object).external;
    CellId cell = is_external ? witness->find_block(witness, vm_string(object).bytes) : NO_ID;
    return cell != NO_ID ? cell : witness->find_block(witness, vm_block_of(object, type));
}

static Status add_sites(lua_State *L, Walk *walk, Recording *witness) {
    Graph *graph = walk->graph;
    Ids cells = {0};
    Profile *profile;
    Status status = VEC_LARGE(&graph->sites, graph->objects.count)
                        ? recording_peek_cells(witness, L, &cells, &profile)
                        : ENOMEM;
    if (!status)
        status = graph_take_allocations(graph, profile);
    AddressCursor cursor = {0};
    for (ObjectIndex object = STATE; object < graph->objects.count && !status; object++) {
        CellId cell = object == STATE
                          ? NO_ID
                          : find_site(witness, addresses_next(&walk->addresses, &cursor),
                                      object_type(graph, object));
        graph->sites.items[object] = cell == NO_ID ? NO_ID : cells.items[cell];
    }
    VEC_FREE(&cells);
    return status;
}

Status annotations_add(lua_State *L, Walk *walk, bool with_sites) {
    const Runtime *runtime = runtime_find(L);
    Status status = graph_tags_add(L, walk);
    if (!status)
        status = add_code_owners(walk->graph, &runtime->owners);
    Recording *witness = with_sites ? best_witness(runtime) : NULL;
    return status || !witness ? status : add_sites(L, walk, witness);
}
