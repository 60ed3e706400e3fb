#include "core/base/class_name.h"

ClassLink class_link_of(Span key) {
    if (span_is(key, "prototype") || span_is(key, "__instanceDict"))
        return LINK_TO_MEMBERS;
    if (span_is(key, "__base"))
        return LINK_TO_BASE;
    if (span_is(key, "constructor") || span_is(key, "__class") || span_is(key, "__class__"))
        return LINK_TO_CLASS;
    key = span_without_start(span_without_start(key, "_"), "_");
    return span_is(key, "mt") || span_is(key, "meta") || span_is(key, "metatable") ||
                   span_is(key, "proto") || span_is(key, "prototype") || span_is(key, "methods")
               ? LINK_TO_METATABLE
               : LINK_NONE;
}

static Span *place_of_name(ClassFields *fields, ClassField field) {
    if (field.key_is_pointer || span_is(field.key, "__type"))
        return &fields->bound_name;
    if (span_is(field.key, "__name"))
        return &fields->name;
    if (span_is(field.key, "_name"))
        return &fields->penlight_name;
    return span_is(field.key, "name") ? &fields->plain_name : NULL;
}

bool class_field_may_name(ClassField field) {
    ClassFields unused;
    return place_of_name(&unused, field) != NULL;
}

bool class_fields_add(ClassFields *fields, ClassField field) {
    fields->has_index |= span_is(field.key, "__index");
    fields->is_penlight |= field.holds_table_itself && span_is(field.key, "_class");
    Span *place = place_of_name(fields, field);
    if (place && field.text.size)
        *place = field.text;
    return place;
}

void class_fields_drop_inherited(ClassFields *fields, const ClassFields *parent) {
    if (span_equal(fields->name, parent->name))
        fields->name.size = 0;
    if (span_equal(fields->penlight_name, parent->penlight_name))
        fields->penlight_name.size = 0;
}

/* `Player`, of sol2's `sol.Player*` or `sol.sol::d::u<Player>`, or LuaBridge's `const Player`. */
static Span without_decoration(Span name) {
    if (span_starts_with(name, span_of("sol."))) {
        name = span_without_end(span_without_end(span_without_start(name, "sol."), ".user"), "*");
        if (span_starts_with(name, span_of("sol::d::u<")))
            name = span_without_end(span_without_end(span_without_start(name, "sol::d::u<"), ">"),
                                    " ");
    }
    return span_without_start(name, "const ");
}

Span class_fields_name(const ClassFields *fields, Span known) {
    if (fields->name.size)
        return without_decoration(fields->name);
    if (fields->is_penlight && fields->penlight_name.size)
        return without_decoration(fields->penlight_name);
    if (known.size)
        return without_decoration(known);
    return fields->has_index && fields->bound_name.size ? without_decoration(fields->bound_name)
                                                        : span_of("");
}
