/* A call tree, and the amounts measured at its nodes.
 *
 * Callers are told apart by function only. Keying them by line too would make the tree of a
 * function that calls itself twice grow exponentially. */
#pragma once

#include "core/base/map.h"
#include "core/base/status.h"

typedef uint32_t FunctionId;
typedef uint32_t NodeId;
typedef uint32_t CellId;
typedef uint32_t LabelsId; /* a set of labels, counted from 1; 0 is the empty one */

enum { ROOT = 0, MAX_NODES = 1 << 22, MAX_CELLS = 1 << 24, MAX_METRICS = 5 };

/* The metrics before the peak, which not every profile of allocations has. */
enum { BASIC_METRICS = 4 };

/* A node's id is greater than its parent's. */
typedef struct {
    NodeId parent;
    FunctionId function;
} Node;

/* What was spent in a node's own code while the innermost Lua function was at `line`. */
typedef struct {
    NodeId node;
    uint32_t line; /* 0 if unknown */
    uint8_t type;  /* a BlockType, for allocations */
    bool touched;  /* whether the recording's current host frame has added to it */
    LabelsId labels;
    uint32_t caller_line; /* for allocations; 0 if unknown. See sites_caller */
    uint32_t peak_epoch;  /* in a recording; see heap_history.h */
    int64_t values[MAX_METRICS];
} Cell;

typedef struct {
    VEC(Node) nodes;
    VEC(Cell) cells;
    Map node_ids;
    Map cell_ids;
    void *seed;
    Status failure; /* why the last NO_ID was returned */
} CallTree;

/* With MEMORY_PAGES, the functions that find or add are safe in a signal handler. */
Status tree_init(CallTree *tree, MemorySource source);
void tree_free(CallTree *tree);

/* These find or add. They return NO_ID on failure, or if an argument is NO_ID. */
NodeId tree_child(CallTree *tree, NodeId parent, FunctionId function);
CellId tree_cell(CallTree *tree, NodeId node, uint32_t line, uint8_t type);

/* The same for the cell with the node, lines, type and labels of `place`. */
CellId tree_cell_like(CallTree *tree, Cell place);

/* A faster tree_child, for walking down a stack. A new path's nodes get consecutive ids, so the
 * child is often the node just after its parent. */
static inline NodeId tree_descend(CallTree *tree, NodeId parent, FunctionId function) {
    size_t next = (size_t)parent + 1;
    bool found = next < tree->nodes.count && tree->nodes.items[next].parent == parent &&
                 tree->nodes.items[next].function == function;
    return found ? (NodeId)next : tree_child(tree, parent, function);
}

/* Gives the nodes' functions the ids that `new_ids` has for them. Cannot fail. */
void tree_renumber(CallTree *tree, const FunctionId *new_ids);

static inline uint64_t tree_cell_key(NodeId node, uint32_t line, uint8_t type) {
    return (uint64_t)type << 56 | (uint64_t)node << 32 | line;
}

static inline bool cell_is_empty(const Cell *cell) {
    return !(cell->values[0] | cell->values[1] | cell->values[2] | cell->values[3] |
             cell->values[4]);
}

/* For each node its function, or NO_ID if all is empty from there down. The caller frees it. */
FunctionId *tree_functions_in_use(const CallTree *tree);
