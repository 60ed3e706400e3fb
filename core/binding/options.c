#include "core/binding/options.h"

#include "core/base/units.h"

/* Pushes "a, b or c". */
static const char *push_list(lua_State *L, const char *const *words, const char *quote) {
    lua_pushliteral(L, "");
    for (size_t i = 0; words[i]; i++) {
        const char *separator = words[i + 1] ? ", " : " or ";
        lua_pushfstring(L, "%s%s%s%s", i ? separator : "", quote, words[i], quote);
        lua_concat(L, 2);
    }
    return lua_tostring(L, -1);
}

static Span to_span(lua_State *L, int index) {
    Span text = span_of("");
    if (lua_type(L, index) == LUA_TSTRING)
        text.bytes = lua_tolstring(L, index, &text.size);
    return text;
}

/* The place of the terminating NULL if the value is none of the words. */
static size_t find_word(lua_State *L, int index, const char *const *words) {
    size_t i = 0;
    while (words[i] && !span_is(to_span(L, index), words[i]))
        i++;
    return i;
}

static const char *push_description(lua_State *L, int index) {
    int type = lua_type(L, index);
    if (type == LUA_TSTRING)
        return lua_pushfstring(L, "'%s'", lua_tostring(L, index));
    if (type == LUA_TNUMBER || type == LUA_TBOOLEAN)
        return luaL_tolstring(L, lua_absindex(L, index), NULL);
    return lua_pushfstring(L, "a %s", lua_typename(L, type));
}

Options options_open(lua_State *L, int index, const char *const *keys) {
    if (!index || lua_isnoneornil(L, index))
        return (Options){L, 0};
    if (!lua_istable(L, index))
        luaL_typeerror(L, index, "table of options");
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        if (!keys[find_word(L, -2, keys)]) {
            const char *key = push_description(L, -2);
            luaL_error(L, "unknown option %s (expected %s)", key, push_list(L, keys, ""));
        }
    }
    return (Options){L, index};
}

int options_push(Options options, const char *key) {
    if (!options.index) {
        lua_pushnil(options.L);
        return LUA_TNIL;
    }
    return lua_getfield(options.L, options.index, key);
}

int options_reject(lua_State *L, const char *key, const char *expected) {
    return luaL_error(L, "option '%s' must be %s, not %s", key, expected, push_description(L, -1));
}

/* For an `expected` that has been pushed above the value. */
static void reject_below(lua_State *L, const char *key, const char *expected) {
    lua_insert(L, -2);
    options_reject(L, key, expected);
}

bool option_boolean(Options options, const char *key, bool absent) {
    int type = options_push(options, key);
    if (type != LUA_TNIL && type != LUA_TBOOLEAN)
        options_reject(options.L, key, "a boolean");
    bool value = type == LUA_TNIL ? absent : lua_toboolean(options.L, -1);
    lua_pop(options.L, 1);
    return value;
}

int64_t option_integer(Options options, const char *key, int64_t absent, int64_t least,
                       int64_t most) {
    most = smaller(most, LUA_MAXINTEGER);
    lua_State *L = options.L;
    int type = options_push(options, key);
    int is_integer = 0;
    int64_t value = type == LUA_TNUMBER ? lua_tointegerx(L, -1, &is_integer) : absent;
    if (type != LUA_TNIL && (!is_integer || value < least || value > most)) {
        const char *range =
            most == LUA_MAXINTEGER ? "an integer of at least %I" : "an integer from %I to %I";
        reject_below(L, key, lua_pushfstring(L, range, (lua_Integer)least, (lua_Integer)most));
    }
    lua_pop(L, 1);
    return value;
}

int64_t option_duration(Options options, const char *key, int64_t absent, int64_t least,
                        int64_t most) {
    lua_State *L = options.L;
    int type = options_push(options, key);
    lua_Number second = (lua_Number)NS_PER_SECOND;
    lua_Number low = (lua_Number)least / second;
    lua_Number high = (lua_Number)most / second;
    lua_Number value = lua_tonumber(L, -1);
    if (type != LUA_TNIL && !(type == LUA_TNUMBER && value >= low && value <= high))
        reject_below(L, key, lua_pushfstring(L, "a number of seconds from %f to %f", low, high));
    lua_pop(L, 1);
    return type == LUA_TNIL ? absent : (int64_t)((double)value * NS_PER_SECOND + 0.5);
}

