/* lprof for programs that embed Lua 5.3, 5.4 or 5.5, in C or C++.
 *
 * Functions that return int give 0 for success, or a code for lprof_strerror. None raises a Lua
 * error. Call one that takes a state, or a recording of an open state, only where you could run
 * that state. Times are seconds. Strings that you pass are copied or not kept.
 *
 * Structs grow at their ends. In one that you provide, set `size` to its size.
 *
 * With LPROF_DISABLE defined, every call is a no-op that needs no library. */
#ifndef LPROF_H
#define LPROF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lua_State;

typedef struct lprof_Recording lprof_Recording;

/* A profile or a snapshot. It outlives the state, and any one thread at a time may use it. */
typedef struct lprof_Result lprof_Result;

/* Returns 0 to go on. */
typedef int (*lprof_Writer)(void *ud, const void *bytes, size_t size);

/* Options are those of the Lua API. A zero is the default, so where the default is not zero,
 * LPROF_OFF stands for false or none. A pointer to options may be NULL. */
#define LPROF_OFF (-1)

typedef struct {
    size_t size;
    const char *title;
    double interval;
    const char *clock; /* "cpu" or "wall" */
    int depth;
    int native;
    int timeline;
    double slow_frames;
    const char *output;
    const char *timer; /* "auto" or "monotonic" */
    int suspended;     /* needs the wall clock */
} lprof_CpuOptions;

typedef struct {
    size_t size;
    const char *title;
    size_t sample_bytes;
    int depth;
    double slow_frames;
    const char *output;
    int timeline;
} lprof_AllocOptions;

typedef struct {
    size_t size;
    const char *title;
    int collect;
    int strings;
    int (*progress)(void *ud, size_t done, size_t total); /* returns 0 to go on */
    void *progress_ud;
} lprof_HeapOptions;

/* What to keep of a result. Each field that is set narrows it further. */
typedef struct {
    size_t size;
    const char *owner; /* the only one that a snapshot takes */
    int64_t frame;
    const char *key; /* of a label, with its `value` */
    const char *value;
    const char *zone;
    int suspended;      /* 1 for suspended coroutines alone, LPROF_OFF for all the rest */
    const char *focus;  /* stacks with a function whose name or file has this text */
    const char *ignore; /* stacks without one */
    const char *name;   /* stacks with the function of this name */
} lprof_Filter;

typedef struct {
    size_t size;
    const char *metric;
    const char *key;  /* for labels; NULL gives the rows of every key */
    size_t limit;     /* 0 gives all */
    const char *name; /* of the function, for callers and callees */
    const char *sort; /* for functions: "self" or "total" */
    const char *by;   /* for functions: "function" or "file" */
} lprof_RowOptions;

typedef struct {
    size_t size;
    const char *view;
    const char *metric;
    const char *key; /* for the view "labels" */
    size_t limit;
    const lprof_Result *base; /* gives the difference of two profiles, or the leaks of a heap */
    const char *class_name;   /* for a snapshot */
    size_t width;
    int color;
    const char *name; /* of the function, for the view "callers" */
    const char *sort;
    const char *by;
    const char *text;                  /* for a snapshot's view "find" */
    int64_t id;                        /* for its view "object" */
    const lprof_Result *const *series; /* in place of `base`: earlier snapshots, oldest first */
    size_t series_count;
} lprof_ReportOptions;

/* The fields of a row in the Lua API. Those that a row lacks are 0 or "", never NULL. */
typedef struct {
    const char *name;
    size_t name_size; /* a name that a script gave may hold zero bytes */
    const char *source;
    const char *kind;
    const char *key;
    int64_t line;
    int64_t count;
    double self;
    double total;
    double longest;
    double suspended;
    double self_margin; /* these two in a diff of several runs */
    double total_margin;
    int removed; /* in a diff: `line` is one of the base, and an edit has removed it */
} lprof_Row;

/* Largest first. It lists pointers, so that lprof_Row can grow. */
typedef struct {
    size_t count;
    const lprof_Row *const *items;
} lprof_Rows;

