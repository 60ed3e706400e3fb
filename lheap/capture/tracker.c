/* forget_freed runs inside the allocator: no Lua API and no allocation. */
#include "lheap/capture/tracker.h"

#include <errno.h>

/* DevTools reads ids as 32-bit numbers, so start again when nothing depends on them. */
enum { SERIALS_BEFORE_RESTART = 1 << 30 };

typedef struct {
    Activity activity;
    Runtime *runtime;
    AllocatorLink *link; /* NULL while tracking is off */
    uint64_t next_serial;
    Addresses addresses;   /* of the last snapshot */
    VEC(uint64_t) serials; /* by index, plus one; 0 once the object is freed */
} Tracker;

static void *forget_freed(void *ud, void *block, size_t old_size, size_t size,
                          AllocatorLink *link) {
    Tracker *tracker = link->context;
    ObjectIndex index =
        block && !size ? freed_object_index(&tracker->addresses, block, old_size) : NO_ID;
    if (index != NO_ID)
        tracker->serials.items[index] = 0;
    return link->below(ud, block, old_size, size);
}

static void stop(Activity *activity) {
    Tracker *tracker = (Tracker *)activity;
    allocator_chain_remove(tracker->runtime->main, tracker->link);
    tracker->link = NULL;
    addresses_free(&tracker->addresses);
    VEC_FREE(&tracker->serials);
    runtime_remove_activity(tracker->runtime, activity);
}

void tracker_open(Runtime *runtime) {
    runtime_module(runtime, MODULE_HEAP, sizeof(Tracker));
}

static bool tracker_is_on(const Runtime *runtime) {
    const Tracker *tracker = runtime->modules[MODULE_HEAP];
    return tracker && tracker->link;
}

Status tracker_set(Runtime *runtime, bool on) {
    if (on == tracker_is_on(runtime))
        return STATUS_OK;
    Tracker *tracker = runtime_module(runtime, MODULE_HEAP, sizeof *tracker);
    if (!tracker)
        return runtime->closed ? STATUS_STATE_CLOSING : ENOMEM;
    if (!on) {
        stop(&tracker->activity);
        return STATUS_OK;
    }
    Status status = allocator_chain_add(runtime->main, forget_freed, tracker, &tracker->link);
    if (!status) {
        tracker->runtime = runtime;
        tracker->activity.finish = stop;
        runtime_add_activity(runtime, &tracker->activity);
    }
    return status;
}

static Status carry_over(Tracker *tracker, Walk *walk) {
    Graph *graph = walk->graph;
    VEC(uint64_t) remembered = {0};
    if (!VEC_LARGE(&graph->serials, graph->objects.count) ||
        !VEC_LARGE(&remembered, graph->objects.count))
        return ENOMEM;
    AddressCursor cursor = {0};
    for (ObjectIndex object = STATE; object < graph->objects.count; object++) {
        ObjectIndex before =
            object == STATE
                ? STATE
                : addresses_index(&tracker->addresses, addresses_next(&walk->addresses, &cursor));
        uint64_t known = before < tracker->serials.count ? tracker->serials.items[before] : 0;
        remembered.items[object] = known ? known : ++tracker->next_serial;
        graph->serials.items[object] = remembered.items[object] - 1;
    }
    addresses_free(&tracker->addresses);
    VEC_FREE(&tracker->serials);
    tracker->serials.any = remembered.any;
    tracker->addresses = walk->addresses;
    walk->addresses = (Addresses){0};
    return STATUS_OK;
}

Status tracker_number(Runtime *runtime, Walk *walk) {
    Tracker *tracker = runtime_module(runtime, MODULE_HEAP, sizeof *tracker);
    if (!tracker)
        return runtime->closed ? STATUS_OK : ENOMEM;
    if (tracker->link)
        return carry_over(tracker, walk);
    if (tracker->next_serial + walk->graph->objects.count > SERIALS_BEFORE_RESTART)
        tracker->next_serial = 0;
    walk->graph->first_serial = tracker->next_serial;
    tracker->next_serial += walk->graph->objects.count;
    return STATUS_OK;
}

void tracker_skip(Runtime *runtime) {
    Tracker *tracker = runtime_module(runtime, MODULE_HEAP, sizeof *tracker);
    if (tracker)
        tracker->next_serial += vm_heap_bytes(runtime->main) / vm_heap_sizes().headers[TYPE_STRING];
}
