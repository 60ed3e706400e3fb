/* How class libraries and C++ binding libraries declare a class's name. Profiles read the fields
 * from a live table and snapshots from their graph, and both use this code to pick the name. */
#pragma once

#include "core/base/span.h"

/* Fields are found by a linear search, so a huge table is not taken for a class. */
enum { MOST_CLASS_EDGES = 4096 };

/* Many libraries keep a class in two tables: one with its name, and one with its members, which
 * instances have as their metatable. This is what a key says of the table that it holds. */
typedef enum {
    LINK_NONE,
    LINK_TO_MEMBERS,   /* `prototype`, or middleclass's `__instanceDict` */
    LINK_TO_BASE,      /* `__base`: the members in MoonScript, but elsewhere the parent */
    LINK_TO_METATABLE, /* `mt` and the like, which modules and instances have too */
    LINK_TO_CLASS,     /* `constructor` and the like, back from the members */
} ClassLink;

ClassLink class_link_of(Span key);

typedef struct {
    Span key;            /* empty unless it is a string */
    bool key_is_pointer; /* a light userdata */
    Span text;           /* the value, if it is a string */
    bool holds_table_itself;
} ClassField;

/* What one table's fields say. A zeroed one has seen none. */
typedef struct {
    Span name;          /* `__name`, Lua's own convention */
    Span penlight_name; /* `_name` */
    Span bound_name;    /* LuaBridge's, under a light userdata or `__type` */
    Span plain_name;    /* `name`; a class name only with other evidence */
    bool is_penlight;
    bool has_index;
} ClassFields;

/* Whether a field with this key may hold the name. */
bool class_field_may_name(ClassField field);

/* Takes in one field, and returns what class_field_may_name would. */
bool class_fields_add(ClassFields *fields, ClassField field);

/* Several libraries copy a parent's fields into its subclasses, name and all. */
void class_fields_drop_inherited(ClassFields *fields, const ClassFields *parent);

/* `known` is a name that the caller has other evidence for, or empty. */
Span class_fields_name(const ClassFields *fields, Span known);
