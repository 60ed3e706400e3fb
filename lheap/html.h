/* What the parts of a snapshot's HTML page share. All need every analysis. */
#pragma once

#include "core/base/page.h"
#include "lheap/snapshot.h"

typedef struct {
    HtmlPage *page;
    Snapshot *snapshot;
    Bytes text; /* a path or a name, on its way out */
} HeapPage;

/* The fields `path` and, if it is known, `site`. */
void heap_html_put_origin(HeapPage *writer, ObjectIndex object, bool general, Site site);

/* The dominator tree, with like siblings merged and chains folded. */
void heap_html_put_tree(HeapPage *writer);
