/* What the parts of a snapshot's HTML page share. All need every analysis. */
#pragma once

#include "core/format/html_page.h"
#include "lheap/analysis/snapshot.h"

typedef struct {
    HtmlPage *page;
    Snapshot *snapshot;
    Bytes text; /* scratch space for a path or a name */
} HeapPage;

/* Whether the class is specific: a name or a set of keys, rather than `array` or `table`. */
static inline bool has_telling_class(const Classes *classes, ObjectIndex object) {
    Span name = class_name(classes, object);
    return classes->traits.items[object] & TRAIT_INSTANCE ||
           (span_starts_with(name, span_of("{")) && !span_is(name, "{}"));
}

/* The fields `path` and, if it is known, `site`. */
void heap_html_put_origin(HeapPage *writer, ObjectIndex object, bool general, Site site);

/* The dominator tree, with like siblings merged and chains folded. */
void heap_html_put_tree(HeapPage *writer);
