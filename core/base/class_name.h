/* How class libraries and C++ binding libraries declare a class's name. Profiles read the fields
 * from a live table and snapshots from their graph, and both use this code to pick the name. */
#pragma once

#include "core/base/span.h"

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
    Span plain_name;    /* `name`; a class name only in middleclass and 30log */
    bool is_penlight;
    bool has_index;
} ClassFields;

/* Returns whether the field is one that may hold the name. */
bool class_fields_add(ClassFields *fields, ClassField field);

/* Several libraries copy a parent's fields into its subclasses, name and all. */
void class_fields_drop_inherited(ClassFields *fields, const ClassFields *parent);

/* `known` is a name that the caller has other evidence for, or empty. */
Span class_fields_name(const ClassFields *fields, Span known);
