/* How a path shows a key that is too long: by its start alone, unless another key starts alike. */
#pragma once

#include "core/base/short_string.h"
#include "lheap/analysis/class_table.h"

/* Takes each string key of the snapshot. Fails only for lack of memory. */
bool long_keys_note(Classes *classes, Span key);

/* Appends a string key, which may be NO_ID, in double quotes. */
void key_add_quoted(const Graph *graph, const Classes *classes, ObjectIndex key, ShortString *text);
