/* Turns a copy of a state into a graph, with the walk that lheap uses. */
#include "attach/reader/state.h"
#include "core/vm/outside/recognize.h"
#include "lheap/capture/graph_tags.h"
#include "lheap/capture/key_names.h"
#include "lheap/capture/proto_names.h"

#include <errno.h>

typedef struct {
    const ReadState *state;
    HeapRequest request;
    WalkLimits limits;
    Graph *graph;
    Walk walk;
    Status status;
} Capture;

/* Objects that overlap, or lists that do not end, soon add up to more than Lua's count. If that is
 * false too, they make more references than the memory has room for. */
static Status scan(Capture *capture) {
    enum { STRETCH = 8, FEWEST_BYTES_FOR_AN_EDGE = 4 };
    Graph *graph = capture->graph;
    Walk *walk = &capture->walk;
    walk_begin(walk, graph, main_thread(capture->state), capture->request.kept_text, NULL);
    for (bool more = true; more;) {
        more = walk_continue(walk, STRETCH);
        if (graph->bytes > (capture->request.forgiving ? 2 : 1) * graph->gc_bytes ||
            graph->edges.count > capture->request.memory_in_use / FEWEST_BYTES_FOR_AN_EDGE)
            return STATUS_HEAP_UNREADABLE;
    }
    Status status = walk_finish(walk);
    return status || capture->request.forgiving || graph->bytes == graph->gc_bytes
               ? status
               : STATUS_HEAP_UNREADABLE;
}

static Status list_threads(Walk *walk, AddressList *threads) {
    AddressCursor cursor = {0};
    for (ObjectIndex object = STATE + 1; object < walk->graph->objects.count; object++) {
        uintptr_t address = (uintptr_t)addresses_next(&walk->addresses, &cursor);
        if (object_type(walk->graph, object) == TYPE_THREAD && !VEC_PUSH(threads, address))
            return ENOMEM;
    }
    return STATUS_OK;
}

static Status complete(Capture *capture) {
    Walk *walk = &capture->walk;
    Status status = proto_names_add(walk);
    foreign_set_limits(capture->limits);
    if (!status)
        status = graph_tags_add(main_thread(capture->state), walk);
    /* This reads only what has been read before, and must not be cut short. */
    foreign_set_limits((WalkLimits){SIZE_MAX, SIZE_MAX, KEPT_OF_A_NAME});
    if (!status)
        status = key_names_keep(walk);
    graph_trim(capture->graph);
    return status || !capture->request.threads ? status
                                               : list_threads(walk, capture->request.threads);
}

static void take(void *context) {
    Capture *capture = context;
    vm_measure_for_capture(main_thread(capture->state));
    Status status = scan(capture);
    status = status ? status : complete(capture);
    capture->status = status ? status : graph_check(capture->graph);
}

Status reader_capture(ForeignState *state, HeapRequest request, Graph *graph) {
    enum { READS_FOR_A_BYTE = 16, FEWEST_READS = 1 << 18, FORGIVEN_FAULTS = 1024 };
    uint64_t bytes = state->reader->heap_bytes(state);
    Capture *capture = bytes ? calloc(1, sizeof *capture) : NULL;
    if (!capture)
        return bytes ? ENOMEM : STATUS_HEAP_UNREADABLE;
    /* The count may be a lie, but there is no more to read than the memory that is in use. */
    uint64_t used = request.memory_in_use;
    capture->limits =
        (WalkLimits){FEWEST_READS + READS_FOR_A_BYTE * (bytes < used ? bytes : used),
                     request.forgiving ? FORGIVEN_FAULTS : 0,
                     request.kept_text > ORDINARY_SPAN ? request.kept_text : ORDINARY_SPAN};
    capture->state = (ReadState *)state;
    capture->request = request;
    capture->graph = graph;
    capture->status = STATUS_HEAP_UNREADABLE;
    state_walk((ReadState *)state, capture->limits, take, capture);
    Status status = capture->status;
    walk_free(&capture->walk);
    free(capture);
    return status;
}