Span option_string(Options options, const char *key) {
    lua_State *L = options.L;
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    int type = options_push(options, key);
    if (type != LUA_TNIL && type != LUA_TSTRING)
        options_reject(L, key, "a string");
    return to_span(L, -1);
}

size_t option_choice(Options options, const char *key, const char *const *choices) {
    lua_State *L = options.L;
    size_t choice = options_push(options, key) == LUA_TNIL ? 0 : find_word(L, -1, choices);
    if (!choices[choice])
        reject_below(L, key, push_list(L, choices, "'"));
    lua_pop(L, 1);
    return choice;
}

TextStyle option_style(lua_State *L, int index) {
    Options options = {L, lua_isnil(L, index) ? 0 : index};
    TextStyle style = {.width = (size_t)option_integer(options, "width", 0, 1, LUA_MAXINTEGER)};
    style.colour = option_boolean(options, "color", false);
    return style;
}

size_t option_limit(Options options) {
    return (size_t)option_integer(options, "limit", LUA_MAXINTEGER, 0, LUA_MAXINTEGER);
}

void check_callable(lua_State *L, int index) {
    if (!lua_isfunction(L, index) && luaL_getmetafield(L, index, "__call") != LUA_TNIL)
        lua_pop(L, 1);
    else
        luaL_checktype(L, index, LUA_TFUNCTION);
}

const char *check_path(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TSTRING);
    Span path = to_span(L, index);
    if (strlen(path.bytes) != path.size)
        luaL_error(L, "a path cannot hold a NUL byte");
    return path.bytes;
}

static const char *push_formats(lua_State *L, FormatSet allowed, const char *(*word)(Format)) {
    const char *words[FORMAT_COUNT + 1] = {0};
    size_t count = 0;
    for (Format format = 0; format < FORMAT_COUNT; format++) {
        if (allowed & FORMAT_BIT(format))
            words[count++] = word(format);
    }
    return push_list(L, words, "");
}

Format check_format(lua_State *L, int index, FormatSet allowed) {
    const char *name = luaL_checkstring(L, index);
    Format format = format_from_name(to_span(L, index));
    if (!(allowed & FORMAT_BIT(format))) {
        const char *problem = format < FORMAT_COUNT
                                  ? "format '%s' cannot hold this data (expected %s)"
                                  : "unknown format '%s' (expected %s)";
        luaL_error(L, problem, name, push_formats(L, allowed, format_name));
    }
    return format;
}

Format check_extension(lua_State *L, const char *path, FormatSet allowed) {
    Format format;
    bool known = format_from_path(path, &format);
    if (!known || !(allowed & FORMAT_BIT(format))) {
        const char *problem = known ? "%s: that format cannot hold this data (expected %s)"
                                    : "%s: unknown format; the extension must be %s";
        luaL_error(L, problem, path, push_formats(L, allowed, format_extension));
    }
    return format;
}

Format check_save_format(lua_State *L, int index, FormatSet allowed) {
    const char *path = check_path(L, index);
    return lua_isnil(L, index + 1) ? check_extension(L, path, allowed)
                                   : check_format(L, index + 1, allowed);
}

/* Takes the path on top of the stack. */
static Status add_output(lua_State *L, FormatSet allowed, Outputs *outputs) {
    if (lua_type(L, -1) != LUA_TSTRING)
        options_reject(L, "output", "a path or a list of paths");
    const char *path = check_path(L, -1);
    return outputs_add(outputs, path, check_extension(L, path, allowed));
}

Status option_outputs(Options options, FormatSet allowed, Outputs *outputs) {
    lua_State *L = options.L;
    int type = options_push(options, "output");
    if (type != LUA_TTABLE)
        return type == LUA_TNIL ? STATUS_OK : add_output(L, allowed, outputs);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        Status status = add_output(L, allowed, outputs);
        if (status)
            return status;
    }
    return STATUS_OK;
}