/* The fields that a kind of result lacks are 0. */
typedef struct {
    size_t size;
    const char *kind; /* "cpu", "wall", "alloc" or "heap" */
    const char *title;
    const char *const *warnings; /* ends with NULL */
    double duration;
    int64_t samples;
    int64_t dropped;
    int64_t frames;
    double time;
    double suspended; /* the part of `time` that suspended coroutines have */
    int64_t bytes;    /* allocated; or in the heap */
    int64_t count;    /* of blocks allocated; or of objects in the heap */
    int64_t live_bytes;
    int64_t live_count;
    int64_t peak_bytes;
    double base;   /* of a diff: the base's `time` or `bytes` */
    double margin; /* of a diff of several runs: how much of its `time` or `bytes` may be noise */
    int64_t bytes_before; /* of a snapshot: Lua's count before its collection; 0 if unknown */
    int64_t rss;          /* the process's resident size then; 0 if unknown */
} lprof_Info;

typedef struct {
    size_t size;
    int64_t index; /* from 1; 0 if there is no last frame */
    double duration;
    double gc_time;
    int64_t allocated;
    double total;         /* the sampled time, or the bytes in a recording of allocations */
    lprof_Rows zones;     /* the passes that ended in this frame */
    lprof_Rows functions; /* the 16 with the most `self`, in the unit of `total` */
} lprof_Frame;

/* It may call any function here, but must return: no Lua error, longjmp or exception. */
typedef void (*lprof_FrameCallback)(void *ud, lprof_Recording *recording, const lprof_Frame *frame);

#ifndef LPROF_DISABLE

/* Puts the three modules in package.loaded, and sets no global. In a state without `require`, use
 * luaL_requiref with the next three. */
int lprof_openlibs(struct lua_State *L);
int luaopen_lprof(struct lua_State *L);
int luaopen_lheap(struct lua_State *L);
int luaopen_lalloc(struct lua_State *L);

/* If `out` is NULL, the recording goes on until the state closes. */
int lprof_start_cpu(struct lua_State *L, const lprof_CpuOptions *options, lprof_Recording **out);
int lprof_start_alloc(struct lua_State *L, const lprof_AllocOptions *options,
                      lprof_Recording **out);

/* Frees the recording, and is valid after lua_close. If only the `output` file fails, there is
 * still a result. `out` may be NULL. */
int lprof_stop(lprof_Recording *recording, lprof_Result **out);

/* The profile so far. lprof_rotate also starts afresh. Both are valid after lua_close. */
int lprof_peek(lprof_Recording *recording, lprof_Result **out);
int lprof_rotate(lprof_Recording *recording, lprof_Result **out);

int lprof_snapshot(struct lua_State *L, const lprof_HeapOptions *options, lprof_Result **out);

/* For the coroutine `L`, which need not be running, until it is changed. A NULL `value` clears it.
 */
int lprof_set_label(struct lua_State *L, const char *key, const char *value);

/* Zones nest, and belong to the coroutine `L`. An end without a begin does nothing. */
void lprof_zone_begin(struct lua_State *L, const char *name);
void lprof_zone_end(struct lua_State *L);

/* Ends a frame for every recording of the state. */
void lprof_frame(struct lua_State *L);

/* Cheap enough for every frame. The rows are the recording's, and are valid until its next frame
 * ends or it is stopped. */
int lprof_last_frame(lprof_Recording *recording, lprof_Frame *frame);

/* Calls back as each frame that is longer than `seconds` ends. 0 stands for the recording's
 * `slow_frames`, or without that for every frame. It replaces an earlier callback; NULL is none. */
int lprof_on_slow_frame(lprof_Recording *recording, double seconds, lprof_FrameCallback callback,
                        void *ud);

/* The state now runs on the calling OS thread. Call it each time that a worker takes the state up.
 */
int lprof_attach_thread(struct lua_State *L);

/* The value at `index` owns so many bytes outside Lua. */
int lprof_set_external(struct lua_State *L, int index, size_t bytes);

/* Names the function at `index`, as lprof.name, or the class of a metatable, as lheap.name. */
int lprof_set_name(struct lua_State *L, int index, const char *name);

/* As lprof.owner. `source` may be NULL, and `env_index` 0. */
int lprof_set_owner(struct lua_State *L, const char *name, const char *source, int env_index);

