/* Who owns which code: the prefixes of chunk names that lprof.owner was given. */
#pragma once

#include "core/base/pool.h"
#include "core/base/status.h"

/* A zeroed one is empty. */
typedef struct {
    Pool names;
    Pool prefixes;
    Ids name_of_prefix;
} Owners;

/* A prefix that was added before gets the new owner. */
Status owners_add(Owners *owners, Span name, Span prefix);

/* The owner of the longest prefix of a function's source, or an empty name. */
Span owners_find(const Owners *owners, Span source);

void owners_free(Owners *owners);
