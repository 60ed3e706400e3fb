#include "attach/reader/values.h"

#include "core/base/class_name.h"
#include "core/base/units.h"

#include <inttypes.h>
#include <stdio.h>

enum { LONGEST_STRING = 60, LONGEST_INNER_STRING = 20, FIELDS_SHOWN = 4, SLOTS_LOOKED_AT = 256 };

static void add(ShortString *text, const char *words) {
    short_string_add(text, span_of(words));
}

static void add_number(Value value, ShortString *text) {
    char digits[32];
    double number;
    memcpy(&number, &(uint64_t){vm_number_bits(value)}, sizeof number);
    if (vm_is_integer(value))
        (void)snprintf(digits, sizeof digits, "%" PRId64, vm_integer(value));
    else
        (void)snprintf(digits, sizeof digits, "%.14g", number);
    add(text, digits);
    add(text, !vm_is_integer(value) && !digits[strspn(digits, "-0123456789")] ? ".0" : "");
}

static void add_string(Value value, size_t longest, ShortString *text) {
    Span bytes = vm_text(value);
    add(text, "\"");
    short_string_add(text, text_start(bytes, longest));
    add(text, bytes.size > longest ? "\"..." : "\"");
}

static Span class_of(Value value) {
    const void *metatable = vm_metatable(value.pointer);
    ClassFields fields = {0};
    for (size_t i = 0; metatable && i < vm_node_count(metatable) && i < SLOTS_LOOKED_AT; i++) {
        Value held = vm_node_value(metatable, i);
        Value key = vm_type(held) == LUA_TNIL ? held : vm_node_key(metatable, i);
        class_fields_add(&fields, (ClassField){vm_text(key), vm_type(key) == LUA_TLIGHTUSERDATA,
                                               vm_text(held), held.pointer == metatable});
    }
    return class_fields_name(&fields, span_of(""));
}

static void add_function(Value value, ShortString *text) {
    const Proto *proto = vm_closure_proto(value.pointer);
    ShortString line = units_decimal(vm_proto_first_line(proto), 0);
    add(text, "function ");
    short_string_add(text, vm_proto_source(proto, &(ShortString){0}));
    short_string_add_member(text, ":", short_string_span(&line));
}

static void add_by_address(Value value, Span kind, ShortString *text) {
    char address[32];
    (void)snprintf(address, sizeof address, ": %p", value.pointer);
    short_string_add(text, kind);
    add(text, address);
}

/* All but what a table holds. */
static void add_briefly(Value value, size_t longest, ShortString *text) {
    int type = vm_type(value);
    if (type == LUA_TNIL || type == LUA_TBOOLEAN)
        add(text, type == LUA_TNIL ? "nil" : vm_is_true(value) ? "true" : "false");
    else if (type == LUA_TNUMBER)
        add_number(value, text);
    else if (type == LUA_TSTRING)
        add_string(value, longest, text);
    else if (type == LUA_TTABLE)
        add(text, "{...}");
    else if (vm_is_lua_closure(value))
        add_function(value, text);
    else if (type == LUA_TUSERDATA && class_of(value).size)
        add_by_address(value, class_of(value), text);
    else
        add_by_address(value,
                       span_of(type == LUA_TFUNCTION ? "function"
                               : type == LUA_TTHREAD ? "thread"
                                                     : "userdata"),
                       text);
}

static void add_key(Value key, ShortString *text) {
    Span name = vm_text(key);
    if (name.size && name.size <= LONGEST_INNER_STRING) {
        short_string_add(text, name);
    } else {
        add(text, "[");
        add_briefly(key, LONGEST_INNER_STRING, text);
        add(text, "]");
    }
    add(text, " = ");
}

static void add_fields(const void *table, ShortString *text) {
    enum { ENOUGH_TEXT = 80 };
    size_t elements = vm_array_size(table);
    size_t slots = elements + vm_node_count(table);
    size_t shown = 0;
    size_t i = 0;
    for (; i < slots && i < SLOTS_LOOKED_AT; i++) {
        Value value = i < elements ? vm_array_value(table, i) : vm_node_value(table, i - elements);
        if (vm_type(value) == LUA_TNIL)
            continue;
        if (shown == FIELDS_SHOWN || text->size > ENOUGH_TEXT)
            break;
        add(text, shown ? ", " : "");
        if (i >= elements)
            add_key(vm_node_key(table, i - elements), text);
        else if (i != shown)
            add_key(vm_key_of_element(i), text);
        add_briefly(value, LONGEST_INNER_STRING, text);
        shown++;
    }
    add(text, i == slots ? "" : shown ? ", ..." : "...");
}

void value_describe(Value value, ShortString *text) {
    if (vm_type(value) != LUA_TTABLE) {
        add_briefly(value, LONGEST_STRING, text);
        return;
    }
    short_string_add(text, class_of(value));
    short_string_add_member(text, " ", span_of("{"));
    add_fields(value.pointer, text);
    add(text, "}");
}
