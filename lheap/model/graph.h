/* A heap as flat arrays of objects and references. It owns all that it refers to, and never changes
 * once built. */
#pragma once

#include "core/base/abbreviation.h"
#include "core/base/class_name.h"
#include "core/profile/sites.h"
#include "core/vm/kinds.h"

typedef uint32_t ObjectIndex;
typedef uint32_t EdgeIndex;

enum { STATE = 0, MAX_OBJECTS = 1 << 30 };
#define MAX_EDGES (UINT32_MAX - 1)
#define MAX_HEAP_BYTES ((uint64_t)1 << 47)
#define MAX_EXTERNAL_TOTAL ((uint64_t)1 << 60)

/* This much is kept of the start of keys and of the names of variables and classes, even if the
 * `strings` option is smaller. One that is cut is kept as an abbreviation. */
enum { KEPT_OF_A_NAME = START_OF_A_NAME };

typedef struct {
    uint64_t bytes : 48;
    uint64_t type : 8;
    uint64_t hash_order : 7; /* a table has 2^(hash_order - 1) hash slots; none if it is 0 */
    uint64_t text_is_cut : 1;
    union {
        struct {
            uint64_t start : 40;
            uint64_t size : 24;
        } text;
        uint32_t unused_slots[2]; /* of a table's array and hash parts */
        uint64_t payload;         /* of a userdata, in bytes */
        uint64_t extra; /* of the state, a thread or a prototype: an index into `extras` */
    };
} Object;

typedef struct {
    Storage storage;
    StringId name; /* these four describe a prototype */
    StringId source;
    StringId owner;
    uint32_t line;
} Extra;

typedef struct {
    ObjectIndex target;
    uint32_t name; /* see EDGE_NAMINGS */
} Edge;

/* A place on a stack. Either index may be NO_ID. */
typedef struct {
    ObjectIndex variable;
    ObjectIndex proto;
    bool passing; /* in a call that will soon return */
} StackSlot;

typedef struct {
    ObjectIndex object;
    StringId name;
} GivenName;

typedef VEC(GivenName) GivenNames;

/* Memory that an object owns outside Lua: what the program has declared, or an external string's
 * bytes. */
typedef struct {
    ObjectIndex object;
    int64_t bytes;
} External;

typedef struct {
    StringId title;
    Warnings warnings;
    uint64_t bytes;
    uint64_t gc_bytes;
    HeapSizes sizes;

    /* How the snapshot was taken. Older files have zeros here, and a zero size is unknown. */
    uint64_t bytes_before; /* Lua's count before the snapshot's own collection */
    uint64_t rss;          /* the process's resident size at that moment */
    uint32_t process;      /* whose size that is, so that a union counts it once */
    bool collected;        /* the collection ran to its end, so finalizers keep any garbage left */
    bool at_exit;          /* the program was ending */

    VEC(Object) objects;
    Ids first_edges; /* by object, and one more for the end */
    VEC(Edge) edges;
    VEC(uint8_t) edge_kinds;

    Bytes text;
    Pool captions; /* names, sources and owners; the empty string has id 0 */
    VEC(Extra) extras;
    VEC(uint64_t) literals;
    VEC(StackSlot) stack_slots;
    GivenNames given_names;  /* of metatables, by lheap.name */
    GivenNames environments; /* with their owners */
    VEC(External) externals; /* by object */
    int64_t external_bytes;

    Profile *allocations; /* NULL unless a recording saw objects being made */
    NodeId *line_owners;
    Ids sites; /* by object: a cell of `allocations`, or NO_ID */

    /* An object's serial number is first_serial plus its index, unless `serials` says otherwise. */
    uint64_t first_serial;
    VEC(uint64_t) serials;
} Graph;

typedef enum {
    NAMED_BY_NOTHING,
    NAMED_BY_NUMBER,
    NAMED_BY_STRING, /* an object index, or NO_ID */
    NAMED_BY_OBJECT,
    NAMED_BY_LITERAL, /* an index into `literals` */
    NAMED_BY_SLOT,    /* an index into `stack_slots` */
} Naming;

extern const uint8_t EDGE_NAMINGS[EDGE_KIND_COUNT];
extern const char *const EDGE_KIND_NAMES[EDGE_KIND_COUNT];
extern const char *const TYPE_NAMES[TYPE_COUNT];

/* Sets up an empty graph. */
Status graph_init(Graph *graph, Span title);
void graph_free(Graph *graph);

Status graph_add_external(Graph *graph, External external);

/* The graph frees the profile, even if this fails. */
Status graph_take_allocations(Graph *graph, Profile *allocations);

/* Leaves out objects of size 0, which are stubs for those of another owner or state. */
size_t graph_count_objects(const Graph *graph);

/* Gives spare memory back. */
void graph_trim(Graph *graph);

#define EACH_EDGE(graph, object, edge)                                                             \
    for (EdgeIndex edge = (graph)->first_edges.items[object];                                      \
         (edge) < (graph)->first_edges.items[(object) + 1]; (edge)++)

static inline size_t object_edge_count(const Graph *graph, ObjectIndex object) {
    return graph->first_edges.items[object + 1] - graph->first_edges.items[object];
}

static inline ObjectType object_type(const Graph *graph, ObjectIndex object) {
    return (ObjectType)graph->objects.items[object].type;
}

