/* A prototype has no name, so these read one from the bytecode around it. Each appends to `name`,
 * or leaves it alone if the code gives none. Safe in a signal handler. */
#pragma once

#include "core/vm/proto.h"

/* Where `parent` stores its child: `update`, `json.decode`, `Player:update`. */
void vm_definition_name(const Proto *parent, size_t child, Label *name);

/* Calls `visit` for each child that has such a name. */
void vm_each_definition(const Proto *parent,
                        void (*visit)(void *context, const Proto *child, Span name), void *context);

/* The same for a prototype nested at any depth. Returns whether it is inside `ancestor`. */
bool vm_nested_definition_name(const Proto *ancestor, const Proto *proto, Label *name);

/* What the instruction at `pc` calls. */
void vm_call_name(const Proto *caller, int pc, Label *name);
