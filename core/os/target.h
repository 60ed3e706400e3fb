/* Another process, or the core file of one, as memory that can be read. Nothing here writes to it
 * or stops it, and nothing that it holds is trusted. */
#pragma once

#include "core/base/pool.h"
#include "core/base/status.h"
#include "core/os/interrupt.h"

#include <sys/types.h>

typedef struct {
    uintptr_t start;
    uintptr_t end;
    bool writable;
    bool executable;
    bool is_first_stack; /* that of the process's first thread */
    StringId path;       /* of the file that it maps, or NO_ID */
    uint64_t file_offset;
    uint64_t core_offset; /* in a core file: where its first `stored` bytes are */
    uint64_t stored;
} Mapping;

/* An OS thread. */
typedef struct {
    pid_t id;
    StackBounds stack;                           /* zeros if unknown */
    uintptr_t registers[CALLEE_SAVED_REGISTERS]; /* in a core file, and from a pause to the next
                                                    refresh */
} TargetThread;

typedef struct {
    pid_t process;       /* 0 for a core file */
    pid_t living_thread; /* by which it is read: the first, unless that has ended */
    bool is_copy;        /* it was forked, and still has its parent's program */
    char name[64];
    VEC(Mapping) mappings; /* in address order */
    VEC(TargetThread) threads;
    Pool paths;

    /* Descriptors, or -1. They stay with this process, even if its id is used again. */
    int directory;
    int maps;
    int page_map;
    int root;
    int working_directory;
    int core;
} Target;

/* Both fill `target` whether or not they succeed, so it must be closed. */
Status target_open_process(pid_t process, Target *target);
Status target_open_core(const char *path, Target *target);
void target_close(Target *target);

/* False once the process has ended, or has replaced its program. */
bool target_exists(const Target *target);

/* Lists a process's mappings and threads again. If it is gone, the mappings stay. */
Status target_refresh(Target *target);

/* A process may rename itself. */
void target_refresh_name(Target *target);

/* 0 for a core file, or if it cannot be told. */
uint64_t target_resident_bytes(const Target *target);

/* NULL if there is none. */
const Mapping *target_mapping_at(const Target *target, uintptr_t address);

/* The thread whose stack holds the address, or NULL. */
const TargetThread *target_thread_at(const Target *target, uintptr_t address);

typedef struct {
    uintptr_t address;
    size_t size;
    void *into;
} Transfer;

/* Does the transfers in order and in quick succession. Returns how many it did before one failed.
 */
size_t target_read(const Target *target, const Transfer *transfers, size_t count);

/* Returns false to stop. */
typedef bool (*RangeVisitor)(void *context, uintptr_t start, uintptr_t end);

/* Visits the parts of a range that have been used. Reading the rest would make the kernel map it.
 */
bool target_each_used(const Target *target, uintptr_t start, uintptr_t end, RangeVisitor visit,
                      void *context);

/* The same for all the memory in which a heap may lie. */
bool target_each_writable(const Target *target, RangeVisitor visit, void *context);

/* Opens the regular file behind a mapping, as the target sees it. -1 on failure. */
int target_open_file(const Target *target, const Mapping *mapping);

/* The number of a process's pid namespace, or 0 if that cannot be told. 0 is the calling process.
 */
uint64_t process_pid_namespace(pid_t process);
