/* The standard library's C functions, learnt from a scratch state. So they have names even where a
 * host has renamed or hidden them. All but builtins_learn is safe in a signal handler. */
#pragma once

#include "core/base/span.h"
#include "core/vm/layout/lua_api.h"

/* May raise. */
void builtins_learn(lua_State *scratch);

bool is_builtin(const void *c_function);

/* Whether it is a builtin that never resumes a coroutine. */
bool never_resumes(const void *c_function);

/* `string.rep`, `(ipairs iterator)`; empty for any other function. */
Span builtin_name(const void *c_function);
