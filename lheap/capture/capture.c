#include "lheap/capture/capture.h"

#include "core/os/usage.h"
#include "core/vm/heap_control.h"
#include "lheap/capture/annotations.h"
#include "lheap/capture/key_names.h"
#include "lheap/capture/proto_names.h"
#include "lheap/capture/tracker.h"

#include <errno.h>

enum { PROGRESS_REPORTS = 100, LEAST_BETWEEN_REPORTS = 4096 };

static const char NOT_COLLECTED[] =
    "Lua allows no collection inside a finalizer or while a state closes, so this snapshot "
    "includes garbage. Take it from ordinary code.";
static const char LONG_CHAIN[] =
    "Finalizers were still letting go of objects after many collections, so some of what this "
    "snapshot holds may yet be freed. Call collectgarbage() until its count stops falling, and "
    "take "
    "another.";
static const char UNBALANCED[] =
    "The objects do not add up to Lua's own count, so some sizes are wrong. A C library may have "
    "changed the count; compare bytes with gc_bytes in info().";

typedef struct {
    Walk walk;
    bool stale; /* an object that the walk listed has been freed */
} Attempt;

static void *notice_frees(void *ud, void *block, size_t old_size, size_t size,
                          AllocatorLink *link) {
    Attempt *attempt = link->context;
    if (block && !size && freed_object_index(&attempt->walk.addresses, block, old_size) != NO_ID)
        attempt->stale = true;
    return link->below(ud, block, old_size, size);
}

/* Scans in stretches, between which the progress callback may run any Lua code. Sets `stale` if the
 * heap changed enough to make the result inexact. */
static Status scan_with_progress(lua_State *L, const CaptureOptions *options, Attempt *attempt) {
    Walk *walk = &attempt->walk;
    size_t total = walk->graph->objects.count;
    size_t stretch = total / PROGRESS_REPORTS + LEAST_BETWEEN_REPORTS;
    AllocatorLink *link;
    Status status = allocator_chain_add(L, notice_frees, attempt, &link);
    if (status)
        return status;
    while (!status && !attempt->stale && walk_continue(walk, stretch) && walk->scanned < total)
        status = options->progress(options->progress_context, walk->scanned, total)
                     ? STATUS_OK
                     : STATUS_CANCELLED;
    allocator_chain_remove(L, link);
    attempt->stale |= !walk->status && walk->graph->bytes != walk->graph->gc_bytes;
    return status;
}

static Status complete(lua_State *L, const CaptureOptions *options, Walk *walk) {
    Status status = walk_finish(walk);
    if (!status)
        status = proto_names_add(walk);
    if (!status)
        status = key_names_keep(walk);
    graph_trim(walk->graph);
    if (!status && walk->graph->bytes != walk->graph->gc_bytes)
        status = warnings_add(&walk->graph->warnings, UNBALANCED);
    if (!status)
        status = annotations_add(L, walk, !options->asked_about);
    if (!status && options->asked_about)
        *options->asked_index = addresses_index(&walk->addresses, options->asked_about);
    else if (!status)
        status = tracker_number(runtime_find(L), walk);
    return status;
}

static Status collect(lua_State *L, Graph *graph) {
    Collection collection = vm_collect_fully(L);
    graph->collected = collection == COLLECTION_COMPLETE;
    if (graph->collected)
        return STATUS_OK;
    return warnings_add(&graph->warnings,
                        collection == COLLECTION_REFUSED ? NOT_COLLECTED : LONG_CHAIN);
}

static Status try_walk(lua_State *L, const CaptureOptions *options, bool reporting,
                       Attempt *attempt, Graph *graph) {
    graph_free(graph);
    Status status = graph_init(graph, options->title);
    if (!status && options->collect)
        status = collect(L, graph);
    if (status)
        return status;
    attempt->stale = false;
    walk_begin(&attempt->walk, graph, L, options->kept_text, options->asked_about);
    if (reporting)
        status = scan_with_progress(L, options, attempt);
    else
        walk_continue(&attempt->walk, SIZE_MAX);
    if (!status && !attempt->stale)
        status = complete(L, options, &attempt->walk);
    walk_free(&attempt->walk);
    return status;
}

Status capture(lua_State *L, const CaptureOptions *options, Snapshot **snapshot) {
    uint64_t bytes_before = vm_heap_bytes(L);
    Residence residence = usage_residence();
    Snapshot *taken = snapshot_new();
    Attempt *attempt = calloc(1, sizeof *attempt);
    bool has_slot = options->in_allocator || lua_checkstack(L, 1);
    Status status = taken && attempt && has_slot ? STATUS_OK : ENOMEM;
    if (!status)
        status = try_walk(L, options, options->progress != NULL, attempt, &taken->graph);
    if (!status && attempt->stale)
        status = try_walk(L, options, false, attempt, &taken->graph);
    if (!status) {
        taken->graph.bytes_before = bytes_before;
        taken->graph.rss = residence.bytes;
        taken->graph.process = residence.process;
        taken->graph.at_exit = options->at_exit;
    }
    size_t total = status ? 0 : taken->graph.objects.count;
    if (!status && options->progress && !options->progress(options->progress_context, total, total))
        status = STATUS_CANCELLED;
    free(attempt);
    if (status)
        snapshot_release(taken);
    else
        *snapshot = taken;
    return status;
}
