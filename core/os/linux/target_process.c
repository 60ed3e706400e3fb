/* A live process as a target. */
#include "core/base/abbreviation.h"
#include "core/os/linux/resident.h"
#include "core/os/linux/target_proc.h"
#include "core/os/linux/target_sources.h"
#include "core/os/target_threads.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static Status read_maps(const Target *target, Bytes *text) {
    enum { STEP = 1 << 16 };
    ssize_t got = lseek(target->maps, 0, SEEK_SET) < 0 ? -1 : 1;
    while (got > 0) {
        if (!vec_reserve(&text->any, text->count + STEP + 1))
            return ENOMEM;
        got = read(target->maps, text->items + text->count, STEP);
        text->count += got > 0 ? (size_t)got : 0;
        text->items[text->count] = '\0';
    }
    return got < 0 || !text->count ? ESRCH : STATUS_OK;
}

/* start-end rwxp offset device inode path */
static Mapping parse_mapping(char *line, Pool *paths) {
    Mapping mapping = {.start = strtoul(line, &line, 16)};
    mapping.end = strtoul(line + 1, &line, 16);
    const char *rights = line + 1;
    mapping.file_offset = strtoul(rights + strlen("rwxp"), &line, 16);
    const char *path = strpbrk(line, "/[");
    Span name = span_of(path ? path : "");
    /* Reading a device's memory can have side effects. */
    bool is_device = span_starts_with(name, span_of("/dev/")) &&
                     !span_starts_with(name, span_of("/dev/zero")) &&
                     !span_starts_with(name, span_of("/dev/shm/"));
    mapping.writable = rights[1] == 'w' && !is_device;
    mapping.executable = rights[2] == 'x';
    mapping.is_first_stack = span_is(name, "[stack]");
    mapping.path = path && *path == '/' ? pool_intern(paths, name) : NO_ID;
    return mapping;
}

static Status list_mappings(Target *target) {
    Bytes text = {0};
    Status status = read_maps(target, &text);
    target->mappings.count = status ? target->mappings.count : 0;
    char *rest = NULL;
    for (char *line = status ? NULL : strtok_r(text.items, "\n", &rest); line && !status;
         line = strtok_r(NULL, "\n", &rest))
        status =
            VEC_PUSH(&target->mappings, parse_mapping(line, &target->paths)) ? STATUS_OK : ENOMEM;
    VEC_FREE(&text);
    return status;
}

/* The first thread's stack grows on demand, into the gap below its mapping. */
static StackBounds first_stack(const Target *target) {
    enum { LARGEST = 128 << 20 };
    for (size_t i = target->mappings.count; i-- > 1;) {
        const Mapping *mapping = &target->mappings.items[i];
        uintptr_t gap = mapping->start - mapping[-1].end;
        if (mapping->is_first_stack)
            return (StackBounds){mapping->start - (gap < LARGEST ? gap : LARGEST), mapping->end};
    }
    return (StackBounds){0};
}

/* glibc keeps a thread's list of robust mutexes at the top of its stack, and tells the kernel. With
 * another libc, a thread shows its stack pointer only while it waits. */
static StackBounds find_stack(const Target *target, pid_t thread) {
    if (thread == target->process)
        return first_stack(target);
    uintptr_t top = 0;
    syscall(SYS_get_robust_list, thread, &top, &(size_t){0});
    const Mapping *mapping =
        target_mapping_at(target, top ? top : target_thread_stop(target, thread).stack_pointer);
    return mapping ? (StackBounds){mapping->start, top ? top : mapping->end} : (StackBounds){0};
}

static Status list_threads(Target *target) {
    Ids ids = {0};
    Status status = STATUS_OK;
    if (!proc_list_numbers(target->directory, "task", &ids))
        status = errno == ENOMEM ? ENOMEM : ESRCH;
    target->threads.count = status == ENOMEM ? target->threads.count : 0;
    for (size_t i = 0; i < ids.count && !status; i++) {
        TargetThread thread = {(pid_t)ids.items[i], find_stack(target, (pid_t)ids.items[i])};
        status = VEC_PUSH(&target->threads, thread) ? STATUS_OK : ENOMEM;
    }
    VEC_FREE(&ids);
    return status;
}

/* A process goes on after its first thread has ended, but that one no longer leads to its memory.
 */
static void find_living_thread(Target *target) {
    Ids ids = {0};
    char text[1024];
    target->living_thread = target->process;
    proc_read(target->directory, "stat", text, sizeof text);
    if (*proc_stat_field(text, STAT_STATE) == 'Z' &&
        proc_list_numbers(target->directory, "task", &ids) && ids.count > 1)
        target->living_thread = (pid_t)ids.items[1];
    VEC_FREE(&ids);
}

static int open_of_living_thread(const Target *target, const char *name, int flags) {
    char path[64];
    (void)snprintf(path, sizeof path, "task/%d/%s", target->living_thread, name);
    return openat(target->directory, path, flags | O_CLOEXEC);
}

static bool has_parents_program(const Target *target) {
    enum { PF_FORKNOEXEC = 0x40 };
    char text[1024];
    proc_read(target->directory, "stat", text, sizeof text);
    return strtoul(proc_stat_field(text, STAT_FLAGS), NULL, 10) & PF_FORKNOEXEC;
}

