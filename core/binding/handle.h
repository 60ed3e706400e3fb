/* Userdata that own something outside the Lua heap. */
#pragma once

#include "core/base/span.h"
#include "core/base/units.h"
#include "core/base/vec.h"
#include "core/vm/layout/lua_api.h"

typedef struct {
    const char *name;
    const luaL_Reg *methods;
    const luaL_Reg *metamethods; /* may replace __close and __gc; may be NULL */
    void (*release)(void *object);
    void *(*retain)(void *object); /* for handle_hold */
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

/* The handle at `index`, open or closed. For any other value the first gives NULL, and the second
 * raises. */
void *handle_test(lua_State *L, int index, const HandleType *type);
void *handle_at(lua_State *L, int index, const HandleType *type);

/* Raises unless argument `index` is an open handle of the type. */
void *handle_check(lua_State *L, int index, const HandleType *type);

/* The same, and pushes a reference that lasts until the calling method ends. Any allocation may
 * run a finalizer that closes the handle itself. */
void *handle_hold(lua_State *L, int index, const HandleType *type);

void handle_close(Handle *handle);

/* Steps the collector for the memory that a new handle holds outside Lua, so that dropped handles
 * do not pile up. */
void handle_weigh(lua_State *L, size_t bytes);

/* Pushes an empty vector that is freed when the calling method returns, or later if it raises. */
Vec *push_scratch(lua_State *L);

/* Frees those vectors for a C function that is not a method. Returns `results`, the number of
 * values that the function returns. */
int free_scratches(lua_State *L, int results);

/* Pushes a float if the value is too large for a Lua with 32-bit integers. */
void push_integer(lua_State *L, int64_t value);

/* Each sets a field of the table on top. */
void set_string(lua_State *L, const char *key, Span value);
void set_integer(lua_State *L, const char *key, int64_t value);
void set_seconds(lua_State *L, const char *key, int64_t nanoseconds);
void set_amount(lua_State *L, const char *key, Unit unit, int64_t amount);
