/* Words for objects and references. All need the snapshot's classes. */
#pragma once

#include "lheap/analysis/snapshot.h"

/* A string's text, a function's name and place, else the class. May be built in `scratch`. */
Span describe_object(const Snapshot *snapshot, ObjectIndex object, ShortString *scratch);

/* The same for a table's cell: a string is in quotes, and cut if it is long. */
ShortString describe_value(const Snapshot *snapshot, ObjectIndex object);

ShortString describe_id(const Graph *graph, ObjectIndex object);

/* `chat.lua:41`, or for C code its name. The site must be known. */
ShortString describe_site(const Graph *graph, Site site);

/* What names an edge, without decoration: `x`, `12`, `payload`. */
ShortString describe_edge_name(const Snapshot *snapshot, EdgeIndex edge);

/* The function in whose frame an edge lies; empty for other edges. */
ShortString describe_frame(const Snapshot *snapshot, EdgeIndex edge);

/* An edge as a step of a path: `.x`, `[12]`, `upvalue payload`. In the general form, indices and
 * keys that are data are `[*]`. */
ShortString describe_edge(const Snapshot *snapshot, ObjectIndex source, EdgeIndex edge,
                          bool general);

/* Equal for edges that have the same general form, even in different snapshots. Needs shortest
 * paths. */
uint64_t edge_signature(const Snapshot *snapshot, ObjectIndex source, EdgeIndex edge);

/* The prototype of the function that a coroutine has yet to start, if the edge leads to that; else
 * NO_ID. */
ObjectIndex edge_waiting_body(const Graph *graph, EdgeIndex edge);

/* The signature of `[*]`. */
enum { ANY_KEY = 1 };

/* The weak table, if the edge is either side of an ephemeron; else NO_ID. */
ObjectIndex ephemeron_table(const Graph *graph, EdgeIndex edge);
