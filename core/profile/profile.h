/* A finished profile. It owns all that it refers to, so it outlives the Lua state, and it never
 * changes once built. Times are nanoseconds. */
#pragma once

#include "core/base/label.h"
#include "core/base/pool.h"
#include "core/profile/tree.h"

/* The numbers of these three enumerations are written to files. */
typedef enum {
    PROFILE_CPU,
    PROFILE_WALL,
    PROFILE_KIND_COUNT,
} ProfileKind;

typedef enum {
    FUNCTION_LUA,
    FUNCTION_C,
    FUNCTION_VM,
    FUNCTION_KIND_COUNT,
} FunctionKind;

typedef enum {
    TIMER_MIXED, /* merged from profiles that differ */
    TIMER_KERNEL_TICK,
    TIMER_PERF,
    TIMER_MONOTONIC,
    TIMER_KIND_COUNT,
} TimerKind;

/* Each ends with NULL. */
extern const char *const PROFILE_KIND_NAMES[];
extern const char *const FUNCTION_KIND_NAMES[];
extern const char *const TIMER_NAMES[];

#define PROGRAM_NAME "(program)"

/* Metrics of the cpu and wall kinds. The first metric of any kind is its default. */
enum { METRIC_TIME, METRIC_SAMPLES };

typedef enum {
    UNIT_NANOSECONDS,
    UNIT_COUNT,
} Unit;

typedef struct {
    size_t count;
    const char *names[MAX_METRICS + 1]; /* ends with NULL */
    Unit units[MAX_METRICS];
} Metrics;

typedef struct {
    StringId name;
    StringId source;
    uint32_t line;
    uint32_t kind;    /* a FunctionKind */
    uint32_t variant; /* tells apart functions that are alike in all of the above */
} Function;

/* One sample of the timeline. */
typedef struct {
    int64_t end; /* wall time since the start */
    int64_t weight;
    CellId cell;
} Moment;

typedef struct {
    ProfileKind kind;
    TimerKind timer;
    bool is_diff;    /* values may be negative */
    int64_t started; /* since 1970 */
    int64_t duration;
    int64_t interval;
    int64_t dropped;
} ProfileFacts;

typedef struct {
    unsigned references;
    ProfileFacts facts;
    StringId title;
    Pool strings;
    Pool functions; /* the bytes of a Function each */
    CallTree tree;
    VEC(Moment) timeline;
    int64_t totals[MAX_METRICS];
    int64_t magnitudes[MAX_METRICS]; /* sums of absolute values; no other sum can be larger */
    Status status;                   /* the first failure while building */
} Profile;

/* Returns NULL for lack of memory. */
Profile *profile_new(ProfileFacts facts);

/* For building. Failures are kept in `status`, and NO_ID may be passed along. */
StringId profile_add_string(Profile *profile, Span text);
FunctionId profile_add_function(Profile *profile, Function function);
CellId profile_add_values(Profile *profile, NodeId node, uint32_t line, const int64_t *values);
void profile_fail(Profile *profile, Status status);

/* Adds sign * tree. `functions` translates its function ids; a node translated to NO_ID is left
 * out, and gives its children and values to its parent. If `cells` is not NULL, it gets the new
 * ids. */
void profile_add_tree(Profile *profile, const CallTree *tree, const FunctionId *functions, int sign,
                      CellId *cells);

/* Ends the building, and hands the profile over or frees it. */
Status profile_finish(Profile *profile, Profile **result);

/* first + second, or first - second. They must be of one kind. The result has no timeline. */
Status profile_combine(const Profile *first, const Profile *second, bool subtract,
                       Profile **result);

Profile *profile_retain(Profile *profile);
void profile_release(Profile *profile);

const Metrics *metrics_of(ProfileKind kind);
Function profile_function(const Profile *profile, FunctionId id);

/* Samples for each second of measured time. */
double profile_rate(const Profile *profile);

/* Roughly, the bytes that it holds. */
size_t profile_footprint(const Profile *profile);

static inline Span profile_string(const Profile *profile, StringId id) {
    return pool_get(&profile->strings, id);
}