/* `format` is a name such as "text"; lprof_save goes by the path's extension. */
int lprof_write(const lprof_Result *result, const char *format, lprof_Writer writer, void *ud);
int lprof_save(const lprof_Result *result, const char *path);

/* The same with options. */
int lprof_write_report(const lprof_Result *result, const char *format,
                       const lprof_ReportOptions *options, lprof_Writer writer, void *ud);
int lprof_save_report(const lprof_Result *result, const char *path,
                      const lprof_ReportOptions *options);

/* Each gives a new result, or NULL on failure. Only profiles of one kind can be merged, and
 * lprof_diff gives `profile` minus `base`. */
int lprof_load(const char *path, lprof_Result **out);
int lprof_merge(const lprof_Result *first, const lprof_Result *second, lprof_Result **out);
int lprof_diff(const lprof_Result *profile, const lprof_Result *base, lprof_Result **out);
int lprof_filter(const lprof_Result *result, const lprof_Filter *filter, lprof_Result **out);

/* The mean of the newer runs minus that of the base's, with margins of noise. With `edited`, code
 * that has moved is matched. */
int lprof_compare(const lprof_Result *const *base, size_t base_count,
                  const lprof_Result *const *newer, size_t newer_count, int edited,
                  lprof_Result **out);

/* The strings are valid until the result is freed. */
int lprof_info(const lprof_Result *result, lprof_Info *info);

/* `query` is "functions", "lines", "types", "owners", "labels", "zones", "callers" or "callees".
 * The rows and their strings are valid until lprof_free_rows, even if the profile is freed first.
 */
int lprof_rows(const lprof_Result *profile, const char *query, const lprof_RowOptions *options,
               lprof_Rows **out);

/* Both take NULL. */
void lprof_free_rows(lprof_Rows *rows);
void lprof_free(lprof_Result *result);

const char *lprof_strerror(int code);

/* The calling thread's last failure in full, with the option or the path that it is about. Empty if
 * there was none. Valid until that thread's next failure. */
const char *lprof_last_error(void);

#endif

#ifdef __cplusplus
}
#endif

/* The rest is for LPROF_DISABLE. Every call succeeds. Recordings and results are NULL, and rows,
 * frames and infos are empty. */
#ifdef LPROF_DISABLE

#include <errno.h>
#include <string.h>

#ifdef __cplusplus
#define LPROF_OFF_NULL nullptr
#else
#define LPROF_OFF_NULL NULL
#endif

/* Fills no more of the caller's struct than its `size` says, and keeps that field. */
static inline int lprof_off_fill(void *given, const void *whole, size_t whole_size) {
    size_t size;
    if (given) {
        memcpy(&size, given, sizeof size);
        memcpy(given, whole, size && size < whole_size ? size : whole_size);
        memcpy(given, &size, sizeof size);
    }
    return 0;
}

static inline int lprof_start_cpu(struct lua_State *L, const lprof_CpuOptions *options,
                                  lprof_Recording **out) {
    (void)L, (void)options;
    if (out)
        *out = LPROF_OFF_NULL;
    return 0;
}

static inline int lprof_start_alloc(struct lua_State *L, const lprof_AllocOptions *options,
                                    lprof_Recording **out) {
    (void)L, (void)options;
    if (out)
        *out = LPROF_OFF_NULL;
    return 0;
}

static inline int lprof_stop(lprof_Recording *recording, lprof_Result **out) {
    (void)recording;
    if (out)
        *out = LPROF_OFF_NULL;
    return 0;
}

static inline int lprof_peek(lprof_Recording *recording, lprof_Result **out) {
    (void)recording;
    if (out)
        *out = LPROF_OFF_NULL;
    return 0;
}

static inline int lprof_rotate(lprof_Recording *recording, lprof_Result **out) {
    (void)recording;
    if (out)
        *out = LPROF_OFF_NULL;
    return 0;
}

static inline int lprof_snapshot(struct lua_State *L, const lprof_HeapOptions *options,
                                 lprof_Result **out) {
    (void)L, (void)options;
    if (out)
        *out = LPROF_OFF_NULL;
    return 0;
}

static inline int lprof_set_label(struct lua_State *L, const char *key, const char *value) {
    (void)L, (void)key, (void)value;
    return 0;
}