static inline int64_t object_bytes(const Graph *graph, ObjectIndex object) {
    return (int64_t)graph->objects.items[object].bytes;
}

/* What was kept of a string; empty for anything else, NO_ID included. */
static inline Span object_text(const Graph *graph, ObjectIndex object) {
    if (object == NO_ID || object_type(graph, object) != TYPE_STRING ||
        !graph->objects.items[object].text.size)
        return span_of("");
    const Object *string = &graph->objects.items[object];
    return (Span){graph->text.items + string->text.start, string->text.size};
}

/* Whether a string is longer than what was kept. */
static inline bool object_text_is_cut(const Graph *graph, ObjectIndex string) {
    return graph->objects.items[string].text_is_cut;
}

/* Whether a string was cut, and its text does not show it as an abbreviated name's does. */
static inline bool object_text_lacks_its_end(const Graph *graph, ObjectIndex object) {
    return object_type(graph, object) == TYPE_STRING && object_text_is_cut(graph, object) &&
           !name_is_abbreviated(object_text(graph, object));
}

static inline uint64_t table_hash_bytes(const Graph *graph, const Object *table) {
    uint64_t slots = table->hash_order ? (uint64_t)1 << (table->hash_order - 1) : 0;
    return slots * graph->sizes.hash_slot +
           (slots && slots >= graph->sizes.hash_extra_from ? graph->sizes.hash_extra : 0);
}

static inline bool type_has_extra(ObjectType type) {
    return type == TYPE_STATE || type == TYPE_THREAD || type == TYPE_PROTO;
}

static inline const Extra *object_extra(const Graph *graph, ObjectIndex object) {
    return &graph->extras.items[graph->objects.items[object].extra];
}

int64_t object_external(const Graph *graph, ObjectIndex object);

/* The Lua line that made an object. Its function is NO_ID if that is not known. */
Site object_site(const Graph *graph, ObjectIndex object);

static inline uint64_t object_serial(const Graph *graph, ObjectIndex object) {
    return graph->serials.count ? graph->serials.items[object] : graph->first_serial + object;
}

/* The id that users see. DevTools wants odd ones, and 1 and 3 are for the nodes that it adds. */
static inline uint64_t object_id(const Graph *graph, ObjectIndex object) {
    return 5 + 2 * object_serial(graph, object);
}

/* NO_ID if there is none. */
ObjectIndex graph_find_id(const Graph *graph, uint64_t id);

static inline EdgeKind edge_kind(const Graph *graph, EdgeIndex edge) {
    return (EdgeKind)(graph->edge_kinds.items[edge] & EDGE_KIND_MASK);
}

static inline bool edge_is_conditional(const Graph *graph, EdgeIndex edge) {
    return graph->edge_kinds.items[edge] & EDGE_WHILE_KEY_LIVES;
}

static inline ObjectIndex edge_target(const Graph *graph, EdgeIndex edge) {
    return graph->edges.items[edge].target;
}

static inline uint32_t edge_name(const Graph *graph, EdgeIndex edge) {
    return graph->edges.items[edge].name;
}

/* NO_ID if there is no such edge, or if the object is NO_ID. Only a root, a metatable, a function's
 * prototype or an upvalue's value can be followed. */
static inline ObjectIndex object_follow(const Graph *graph, ObjectIndex object, EdgeKind kind) {
    if (object == NO_ID)
        return NO_ID;
    EACH_EDGE (graph, object, edge) {
        if (edge_kind(graph, edge) == kind)
            return edge_target(graph, edge);
        if (object != STATE) /* the kinds that can be followed are an object's first edge */
            break;
    }
    return NO_ID;
}

/* The target, or if that is an upvalue what it holds: NO_ID unless it is an object. */
static inline ObjectIndex edge_value(const Graph *graph, EdgeIndex edge) {
    ObjectIndex target = edge_target(graph, edge);
    return edge_kind(graph, edge) == EDGE_UPVALUE ? object_follow(graph, target, EDGE_VALUE)
                                                  : target;
}

/* The field, upvalue or local that an edge is, else empty; and the string that spells it, else
 * NO_ID. */
Span edge_variable(const Graph *graph, EdgeIndex edge);
ObjectIndex edge_variable_string(const Graph *graph, EdgeIndex edge);

/* An edge of `table`, as a field that may declare a class. A key edge counts too, since a field
 * whose value is a light C function has no other edge. */
ClassField edge_class_field(const Graph *graph, ObjectIndex table, EdgeIndex edge);

ObjectIndex edge_source(const Graph *graph, EdgeIndex edge);

/* NO_ID if there is no such field, or if the table is NO_ID. */
ObjectIndex object_field(const Graph *graph, ObjectIndex table, const char *key);

/* A prototype itself, or a closure's; NO_ID for anything else, NO_ID included. */
ObjectIndex object_proto(const Graph *graph, ObjectIndex object);

/* The prototype in whose frame an edge lies, or NO_ID. */
ObjectIndex edge_frame(const Graph *graph, EdgeIndex edge);

/* For a graph from memory that cannot be trusted: STATUS_HEAP_UNREADABLE unless it is one that a
 * file can hold, and that the analyses can take. */
Status graph_check(const Graph *graph);
