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

Selection option_selection(Options options) {
    Selection selection = {.owner = option_text_or_none(options, "owner")};
    selection.zone = option_text_or_none(options, "zone");
    if (selection.zone.bytes)
        selection.zone = push_as_recorded(options.L, selection.zone);
    if (options_push(options, "suspended") != LUA_TNIL)
        selection.suspension =
            option_boolean(options, "suspended", false) ? ONLY_SUSPENDED : ONLY_RUNNING;
    read_labels(options, &selection);
    return selection;
}