static inline void lprof_zone_begin(struct lua_State *L, const char *name) {
    (void)L, (void)name;
}

static inline void lprof_zone_end(struct lua_State *L) {
    (void)L;
}

static inline void lprof_frame(struct lua_State *L) {
    (void)L;
}

static inline int lprof_last_frame(lprof_Recording *recording, lprof_Frame *frame) {
    static lprof_Frame no_frame;
    (void)recording;
    return lprof_off_fill(frame, &no_frame, sizeof no_frame);
}

static inline int lprof_on_slow_frame(lprof_Recording *recording, double seconds,
                                      lprof_FrameCallback callback, void *ud) {
    (void)recording, (void)seconds, (void)callback, (void)ud;
    return 0;
}

static inline int lprof_attach_thread(struct lua_State *L) {
    (void)L;
    return 0;
}

static inline int lprof_set_external(struct lua_State *L, int index, size_t bytes) {
    (void)L, (void)index, (void)bytes;
    return 0;
}

static inline int lprof_set_name(struct lua_State *L, int index, const char *name) {
    (void)L, (void)index, (void)name;
    return 0;
}

static inline int lprof_set_owner(struct lua_State *L, const char *name, const char *source,
                                  int env_index) {
    (void)L, (void)name, (void)source, (void)env_index;
    return 0;
}

static inline int lprof_write(const lprof_Result *result, const char *format, lprof_Writer writer,
                              void *ud) {
    (void)result, (void)format, (void)writer, (void)ud;
    return 0;
}

static inline int lprof_save(const lprof_Result *result, const char *path) {
    (void)result, (void)path;
    return 0;
}

static inline int lprof_write_report(const lprof_Result *result, const char *format,
                                     const lprof_ReportOptions *options, lprof_Writer writer,
                                     void *ud) {
    (void)result, (void)format, (void)options, (void)writer, (void)ud;
    return 0;
}

static inline int lprof_save_report(const lprof_Result *result, const char *path,
                                    const lprof_ReportOptions *options) {
    (void)result, (void)path, (void)options;
    return 0;
}

static inline int lprof_load(const char *path, lprof_Result **out) {
    (void)path;
    if (out)
        *out = LPROF_OFF_NULL;
    return 0;
}

static inline int lprof_merge(const lprof_Result *first, const lprof_Result *second,
                              lprof_Result **out) {
    (void)first, (void)second;
    if (out)
        *out = LPROF_OFF_NULL;
    return 0;
}

static inline int lprof_diff(const lprof_Result *profile, const lprof_Result *base,
                             lprof_Result **out) {
    (void)profile, (void)base;
    if (out)
        *out = LPROF_OFF_NULL;
    return 0;
}

static inline int lprof_filter(const lprof_Result *result, const lprof_Filter *filter,
                               lprof_Result **out) {
    (void)result, (void)filter;
    if (out)
        *out = LPROF_OFF_NULL;
    return 0;
}

static inline int lprof_compare(const lprof_Result *const *base, size_t base_count,
                                const lprof_Result *const *newer, size_t newer_count, int edited,
                                lprof_Result **out) {
    (void)base, (void)base_count, (void)newer, (void)newer_count, (void)edited;
    if (out)
        *out = LPROF_OFF_NULL;
    return 0;
}

static inline int lprof_info(const lprof_Result *result, lprof_Info *info) {
    static const char *const no_warnings[] = {LPROF_OFF_NULL};
    lprof_Info empty;
    (void)result;
    memset(&empty, 0, sizeof empty);
    empty.kind = empty.title = "";
    empty.warnings = no_warnings;
    return lprof_off_fill(info, &empty, sizeof empty);
}

static inline int lprof_rows(const lprof_Result *profile, const char *query,
                             const lprof_RowOptions *options, lprof_Rows **out) {
    static lprof_Rows no_rows;
    (void)profile, (void)query, (void)options;
    if (out)
        *out = &no_rows;
    return 0;
}

static inline void lprof_free_rows(lprof_Rows *rows) {
    (void)rows;
}

static inline void lprof_free(lprof_Result *result) {
    (void)result;
}

static inline const char *lprof_strerror(int code) {
    (void)code;
    return "lprof is disabled";
}

static inline const char *lprof_last_error(void) {
    return "";
}

