/* A finished profile. It owns all that it refers to, so it outlives the Lua state, and it never
 * changes once built. Times are nanoseconds. */
#pragma once

#include "core/base/block_type.h"
#include "core/base/units.h"
#include "core/format/warnings.h"
#include "core/profile/tree.h"

/* The numbers of these three enumerations are written to files. */
typedef enum {
    PROFILE_CPU,
    PROFILE_WALL,
    PROFILE_ALLOC,
    PROFILE_KIND_COUNT,
} ProfileKind;

typedef enum {
    FUNCTION_LUA,
    FUNCTION_C,
    FUNCTION_VM,
    FUNCTION_NATIVE,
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
extern const char *const BLOCK_TYPE_NAMES[];

#define COLLECTOR_NAME "(garbage collector)"
#define PROGRAM_NAME "(program)"
#define TRUNCATED_NAME "(truncated)"
#define UNKNOWN_NAME "(unknown)"
#define SUSPENDED_NAME "(suspended)"
#define SHARED_OWNER "(shared)"

/* Every time and every field of ProfileFacts is below this, so two can be added without overflow.
 * In nanoseconds it is over a century. */
#define FACT_LIMIT (INT64_MAX / 2)

/* Metrics of the cpu and wall kinds, and of alloc. The first is the default. */
enum { METRIC_TIME, METRIC_SAMPLES };
enum { METRIC_BYTES, METRIC_COUNT, METRIC_LIVE_BYTES, METRIC_LIVE_COUNT, METRIC_PEAK_BYTES };

/* A host frame records only the first two metrics. */
enum { HOST_FRAME_METRICS = 2 };

typedef struct {
    size_t count;
    const char *names[MAX_METRICS + 1]; /* ends with NULL */
    Unit units[MAX_METRICS];
} Metrics;

/* In a diff, this bit of a line's number says that it is a line of the base that an edit removed.
 */
#define REMOVED_LINE ((uint32_t)1 << 31)

typedef struct {
    StringId name;
    StringId source;
    uint32_t line;
    uint32_t kind;    /* a FunctionKind */
    uint32_t variant; /* tells apart functions that are alike in all of the above */
    StringId owner;   /* or NO_ID */
} Function;

/* One sample of the timeline. */
typedef struct {
    int64_t end; /* wall time since the start */
    int64_t weight;
    CellId cell;
    int64_t heap_bytes; /* Lua's count when it was last seen running; 0 if unknown */
} Moment;

typedef VEC(Moment) MomentSeries;

/* What one host frame added to one cell. */
typedef struct {
    CellId cell;
    int64_t values[HOST_FRAME_METRICS];
} Share;

/* The stretch between two calls of lprof.frame. Users call it a frame, but in this code a plain
 * "frame" is a call frame. */
typedef struct {
    int64_t index; /* from 1 */
    int64_t start; /* wall time since the recording's start */
    int64_t duration;
    int64_t gc_time;
    int64_t allocated;
    int64_t totals[HOST_FRAME_METRICS];
    bool kept; /* whether its shares are known */
    size_t first_share;
    size_t share_count;
} HostFrame;

typedef VEC(HostFrame) HostFrameSeries;

/* The passes through one zone, in elapsed time. */
typedef struct {
    int64_t count;
    int64_t total; /* a pass inside another of the same name adds nothing */
    int64_t longest;
} ZoneTally;

typedef struct {
    StringId name;
    int64_t host_frame; /* the index of a kept one, for the passes that ended in it; 0 for all */
    ZoneTally tally;
} Zone;

/* One pass through a zone, in wall time since the start. Those of one coroutine nest. */
typedef struct {
    int64_t start;
    int64_t end;
    StringId name;
    uint32_t coroutine; /* 0 for the main thread; others count from 1, and none is used twice */
} ZonePass;

typedef VEC(ZonePass) PassSeries;

/* The heap at one moment of an allocation recording. */
typedef struct {
    int64_t at;         /* wall time since the start */
    int64_t bytes;      /* Lua's count, and the recorded buffers that it leaves out */
    int64_t live_bytes; /* of the blocks that the recording has seen */
} HeapSize;

typedef VEC(HeapSize) SizeSeries;

/* A recording thins its sizes to stay within this many. */
enum { MOST_HEAP_SIZES = 2048 };

/* The events of one part of a sum; see tracks.h. Its times count from `start`. */
typedef struct {
    StringId title;
    LabelsId labels; /* those that the sum gave the part */
    int64_t start;   /* wall time since the sum's start */
    MomentSeries timeline;
    HostFrameSeries host_frames; /* without shares */
    PassSeries zone_passes;
    SizeSeries heap_sizes;
} Track;

/* What METRIC_PEAK_BYTES holds. */
typedef enum {
    PEAK_UNKNOWN, /* nothing, so the profile lacks that metric */
    PEAK_OF_ONE_STATE,
    PEAK_OF_EACH_STATE, /* the sum of peaks that may have come at different times */
} PeakKind;

typedef struct {
    ProfileKind kind;
    TimerKind timer;
    PeakKind peak;
    bool is_diff;    /* values may be negative */
    int64_t started; /* since 1970 */
    int64_t duration;
    int64_t interval; /* for alloc, in bytes; 0 if every block was recorded */
    int64_t dropped;
    int64_t blocks_seen; /* for alloc: the samples */
    int64_t slow_frames; /* unless 0, only longer host frames are in the tree */
    int64_t host_frame_count;
} ProfileFacts;

/* The amounts of some cells, by metric. */
typedef struct {
    int64_t running[MAX_METRICS];
    int64_t suspended[MAX_METRICS];
} Charges;

typedef struct Profile Profile;
typedef VEC(Profile *) Profiles;

typedef struct {
    const Profile *const *items;
    size_t count;
} Runs;

enum { BASE, NEW, SIDES };

/* What a diff knows of the runs that it compares; see comparison.h. All zeros if it knows nothing.
 */
typedef struct {
    uint32_t run_counts[SIDES];
    Charges base;                 /* the mean totals of the base's runs */
    int64_t margins[MAX_METRICS]; /* of the diff's totals; see noise.h */
    Profiles runs;                /* its own copies, the base's first; not saved */
} Comparison;

struct Profile {
    unsigned references;
    ProfileFacts facts;
    StringId title;
    Warnings warnings;
    Pool strings;
    Pool functions;  /* the bytes of a Function each */
    Pool label_sets; /* the bytes of some Labels each; see labels.h */
    CallTree tree;
    MomentSeries timeline;
    HostFrameSeries host_frames; /* by index: the latest, and the slowest of the earlier ones */
    VEC(Share) shares;
    VEC(Zone) zones;        /* by host frame; no name twice in one */
    PassSeries zone_passes; /* with a timeline: the latest, in the order in which they ended */
    SizeSeries heap_sizes;  /* oldest first */
    VEC(Track) tracks;
    Comparison comparison;
    Pool digests;       /* of each line of a source file; see line_digests.h */
    Map source_digests; /* by a source's string: an id in `digests` */
    int64_t totals[MAX_METRICS];
    int64_t magnitudes[MAX_METRICS]; /* sums of absolute values; no other sum can be larger */
    ShortString filters;             /* in words, those that made it; not saved */
    const char *why_empty;           /* a static sentence, if a filter left nothing; not saved */
    Status status;                   /* the first failure while building */
};

/* Returns NULL for lack of memory. */
Profile *profile_new(ProfileFacts facts);

/* For building. Failures are kept in `status`, and NO_ID may be passed along. */
StringId profile_add_string(Profile *profile, Span text);
FunctionId profile_add_function(Profile *profile, Function function);
CellId profile_add_cell(Profile *profile, Cell cell);
void profile_add_amount(Profile *profile, CellId cell, size_t metric, int64_t amount);
void profile_fail(Profile *profile, Status status);

/* Adds sign * tree. `functions` gives each of its nodes a function of this profile; a node given
 * NO_ID is left out, and gives its children and values to its parent. If `cells` is not NULL, it
 * gets the new ids, which are NO_ID for empty cells. `labels` translates the cells' sets of labels,
 * and is NULL if they have none. Peak bytes are left out unless the profile has a peak. */
void profile_add_tree(Profile *profile, const CallTree *tree, const FunctionId *functions,
                      const LabelsId *labels, int sign, CellId *cells);

/* Ends the building, and hands the profile over or frees it. */
Status profile_finish(Profile *profile, Profile **result);

Profile *profile_retain(Profile *profile);
void profile_release(Profile *profile);
void profiles_release(Profiles *profiles);
void track_free(Track *track);

/* All that a kind can have. A profile has the first profile_metric_count of them. */
const Metrics *metrics_of(ProfileKind kind);
size_t profile_metric_count(const Profile *profile);

Function profile_function(const Profile *profile, FunctionId id);

static inline int64_t profile_samples(const Profile *profile) {
    return profile->facts.kind == PROFILE_ALLOC ? profile->facts.blocks_seen
                                                : profile->totals[METRIC_SAMPLES];
}

static inline int64_t host_frame_end(const HostFrame *frame) {
    return frame->duration < FACT_LIMIT - frame->start ? frame->start + frame->duration
                                                       : FACT_LIMIT - 1;
}

/* Equal for a function and its copies in other profiles. */
uint64_t profile_function_key(const Profile *profile, FunctionId id);

/* Whether it is the entry of kind vm with that name, such as COLLECTOR_NAME. */
bool profile_function_is(const Profile *profile, FunctionId id, const char *name);

/* NULL if there is none with that index. */
const HostFrame *profile_find_host_frame(const Profile *profile, int64_t index);

/* The first of the heap's sizes with the most live bytes, or NULL if it has none. */
const HeapSize *profile_size_at_peak(const Profile *profile);

/* Samples for each second of measured time. */
double profile_rate(const Profile *profile);

/* Roughly, the bytes that it holds. */
size_t profile_footprint(const Profile *profile);

static inline Span profile_string(const Profile *profile, StringId id) {
    return pool_get(&profile->strings, id);
}

static inline Span profile_owner_name(const Profile *profile, StringId owner) {
    return owner == NO_ID ? span_of(SHARED_OWNER) : profile_string(profile, owner);
}

static inline Unit profile_unit(const Profile *profile, size_t metric) {
    return metrics_of(profile->facts.kind)->units[metric];
}
