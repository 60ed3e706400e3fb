/* Userdata that own something outside the Lua heap, and small helpers for returning results. */
#pragma once

#include "core/base/sink.h"
#include "core/base/vec.h"
#include "core/vm/lua_api.h"

typedef struct {
    const char *name;
    const luaL_Reg *methods;
    const luaL_Reg *metamethods; /* may replace __close; may be NULL */
    void (*release)(void *object);
} HandleType;

typedef struct {
    const HandleType *type;
    void *object; /* NULL once closed */
} Handle;

/* Makes the metatable, once for each state. */
void handle_register(lua_State *L, const HandleType *type);

/* Pushes a closed handle with one user value. Fill it afterwards, so that an error leaks nothing.
 */
Handle *handle_push(lua_State *L, const HandleType *type);

/* Raises unless argument `index` is an open handle of the type. */
void *handle_check(lua_State *L, int index, const HandleType *type);

void handle_close(Handle *handle);

/* Lets the collector feel memory that a new handle holds, so that dropped ones do not pile up. */
void handle_weigh(lua_State *L, size_t bytes);

/* Pushes an empty vector that is freed when the calling C function returns or raises. */
Vec *push_scratch(lua_State *L);

/* Pushes nil, "subject: cause" and an errno, and returns 3. `subject` may be NULL. */
int push_failure(lua_State *L, const char *subject, Status status);

/* Return values for render and save. */
int push_rendered(lua_State *L, Producer produce, const void *document);
int push_saved(lua_State *L, const char *path, Producer produce, const void *document);

/* Each sets a field of the table on top. */
void set_string(lua_State *L, const char *key, Span value);
void set_integer(lua_State *L, const char *key, int64_t value);
void set_seconds(lua_State *L, const char *key, int64_t nanoseconds);
