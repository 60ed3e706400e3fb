/* The general paths, such as BUS.listeners[*], that the snapshots of a series share.
 *
 * Where a step leads from a node is decided when it is first taken, and never changes. So objects
 * that are held alike are at the same node in every snapshot. Below a `[*]`, each kind of object
 * has a node of its own. A step that repeats leads back up, so a recursive structure has few nodes.
 */
#pragma once

#include "lheap/analysis/describe.h"
#include "lheap/leaks/kinds.h"

/* Whatever lies deeper stays at the node of this depth. */
enum { DEEPEST_NODE = 64 };

typedef uint32_t PathId;

enum { ROOT_PATH = 0 };

/* With ANY_KEY, the steps that are not signatures of one edge. */
enum { STEP_KEY = ANY_KEY + 1, STEP_FINALIZING, STEP_GARBAGE };

typedef struct {
    uint64_t step;
    uint64_t general;   /* a digest of the steps that lead here, whatever their kinds */
    Kind kind;          /* zeros where kinds are not told apart */
    Kind owner;         /* of the first object that led here */
    PathId parent;      /* a smaller id; the root's is NO_ID */
    PathId first_child; /* these four are ROOT_PATH for none */
    PathId next_sibling;
    PathId next_record; /* another kind of record under the same step */
    PathId loops_to;    /* the start of the outermost loop that this is on */
    uint8_t depth;
    uint8_t type; /* of the first object here */
    bool is_field;
    bool is_plural; /* a `[*]` or the like lies on the way here */
    bool is_loop;   /* some step leads back here */
    bool has_fields;
    bool has_data_keys; /* a dictionary has been here, so a new key is no field's name */
} PathNode;

typedef struct {
    VEC(PathNode) nodes;
    Map targets; /* by node, step and kind */
    Map steps;   /* by node and step: the first node that it led to */
    Map records; /* by node and step: the latest kind of record there */
} PathTree;

/* The tree must be zeroed. */
bool path_tree_init(PathTree *tree);
void path_tree_free(PathTree *tree);

/* The step that a reference is from an object at `node`. */
uint64_t path_tree_step(PathTree *tree, PathId node, const Snapshot *snapshot, Step reference);

/* A reference to `object` from an object at `node`. A root that is no edge has the edge NO_ID. */
typedef struct {
    PathId node;
    uint64_t step;
    Step reference;
    ObjectIndex object;
} Arrival;

/* Where it leads. The first gives NO_ID if that way has never been taken. The second then adds it,
 * and gives NO_ID for lack of memory. */
PathId path_tree_find(const PathTree *tree, Kinds *kinds, const Arrival *arrival);
PathId path_tree_add(PathTree *tree, Kinds *kinds, const Arrival *arrival);

/* Both may be small numbers, which one round of hashing would let cancel out. */
static inline uint64_t path_step_key(PathId node, uint64_t step) {
    return hash_word(hash_word(0, node), step);
}

static inline uint64_t path_extend(uint64_t general, uint64_t step) {
    return hash_word(general + 1, step << 1);
}

static inline bool path_tree_has_step(const PathTree *tree, PathId node, uint64_t step) {
    return map_get(&tree->steps, path_step_key(node, step)) != NO_ID;
}

#define EACH_CHILD(tree, node, child)                                                              \
    for (PathId child = (tree)->nodes.items[node].first_child; child;                              \
         (child) = (tree)->nodes.items[child].next_sibling)
