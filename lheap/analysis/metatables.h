/* Works out what the class behind a metatable is called. */
#pragma once

#include "core/base/short_string.h"
#include "lheap/analysis/class_table.h"

/* Marks the metatables and class tables, and finds the holders of classes and prototypes. */
Status metatables_survey(const Graph *graph, Classes *classes);

/* Appends the name of the class that `metatable` stands for, if it stands for one. */
void metatable_name(const Graph *graph, const Classes *classes, ObjectIndex metatable,
                    ShortString *name);
