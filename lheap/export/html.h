/* What the parts of a snapshot's HTML page share. All need every analysis. */
#pragma once

#include "core/format/html_page.h"
#include "lheap/analysis/snapshot.h"

typedef struct {
    HtmlPage *page;
    Snapshot *snapshot;
    Bytes text; /* a path or a name, on its way out */
} HeapPage;

/* Any two tables may be arrays; only a name or a set of keys says that two are of one kind. */
static inline bool has_telling_class(const Classes *classes, ObjectIndex object) {
    Span name = class_name(classes, object);
    return classes->traits.items[object] & TRAIT_INSTANCE ||
           (span_starts_with(name, span_of("{")) && !span_is(name, "{}"));
}

/* The fields `path` and, if it is known, `site`. */
void heap_html_put_origin(HeapPage *writer, ObjectIndex object, bool general, Site site);

/* The dominator tree, with like siblings merged and chains folded. */
void heap_html_put_tree(HeapPage *writer);
