/* Retaining paths that read like Lua. A "general" path has `[*]` in place of indices and of keys
 * that are data, so it describes many objects. All need the snapshot's shortest paths and
 * classes. */
#pragma once

#include "core/base/sink.h"
#include "lheap/analysis/describe.h"

enum { LONGEST_PATH = 48 };

/* A brief path leaves out the steps through other files, if there are so many. */
enum { SHORTEST_PREFIX_CUT = 4 };

typedef struct {
    Step step;
    ObjectIndex to;
    uint32_t repeats; /* how many like steps in a row this stands for */
    bool any_key;     /* it is `[*]`, even if its key looks like a name */
} PathStep;

/* From the state outwards. Upvalue objects are stepped over. */
typedef struct {
    PathStep steps[LONGEST_PATH];
    size_t count;
    size_t length;   /* with every repeat and every step left out */
    size_t left_out; /* from the middle of a long path, just before steps[gap] */
    size_t gap;
    Span lead; /* if not empty, what the path starts from instead of the state */
    bool general;
    bool unnamed; /* passes through a temporary or the like */
} Path;

/* Build a path from its innermost step outwards, then finish it. */
void path_prepend(const Snapshot *snapshot, Path *path, PathStep step);
void path_finish(Path *path);

/* Appends the text to `text`. */
Status path_text(const Snapshot *snapshot, const Path *path, Bytes *text);

/* The same for an object's best path. A general path is cut short if it is very long. */
Status path_text_of(const Snapshot *snapshot, ObjectIndex object, bool general, Bytes *text);

/* The same, but a brief path. It starts where the path enters the file of its innermost closure or
 * call, since the way through a framework to that file says little. */
Status path_brief_text_of(const Snapshot *snapshot, ObjectIndex object, bool general, Bytes *text);

/* What stands for the steps that a brief path leaves out before `first`. */
ShortString path_lead_before(const Snapshot *snapshot, Step first);

/* The prototype of the closure or the call that a step is a variable of, or NO_ID. */
static inline ObjectIndex step_code(const Graph *graph, Step step) {
    return edge_kind(graph, step.edge) == EDGE_UPVALUE ? object_proto(graph, step.from)
                                                       : edge_frame(graph, step.edge);
}

typedef VEC(Path) Paths;

/* Fills an empty vector with a path through each of the object's nearest `limit` retainers: named
 * ones first, and of those the shortest. */
Status paths_find(const Snapshot *snapshot, ObjectIndex object, size_t limit, Paths *paths);
