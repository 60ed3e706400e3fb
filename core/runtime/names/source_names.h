/* Reads a function's name from its source text, for when the bytecode that defined it is gone. */
#pragma once

#include "core/base/identifier.h"
#include "core/runtime/code/code.h"

typedef struct {
    FunctionId id;
    Span text;     /* of a chunk that was loaded from a string; else empty */
    StringId path; /* of one that was loaded from a file */
} SourceRequest;

typedef VEC(SourceRequest) SourceRequests;

/* Adds a request if the entry needs one. Out of memory, these two functions just name fewer
 * entries. */
void source_names_request(const Code *code, FunctionId id, Span text, SourceRequests *requests);

/* Goes through each source once. A file may have been edited, so a name is taken only if the
 * function's lines and parameters are still as they were. */
void source_names_read(Code *code, SourceRequests *requests);
