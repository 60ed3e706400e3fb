/* lprof for programs that embed Lua 5.4, in C or C++.
 *
 * Functions that return int give 0 for success, or a code for lprof_strerror. None raises a Lua
 * error. Call one that takes a state, or a recording of an open state, only where you could run
 * that state. */
#ifndef LPROF_H
#define LPROF_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lua_State;

typedef struct lprof_Recording lprof_Recording;

/* A profile or a snapshot. It outlives the state, and any one thread at a time may use it. */
typedef struct lprof_Result lprof_Result;

/* Returns 0 to go on. */
typedef int (*lprof_Writer)(void *ud, const void *bytes, size_t size);

/* Options are those of the Lua API. Set `size` to the struct's size. A zero is the default, so
 * where the default is not zero, LPROF_OFF stands for false or none. */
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
} lprof_CpuOptions;

typedef struct {
    size_t size;
    const char *title;
    size_t sample_bytes;
    int depth;
    double slow_frames;
    const char *output;
} lprof_AllocOptions;

typedef struct {
    size_t size;
    const char *title;
    int collect;
    int strings;
    int (*progress)(void *ud, size_t done, size_t total); /* returns 0 to go on */
    void *progress_ud;
} lprof_HeapOptions;

/* Puts the three modules in package.loaded, and sets no global. In a state without `require`, use
 * luaL_requiref with the next three. */
int lprof_openlibs(struct lua_State *L);
int luaopen_lprof(struct lua_State *L);
int luaopen_lheap(struct lua_State *L);
int luaopen_lalloc(struct lua_State *L);

/* `options` may be NULL. If `out` is NULL, the recording goes on until the state closes. */
int lprof_start_cpu(struct lua_State *L, const lprof_CpuOptions *options, lprof_Recording **out);
int lprof_start_alloc(struct lua_State *L, const lprof_AllocOptions *options,
                      lprof_Recording **out);

/* Frees the recording, and is valid after lua_close. If only the `output` file fails, there is
 * still a result. `out` may be NULL. */
int lprof_stop(lprof_Recording *recording, lprof_Result **out);

int lprof_snapshot(struct lua_State *L, const lprof_HeapOptions *options, lprof_Result **out);

/* Ends a frame for every recording of the state. */
void lprof_frame(struct lua_State *L);

/* The state now runs on the calling OS thread. Call it each time that a worker takes the state up.
 */
int lprof_attach_thread(struct lua_State *L);

/* The value at `index` owns so many bytes outside Lua. */
int lprof_set_external(struct lua_State *L, int index, size_t bytes);

/* As lprof.owner. `source` may be NULL, and `env_index` 0. */
int lprof_set_owner(struct lua_State *L, const char *name, const char *source, int env_index);

/* `format` is a name such as "text"; lprof_save goes by the path's extension. */
int lprof_write(const lprof_Result *result, const char *format, lprof_Writer writer, void *ud);
int lprof_save(const lprof_Result *result, const char *path);

void lprof_free(lprof_Result *result);

const char *lprof_strerror(int code);

#ifdef __cplusplus
}
#endif

#endif