/* The descriptor stays with the address space that it was opened on. A child of vfork only borrows
 * that from its parent, so it lasts beyond the child's exec. */
bool target_exists(const Target *target) {
    return !target->process || (pread(target->maps, &(char){0}, 1, 0) == 1 &&
                                (!target->is_copy || has_parents_program(target)));
}

Status target_refresh(Target *target) {
    if (!target->process)
        return STATUS_OK;
    find_living_thread(target);
    Status status = target_exists(target) ? list_mappings(target) : ESRCH;
    return status ? status : list_threads(target);
}

/* After an exec the name is another program's. */
void target_refresh_name(Target *target) {
    char name[sizeof target->name];
    if (proc_read(target->directory, "comm", name, sizeof name) &&
        (!*target->name || target_exists(target))) {
        /* The kernel keeps 15 bytes, wherever that falls. */
        Span kept = text_whole_characters((Span){name, strcspn(name, "\n")});
        (void)snprintf(target->name, sizeof target->name, "%.*s", (int)kept.size, name);
    }
}

uint64_t target_resident_bytes(const Target *target) {
    char path[64];
    (void)snprintf(path, sizeof path, "task/%d/statm", target->living_thread);
    return target->process ? resident_bytes(target->directory, path) : 0;
}

/* The id may be that of one of the process's threads. */
static Status open_directory(pid_t id, Target *target) {
    char text[1024];
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/status", id);
    const char *group =
        proc_read(AT_FDCWD, path, text, sizeof text) ? strstr(text, "\nTgid:") : NULL;
    if (!group)
        return errno == EACCES || errno == EPERM ? EPERM : ESRCH;
    target->process = (pid_t)strtol(group + strlen("\nTgid:"), NULL, 10);
    (void)snprintf(path, sizeof path, "/proc/%d", target->process);
    target->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    find_living_thread(target);
    target_refresh_name(target);
    return target->directory < 0 ? ESRCH : STATUS_OK;
}

Status target_open_process(pid_t process, Target *target) {
    *target = closed_target();
    Status status = open_directory(process, target);
    if (status)
        return status;
    /* This is asked first. If the process calls exec during the rest, it then seems gone, and the
     * caller opens it again. */
    target->is_copy = has_parents_program(target);
    target->maps = open_of_living_thread(target, "maps", O_RDONLY);
    if (target->maps < 0)
        return errno == EACCES ? EPERM : errno == ENOENT ? ESRCH : errno;
    target->page_map = open_of_living_thread(target, "pagemap", O_RDONLY);
    target->root = open_of_living_thread(target, "root", O_PATH);
    target->working_directory = open_of_living_thread(target, "cwd", O_PATH);
    status = target_refresh(target);
    /* Reading memory takes more rights than listing it. Address 0 then fails with EFAULT. */
    if (!status && !read_process(target, &(Transfer){0, 1, &(char){0}}, 1) && errno != EFAULT)
        status = errno;
    return status;
}

size_t read_process(const Target *target, const Transfer *transfers, size_t count) {
    enum { BATCH = 512 };
    struct iovec local[BATCH];
    struct iovec remote[BATCH];
    size_t done = 0;
    while (done < count) {
        size_t batch = count - done < BATCH ? count - done : BATCH;
        for (size_t i = 0; i < batch; i++) {
            local[i] = (struct iovec){transfers[done + i].into, transfers[done + i].size};
            remote[i] =
                (struct iovec){(void *)transfers[done + i].address, transfers[done + i].size};
        }
        ssize_t bytes = process_vm_readv(target->living_thread, local, batch, remote, batch, 0);
        size_t before = done;
        for (; done < before + batch && bytes >= (ssize_t)transfers[done].size; done++)
            bytes -= (ssize_t)transfers[done].size;
        if (done == before)
            break;
    }
    return done;
}

bool each_used_in_process(const Target *target, uintptr_t start, uintptr_t end, RangeVisitor visit,
                          void *context) {
    enum { BATCH = 2048, PRESENT_OR_SWAPPED_SHIFT = 62 };
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t run = start;
    for (uintptr_t page = start / page_size; page * page_size < end;) {
        uint64_t entries[BATCH];
        size_t left = (end - 1) / page_size + 1 - page;
        ssize_t got =
            pread(target->page_map, entries, (left < BATCH ? left : BATCH) * sizeof *entries,
                  (off_t)(page * sizeof *entries));
        if (got < (ssize_t)sizeof *entries)
            return true;
        for (size_t i = 0; i < (size_t)got / sizeof *entries; i++, page++) {
            if (entries[i] >> PRESENT_OR_SWAPPED_SHIFT)
                continue;
            if (run < page * page_size && !visit(context, run, page * page_size))
                return false;
            run = (page + 1) * page_size;
        }
    }
    return run >= end || visit(context, run, end);
}

uint64_t process_pid_namespace(pid_t process) {
    char path[64] = "/proc/self/ns/pid";
    if (process)
        (void)snprintf(path, sizeof path, "/proc/%d/ns/pid", process);
    struct stat facts;
    return stat(path, &facts) == 0 ? facts.st_ino : 0;
}
