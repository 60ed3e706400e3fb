/* Reads the kernel's files about processes. */
#pragma once

#include "core/base/vec.h"

#include <sys/types.h>

/* Reads the start of a file as a C string. Returns false if it is missing or empty. */
bool proc_read(int directory, const char *path, char *text, size_t size);

/* The same for one of a thread's files. */
bool proc_read_of_thread(int directory, pid_t thread, const char *name, char *text, size_t size);

/* The nth field of a `stat` file, as proc(5) counts them, from the third on. */
const char *proc_stat_field(const char *text, int nth);

/* Adds the entries of a directory that are numbers. Returns false, with errno, if it cannot. */
bool proc_list_numbers(int directory, const char *path, Ids *numbers);

/* The numbers of the fields. */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_PROCESSOR = 39
};
