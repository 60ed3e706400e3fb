/* Reads a Lua file for an HTML page. A loaded profile may name any path, and the page may be passed
 * on, so only what looks like Lua source is read. Never waits on a pipe or a device. */
#pragma once

#include "core/base/status.h"
#include "core/base/vec.h"

typedef struct {
    Bytes text;
    VEC(Span) lines; /* numbered as Lua numbers them, from 1; none if the file was refused */
} Script;

/* Fills a zeroed script, which the caller frees. Fails only for lack of memory. */
Status script_read(Span path, Script *script);
void script_free(Script *script);

/* Whether a function can have been defined at that line. */
bool script_defines_function(const Script *script, uint32_t line);

/* Where that function ends, going by indentation; `limit` if it is later. */
uint32_t script_function_end(const Script *script, uint32_t line, uint32_t limit);
