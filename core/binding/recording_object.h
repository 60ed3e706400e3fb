/* The Recording object of the Lua API, and what `start` and `run` share between modules. */
#pragma once

#include "core/binding/settings.h"

/* Also registers the Profile object. */
void recording_object_register(lua_State *L);

/* Reads the options at `index`, and pushes the handle of a recording that has not begun. On a
 * failure such as an unwritable output, returns NULL and pushes nil, a message and an errno. */
Recording *recording_object_push(lua_State *L, int index, Purpose purpose);

/* Completes `start`, with the handle on top: returns the recording, or fails as above. */
Recording *recording_object_started(lua_State *L, const char *failure, Status status);

/* Starts a recording with the options at `index`, which is 0 if there are none. Pushes its handle
 * and returns it, or fails as above. */
typedef Recording *(*Starter)(lua_State *L, int index);

/* The body of `run`. */
int recording_object_run(lua_State *L, Starter start);
