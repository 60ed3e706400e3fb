/* Finds the Lua library that a call was meant for. A process may have
 * several, and a plugin's may be hidden from everything else. */
#pragma once

struct lua_State;

enum { MINOR_VERSIONS = 10 };

typedef enum {
    AUXILIARY_NEW_STATE,
    NEW_STATE,
    CLOSE,
    CALL,
    PROTECTED_CALL,
    RESUME,
    LUA_FUNCTION_COUNT,
} LuaFunction;

typedef void *(*WordFunction)(void *, void *, void *, void *, void *, void *);

typedef struct LuaLibrary LuaLibrary;
struct LuaLibrary {
    WordFunction functions[LUA_FUNCTION_COUNT]; /* NULL for one that it lacks */
    const char *path;
    int minor_version; /* 0 if it does not say */
    const LuaLibrary *next;
};

/* While this is set, every new caller gets that library. */
extern _Thread_local const LuaLibrary *library_being_served;

/* The library in which the code at `caller` means to make a state, or NULL if the process has none.
 * A library that has been returned stays loaded. */
const LuaLibrary *library_for_new_state(const void *caller);

/* The same for a call on a thread of a state. */
const LuaLibrary *library_of(const struct lua_State *thread, const void *caller);

/* Notes which library has made a state; NULL as the state closes. */
void library_note_state(const struct lua_State *thread, const LuaLibrary *lua);

/* Like dlclose, and forgets the modules that this unloads. */
int libraries_close(void *handle);
