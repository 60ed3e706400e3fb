/* The allocation traces of a .heapsnapshot. */
#pragma once

#include "core/base/sink.h"
#include "core/profile/sites.h"

/* The index of a text among the file's strings. */
typedef uint32_t (*StringIndexer)(void *context, Span text);

/* The root counts as a function. */
static inline size_t traces_function_count(const SiteTree *sites) {
    return sites->outline.count ? sites->sites.count + 1 : 0;
}

/* The trace node of a cell, or 0 for NO_ID. */
static inline uint32_t traces_node_id(const SiteTree *sites, CellId cell) {
    return cell == NO_ID ? 0 : sites->cell_nodes.items[cell] + 1;
}

/* Writes the keys trace_function_infos and trace_tree. `sites` is zeroed if there are no traces. */
void traces_write(const Profile *profile, const SiteTree *sites, StringIndexer index, void *context,
                  Sink *sink);
