/* The heaps of several states as one graph, whose first object holds the roots of them all. */
#pragma once

#include "lheap/model/graph.h"

/* `whole` is fresh from graph_init. Allocation sites and serial numbers are left out. */
Status graph_unite(Graph *whole, const Graph *const *parts, size_t count);

/* Analyses tell keys apart by their objects. Where one text is several objects, as in several
 * states, this names each field by the first of them. */
Status graph_merge_equal_keys(Graph *graph);
