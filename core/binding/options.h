/* Reads option tables. Misuse raises an error that names the option and what it accepts. */
#pragma once

#include "core/runtime/recording/outputs.h"
#include "core/vm/layout/lua_api.h"

#include <stdint.h>

typedef struct {
    lua_State *L;
    int index; /* 0 when no table was given */
} Options;

/* Argument `index` is absent, nil, or a table with no keys but these. The list ends with NULL. */
Options options_open(lua_State *L, int index, const char *const *keys);

/* Pushes the value and returns its type. */
int options_push(Options options, const char *key);

/* Raises an error saying that the value on top of the stack is not what `key` accepts. */
int options_reject(lua_State *L, const char *key, const char *expected);

bool option_boolean(Options options, const char *key, bool absent);
int64_t option_integer(Options options, const char *key, int64_t absent, int64_t least,
                       int64_t most);

/* Given in seconds; the other arguments and the result are nanoseconds. */
int64_t option_duration(Options options, const char *key, int64_t absent, int64_t least,
                        int64_t most);

/* Empty if absent. The value is left on the stack, which keeps it valid. */
Span option_string(Options options, const char *key);

/* An index into `choices`, which ends with NULL; 0 if absent. */
size_t option_choice(Options options, const char *key, const char *const *choices);

/* `output`: a path or a list of paths. On failure, leaves the path on top. */
Status option_outputs(Options options, FormatSet allowed, Outputs *outputs);

/* `width` and `color`, from options that have been opened at `index`. */
TextStyle option_style(lua_State *L, int index);

/* `limit`, or a number that no count reaches. */
size_t option_limit(Options options);

/* Raises unless the argument is a function or has a __call metamethod. */
void check_callable(lua_State *L, int index);

/* A string argument without NUL bytes. */
const char *check_path(lua_State *L, int index);

/* The format that argument `index` names. */
Format check_format(lua_State *L, int index, FormatSet allowed);

/* The format of `save`, whose arguments at `index` are a path and perhaps a format. */
Format check_save_format(lua_State *L, int index, FormatSet allowed);

/* The format that the path's extension stands for. */
Format check_extension(lua_State *L, const char *path, FormatSet allowed);
