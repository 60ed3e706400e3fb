/* What the writer and the reader of a snapshot's .lprof file must agree on. */
#pragma once

#include "lheap/model/graph.h"

static inline bool names_an_object(Naming naming) {
    return naming == NAMED_BY_STRING || naming == NAMED_BY_OBJECT;
}

/* The file's body has no flag for a cut string: that is inferred from the string's size. The
 * addendum lists the strings for which this is wrong. */
static inline bool size_says_cut(const Graph *graph, const Object *string) {
    return string->text.size + (uint64_t)graph->sizes.headers[TYPE_STRING] < string->bytes;
}
