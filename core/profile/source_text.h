/* Lua source text, by line. Reading never waits on a pipe or a device. */
#pragma once

#include "core/base/status.h"
#include "core/base/vec.h"

typedef struct {
    Bytes text;
    int64_t modified; /* of a file, in nanoseconds since 1970 */
    VEC(Span) lines;  /* numbered as Lua numbers them, from 1; none if the file was refused */
} SourceText;

/* These fill a zeroed script, which the caller frees, and fail only for lack of memory. A loaded
 * profile may name any path, so unless `trusted` only what looks like Lua source is read. */
Status source_text_read(Span path, bool trusted, SourceText *script);
Status source_text_of_text(Span text, SourceText *script);

void source_text_free(SourceText *script);

/* Whether a function can have been defined at that line. */
bool source_text_defines_function(const SourceText *script, uint32_t line);

/* The last line of the function that starts at `line`, going by indentation; at most `limit`. */
uint32_t source_text_function_end(const SourceText *script, uint32_t line, uint32_t limit);
