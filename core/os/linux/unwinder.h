/* libunwind, loaded only when native frames are asked for, and privately. Linked in the usual way,
 * it would replace the unwinder of the host's C++ exceptions. */
#pragma once

#if __has_include(<libunwind.h>)
#define HAS_LIBUNWIND 1

#include <libunwind.h>

#include "cpu_unwind.h"

typedef struct {
    __typeof__(unw_create_addr_space) *create_addr_space;
    __typeof__(unw_set_caching_policy) *set_caching_policy;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    __typeof__(unw_get_accessors) *get_accessors;
    int (*search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *,
                               int, void *);
    unw_addr_space_t *own_process;
} Libunwind;

/* NULL if it is not installed. */
const Libunwind *libunwind_load(void);

/* NULL unless libunwind_load has succeeded. */
const Libunwind *libunwind_if_loaded(void);

#else
#define HAS_LIBUNWIND 0
#endif
