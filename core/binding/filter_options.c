#include "core/binding/filter_options.h"

#include "core/runtime/context/label_stack.h"

static Span option_text_or_none(Options options, const char *key) {
    Span text = option_string(options, key);
    return lua_isnil(options.L, -1) ? (Span){0} : text;
}

/* Pushes the text as a recording would have kept it. */
static Span push_as_recorded(lua_State *L, Span text) {
    char scratch[LONGEST_LABEL_TEXT];
    text = label_text_shorten(text, scratch);
    return (Span){lua_pushlstring(L, text.bytes, text.size), text.size};
}

/* The key and the value are on top. Their text is put under them. */
static LabelText keep_label(lua_State *L) {
    int type = lua_type(L, -1);
    if (lua_type(L, -2) != LUA_TSTRING ||
        (type != LUA_TSTRING && type != LUA_TNUMBER && type != LUA_TBOOLEAN))
        luaL_error(L, "option 'label' must be a table of keys and their values, which are strings, "
                      "numbers or booleans");
    LabelText label;
    label.key.bytes = lua_tolstring(L, -2, &label.key.size);
    if (type == LUA_TBOOLEAN)
        label.value = span_of(lua_toboolean(L, -1) ? "true" : "false");
    else
        label.value.bytes = lua_tolstring(L, -1, &label.value.size);
    label.key = push_as_recorded(L, label.key);
    label.value = push_as_recorded(L, label.value);
    lua_rotate(L, -4, 2);
    if (span_is(label.key, ZONE_KEY))
        luaL_error(L, "'%s' is no label; use the option 'zone'", ZONE_KEY);
    return label;
}

static void read_labels(Options options, Selection *selection) {
    lua_State *L = options.L;
    luaL_checkstack(L, 2 * MOST_LABELS_IN_A_SET + LUA_MINSTACK, NULL);
    int type = options_push(options, "label");
    int table = lua_gettop(L);
    if (type == LUA_TNIL)
        return;
    if (type != LUA_TTABLE)
        options_reject(L, "label", "a table of keys and their values");
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        if (selection->label_count == MOST_LABELS_IN_A_SET)
            luaL_error(L, "option 'label' may have at most %d keys", MOST_LABELS_IN_A_SET);
        selection->labels[selection->label_count++] = keep_label(L);
    }
}

/* A string, or a list of them. Only a zone's may be empty. */
static Texts read_texts(Options options, const char *key, bool are_zones) {
    lua_State *L = options.L;
    luaL_checkstack(L, 2 * MOST_TEXTS + LUA_MINSTACK, NULL);
    int type = options_push(options, key);
    int given = lua_gettop(L);
    Texts texts = {type == LUA_TTABLE ? (size_t)lua_rawlen(L, given) : type != LUA_TNIL};
    if (texts.count > MOST_TEXTS)
        luaL_error(L, "option '%s' may have at most %d strings", key, MOST_TEXTS);
    for (size_t i = 0; i < texts.count; i++) {
        Span *text = &texts.items[i];
        if (type == LUA_TTABLE)
            lua_rawgeti(L, given, (lua_Integer)i + 1);
        if (lua_type(L, -1) != LUA_TSTRING)
            options_reject(L, key, "a string or a list of them");
        text->bytes = lua_tolstring(L, -1, &text->size);
        if (are_zones)
            *text = push_as_recorded(L, *text);
        else if (!text->size)
            luaL_error(L, "option '%s' must not be empty", key);
    }
    return texts;
}

Selection option_selection(Options options) {
    Selection selection = {.owner = option_text_or_none(options, "owner")};
    selection.function = option_text_or_none(options, "name");
    selection.focus = read_texts(options, "focus", false);
    selection.ignore = read_texts(options, "ignore", false);
    selection.zones = read_texts(options, "zone", true);
    if (options_push(options, "suspended") != LUA_TNIL)
        selection.suspension =
            option_boolean(options, "suspended", false) ? ONLY_SUSPENDED : ONLY_RUNNING;
    read_labels(options, &selection);
    return selection;
}
