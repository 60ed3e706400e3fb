/* The standard library's C functions. All but builtins_add is safe in a signal handler. */
#pragma once

#include "core/base/pool.h"

typedef struct {
    Map entries;
    Pool names;
} Builtins;

#pragma GCC visibility push(hidden)
extern Builtins vm_builtins;
#pragma GCC visibility pop

/* Does nothing for NULL. Fails for lack of memory. */
bool builtins_add(const void *c_function, Span name, bool may_resume);

bool is_builtin(const void *c_function);

/* Whether it is a builtin that never resumes a coroutine. */
bool never_resumes(const void *c_function);

/* `string.rep`, `(ipairs iterator)`; empty for any other function. */
Span builtin_name(const void *c_function);
