#include "core/vm/probe/learn_builtins.h"

#include "core/vm/builtins.h"

/* Functions that a library returns but keeps in no named field. Each script gets the library as its
 * argument. */
static const struct {
    lua_CFunction open_library;
    const char *script;
    const char *name;
} HANDED_OUT[] = {
    {luaopen_coroutine, "return (...).wrap(function() end)", "(coroutine.wrap)"},
    {luaopen_base, "return (...).ipairs{}", "(ipairs iterator)"},
    {luaopen_string, "return (...).gmatch('', '')", "(string.gmatch iterator)"},
    {luaopen_io, "return (...).stdin:lines()", "(io.lines iterator)"},
    {luaopen_utf8, "return (...).codes('')", "(utf8.codes iterator)"},
    {luaopen_utf8, "return (...).codes('', true)", "(utf8.codes iterator)"},
    {luaopen_package, "return (...).searchers[1]", "(preload searcher)"},
    {luaopen_package, "return (...).searchers[2]", "(Lua module searcher)"},
    {luaopen_package, "return (...).searchers[3]", "(C module searcher)"},
    {luaopen_package, "return (...).searchers[4]", "(all-in-one searcher)"},
};

static void note(lua_State *L, lua_CFunction function, const char *name, bool may_resume) {
    if (!builtins_add((const void *)function, span_of(name), may_resume))
        luaL_error(L, "not enough memory");
}

/* Notes the C functions in the table on top of the stack, and leaves the table there. */
static void note_fields(lua_State *L, const char *prefix, bool may_resume) {
    if (!lua_istable(L, -1))
        return;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 2)) {
        lua_CFunction function = lua_tocfunction(L, -1);
        note(L, function, lua_pushfstring(L, "%s%s", prefix, function ? lua_tostring(L, -2) : ""),
             may_resume);
    }
}

static void push_library(lua_State *L, lua_CFunction open_library) {
    lua_pushcfunction(L, open_library);
    lua_call(L, 0, 1);
}

static void note_libraries(lua_State *L) {
    /* The base library comes last, since `require` is among the globals by then. */
    const luaL_Reg libraries[] = {{"coroutine.", luaopen_coroutine},
                                  {"debug.", luaopen_debug},
                                  {"io.", luaopen_io},
                                  {"math.", luaopen_math},
                                  {"os.", luaopen_os},
                                  {"package.", luaopen_package},
                                  {"string.", luaopen_string},
                                  {"table.", luaopen_table},
                                  {"utf8.", luaopen_utf8},
                                  {"", luaopen_base}};
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        if (!libraries[i].func)
            continue;
        push_library(L, libraries[i].func);
        note_fields(L, libraries[i].name, libraries[i].func == luaopen_coroutine);
        lua_pop(L, 1);
    }
}

static void note_metamethods(lua_State *L) {
    int top = lua_gettop(L);
    if (luaL_getmetatable(L, LUA_FILEHANDLE) == LUA_TTABLE) {
        note_fields(L, "file:", false);
        lua_getfield(L, -1, "__index");
        note_fields(L, "file:", false);
    }
    lua_pushliteral(L, "");
    if (lua_getmetatable(L, -1))
        note_fields(L, "string.", false);
    /* A buffer that outgrows the C stack moves into a userdata with a finalizer. */
    luaL_Buffer buffer;
    luaL_buffinitsize(L, &buffer, 2 * sizeof buffer);
    if (luaL_getmetafield(L, -1, "__gc") != LUA_TNIL) {
        note(L, lua_tocfunction(L, -1), "(string buffer)", false);
        lua_pop(L, 1);
    }
    luaL_pushresult(&buffer);
    lua_settop(L, top);
}

void learn_builtins(lua_State *scratch) {
    note_libraries(scratch);
    note_metamethods(scratch);
    for (size_t i = 0; i < COUNT_OF(HANDED_OUT); i++) {
        if (!HANDED_OUT[i].open_library)
            continue;
        luaL_loadstring(scratch, HANDED_OUT[i].script);
        push_library(scratch, HANDED_OUT[i].open_library);
        lua_call(scratch, 1, 1);
        note(scratch, lua_tocfunction(scratch, -1), HANDED_OUT[i].name,
             HANDED_OUT[i].open_library == luaopen_coroutine);
        lua_pop(scratch, 1);
    }
}
