/* A prototype's "origin" is the name and position that the bytecode of its parent, the enclosing
 * function, gives it. A parent's bytecode is read once for all its children, so the cost is linear
 * in the size of a chunk. Safe in a signal handler. */
#pragma once

#include "core/runtime/code/code.h"

/* Marks a prototype or a closure. If it is new, forgets what was known of its address. */
void origins_adopt(Code *code, const void *object);

/* Forgets what was known of the addresses that other copies of this library have marked since the
 * last call. The state must exist. */
void origins_catch_up(Code *code);

/* Notes the definitions in a parent and in all that it contains, and passes them to those that
 * already have entries. Does less for lack of memory. */
void origins_read(Code *code, const Proto *parent);

/* Looks for the prototype's parent among those on the stack, if need be. */
Origin origins_find(Code *code, const Proto *proto, const Interrupt *interrupt, const Chain *chain);

/* Whether a source defines that name at several places. */
bool origins_have_namesakes(const Code *code, Span source, Span name);
