/* A prototype has no name, so these read one from the bytecode around it. Safe in a signal handler.
 */
#pragma once

#include "core/vm/proto.h"

#define ITERATOR_NAME "(for iterator)"

typedef struct {
    const Proto *child;
    Span name;        /* where it is stored: `update`, `json.decode`, `Player:update`; or empty */
    Span table_key;   /* for a field of a table constructor, where that table goes; or empty */
    unsigned ordinal; /* how many of its siblings begin on the same line before it */
} Definition;

/* Calls `visit` for each child, in time that is linear in the size of the parent. */
void vm_each_definition(const Proto *parent, void (*visit)(void *context, const Definition *found),
                        void *context);

/* Whether `inner` may be nested in `outer`, going by their chunks and lines. */
bool vm_proto_may_contain(const Proto *outer, const Proto *inner);

/* Appends what the instruction at `pc` calls, if the code says. Returns whether that is a method.
 */
bool vm_call_name(const Proto *caller, int pc, ShortString *name);

/* Whether the call at `pc` gives a new local variable its value. */
bool vm_call_starts_local(const Proto *caller, int pc);

/* The key that the instruction at `pc` reads or writes, if the code spells it out; else empty. */
Span vm_accessed_field(const Proto *proto, int pc, bool *writes);

/* Calls `visit` for each key that the code spells out. Returns how many instructions there are. */
size_t vm_each_field_name(const Proto *proto, void (*visit)(void *context, Span key),
                          void *context);
