/* What a live process and a core file have in common. */
#include "core/os/target.h"

#include "core/os/linux/target_sources.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void target_close(Target *target) {
    const int descriptors[] = {target->directory,         target->maps,
                               target->page_map,          target->root,
                               target->working_directory, target->core};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    }
    VEC_FREE(&target->mappings);
    VEC_FREE(&target->threads);
    pool_free(&target->paths);
    *target = closed_target();
}

static int compare_with_mapping(const void *address, const void *item) {
    const Mapping *mapping = item;
    return (*(const uintptr_t *)address >= mapping->end) -
           (*(const uintptr_t *)address < mapping->start);
}

const Mapping *target_mapping_at(const Target *target, uintptr_t address) {
    return target->mappings.count
               ? bsearch(&address, target->mappings.items, target->mappings.count, sizeof(Mapping),
                         compare_with_mapping)
               : NULL;
}

/* Stacks without guard pages share a mapping, and then the lowest that fits is the one. */
const TargetThread *target_thread_at(const Target *target, uintptr_t address) {
    const TargetThread *found = NULL;
    for (size_t i = 0; i < target->threads.count; i++) {
        const TargetThread *thread = &target->threads.items[i];
        if (within_bounds(thread->stack, address) &&
            (!found || thread->stack.high < found->stack.high))
            found = thread;
    }
    return found;
}

size_t target_read(const Target *target, const Transfer *transfers, size_t count) {
    return (target->process ? read_process : read_core)(target, transfers, count);
}

bool target_each_used(const Target *target, uintptr_t start, uintptr_t end, RangeVisitor visit,
                      void *context) {
    return start >= end ||
           (target->page_map >= 0 ? each_used_in_process(target, start, end, visit, context)
                                  : visit(context, start, end));
}

/* A larger mapping is only a reservation, such as a sanitizer's, and would take minutes to go
 * through. */
#define LARGEST_HEAP_MAPPING ((uintptr_t)1 << 38)

bool target_each_writable(const Target *target, RangeVisitor visit, void *context) {
    for (size_t i = 0; i < target->mappings.count; i++) {
        Mapping mapping = target->mappings.items[i];
        uintptr_t size = target->process ? mapping.end - mapping.start : mapping.stored;
        if (mapping.writable && size <= LARGEST_HEAP_MAPPING &&
            !target_each_used(target, mapping.start, mapping.start + size, visit, context))
            return false;
    }
    return true;
}

/* Opening a device can have side effects, so the type is checked first. */
static int open_regular_file(int directory, const char *path) {
    struct stat file;
    return fstatat(directory, path, &file, 0) == 0 && S_ISREG(file.st_mode)
               ? openat(directory, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
               : -1;
}

/* map_files also reaches a file that has been replaced, but needs more rights. A path is the
 * target's own in another mount namespace, and ours after a chroot. */
int target_open_file(const Target *target, const Mapping *mapping) {
    if (mapping->path == NO_ID)
        return -1;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "map_files/%" PRIxPTR "-%" PRIxPTR, mapping->start,
                   mapping->end);
    int file = open_regular_file(target->directory, path);
    Span name = pool_get(&target->paths, mapping->path);
    (void)snprintf(path, sizeof path, "%.*s", (int)name.size, name.bytes);
    if (file < 0 && *path == '/')
        file = open_regular_file(target->root, path + 1);
    return file < 0 ? open_regular_file(AT_FDCWD, path) : file;
}