/* Scripts get stand-ins for the modules, which takes Lua's API. In C++ only the host knows that
 * API's linkage, so these are templates, which find it wherever the host includes lauxlib.h. */
#ifdef __cplusplus
#define LPROF_OFF_FUNCTION template <typename lprof_off_State = lua_State> static inline
#else
#if !defined(lauxlib_h) && defined(__has_include)
#if __has_include(<lauxlib.h>)
#include <lauxlib.h>
#endif
#endif
#ifdef lauxlib_h
#define LPROF_OFF_FUNCTION static inline
typedef struct lua_State lprof_off_State;
#endif
#endif

#ifdef LPROF_OFF_FUNCTION
#ifdef __cplusplus
extern "C++" {
#endif

/* Lua's macros may not be defined yet, so what follows uses only its functions. */
LPROF_OFF_FUNCTION int lprof_off_is_callable(struct lua_State *state) {
    lprof_off_State *L = state;
    lua_pushboolean(L, !strcmp(lua_typename(L, lua_type(L, 1)), "function") ||
                           luaL_getmetafield(L, 1, "__call"));
    return 1;
}

LPROF_OFF_FUNCTION int lprof_off_open(struct lua_State *state, const char *name) {
    static const char source[] =
        "local name, is_callable = ... "
        "local function nothing() end "
        "local function done() return true end "
        "local function refuse() return nil, 'lprof is disabled' end "
        "local function call(_, f, ...) return f(...) end "
        "local function run(f, ...) "
        "  if is_callable(f) then return nil, f(...) end "
        "  return nil, call(f, ...) "
        "end "
        "local zone = { close = nothing } "
        "local modules = { "
        "  lprof = { _VERSION = 'disabled', start = refuse, run = run, load = refuse, "
        "    compare = refuse, frame = nothing, label = nothing, with = call, name = done, "
        "    owner = done, attach_thread = done, "
        "    zone = function(_, f, ...) if f then return f(...) end return zone end }, "
        "  lheap = { snapshot = refuse, dump = refuse, load = refuse, track = done, "
        "    why = function() return {} end, name = nothing, external = nothing }, "
        "  lalloc = { start = refuse, run = run } } "
        "return modules[name], zone, { __close = nothing }";
    lprof_off_State *L = state;
    if (luaL_loadbufferx(L, source, sizeof source - 1, "=lprof", "t"))
        return lua_error(L);
    lua_pushstring(L, name);
    lua_pushcclosure(L, lprof_off_is_callable, 0);
    lua_callk(L, 2, 3, 0, LPROF_OFF_NULL);
    lua_setmetatable(L, -2);
    lua_settop(L, -2);
    return 1;
}

LPROF_OFF_FUNCTION int luaopen_lprof(struct lua_State *state) {
    lprof_off_State *L = state;
    return lprof_off_open(L, "lprof");
}

LPROF_OFF_FUNCTION int luaopen_lheap(struct lua_State *state) {
    lprof_off_State *L = state;
    return lprof_off_open(L, "lheap");
}

LPROF_OFF_FUNCTION int luaopen_lalloc(struct lua_State *state) {
    lprof_off_State *L = state;
    return lprof_off_open(L, "lalloc");
}

LPROF_OFF_FUNCTION int lprof_off_open_all(struct lua_State *state) {
    lprof_off_State *L = state;
    luaL_requiref(L, "lprof", luaopen_lprof, 0);
    luaL_requiref(L, "lheap", luaopen_lheap, 0);
    luaL_requiref(L, "lalloc", luaopen_lalloc, 0);
    return 0;
}

LPROF_OFF_FUNCTION int lprof_openlibs(struct lua_State *state) {
    lprof_off_State *L = state;
    if (!L)
        return EINVAL;
    if (!lua_checkstack(L, 1))
        return ENOMEM;
    lua_pushcclosure(L, lprof_off_open_all, 0);
    if (!lua_pcallk(L, 0, 0, 0, 0, LPROF_OFF_NULL))
        return 0;
    lua_settop(L, -2);
    return ENOMEM;
}

#ifdef __cplusplus
}
#endif
#undef LPROF_OFF_FUNCTION
#endif

#undef LPROF_OFF_NULL
#endif

#endif
