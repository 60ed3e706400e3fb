/* How a snapshot was taken, in each format: the process's resident size, Lua's count before the
 * collection, and whether the program was ending. What is unknown is left out. */
#pragma once

#include "core/format/container.h"
#include "core/format/data.h"
#include "lheap/model/graph.h"

void circumstances_put_text(const Graph *graph, Sink *sink);

/* Adds fields to the open record. */
void circumstances_put_data(const Graph *graph, Data *data);

/* A section of the native file. Both take the graph. */
void circumstances_put_section(const void *document, Sink *sink);
void circumstances_get_section(Reader *reader, void *result);
