#include "lheap/dump.h"

#include "core/os/file.h"
#include "core/vm/heap_control.h"
#include "lheap/export/report.h"

Status dump_now(const DumpRequest *request) {
    HeapReport report = {.format = request->format};
    Status status = capture(request->L, request->options, &report.snapshot);
    if (!status)
        status = file_save(request->path, heap_write, &report);
    snapshot_release(report.snapshot);
    return status;
}

/* Replaces the host's allocator, whose lock another thread may have held at the fork. It frees
 * nothing, since the child is short-lived. */
static void *allocate_in_child(void *ud, void *block, size_t old_size, size_t size) {
    (void)ud;
    if (!size || (block && size <= old_size))
        return size ? block : NULL;
    void *larger = malloc(size);
    return larger && block ? memcpy(larger, block, old_size) : larger;
}

static lua_Alloc childs_allocator(lua_Alloc hosts) {
    (void)hosts;
    return allocate_in_child;
}

void dump_isolate(lua_State *L) {
    lua_setallocf(L, allocate_in_child, NULL);
    vm_replace_string_allocators(L, childs_allocator);
    vm_disable_finalizers(L);
}

static Status run_dump(void *context) {
    const DumpRequest *request = context;
    dump_isolate(request->L);
    return dump_now(request);
}

Status dump_fork(const DumpRequest *request, Child *child) {
    return child_start(run_dump, (void *)request, file_descriptor_of(request->path), child);
}

bool dump_fork_ended(Child *child, const char *path, bool wait) {
    if (!child_ended(child, wait))
        return false;
    if (child->status == STATUS_CHILD_DIED)
        file_discard(path, child->process);
    return true;
}
