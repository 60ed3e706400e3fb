/* Works out what the class behind a metatable is called. */
#pragma once

#include "core/base/short_string.h"
#include "lheap/analysis/class_table.h"

/* Appends the name of the class that `metatable` stands for, if it stands for one. Needs
 * class_survey. */
void metatable_name(const Graph *graph, const Classes *classes, ObjectIndex metatable,
                    ShortString *name);
