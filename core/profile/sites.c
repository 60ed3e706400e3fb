#include "core/profile/sites.h"

#include <errno.h>

enum { DEEPEST = 500 };

/* For "/usr/share/lua/5.4/pl/utils.lua", all up to "utils.lua". Empty for a file elsewhere. */
static Span installed_package(Span source) {
    static const char MODULES[] = "/share/lua/";
    const char *at = span_find(source, span_of(MODULES));
    size_t size = at ? (size_t)(at - source.bytes) + sizeof MODULES - 1 : source.size;
    for (int slashes = 0; size < source.size;) {
        if (source.bytes[size++] == '/' && ++slashes == 2)
            return (Span){source.bytes, size};
    }
    return span_of("");
}

bool sites_share_library(Span a, Span b) {
    Span package = installed_package(a);
    return package.size ? span_starts_with(b, package) : span_equal(a, b);
}

/* A cell holds only the calling line, since its stack says which function that is a line of. */
Site sites_caller(const Profile *profile, CellId cell) {
    const CallTree *tree = &profile->tree;
    uint32_t line = cell == NO_ID ? 0 : tree->cells.items[cell].caller_line;
    StringId allocating_file = NO_ID;
    for (NodeId at = line ? tree->cells.items[cell].node : ROOT; at != ROOT;
         at = tree->nodes.items[at].parent) {
        Function function = profile_function(profile, tree->nodes.items[at].function);
        if (function.kind != FUNCTION_LUA)
            continue;
        if (allocating_file == NO_ID)
            allocating_file = function.source;
        if (!sites_share_library(profile_string(profile, allocating_file),
                                 profile_string(profile, function.source)))
            return (Site){tree->nodes.items[at].function, line};
    }
    return (Site){NO_ID, 0};
}

typedef struct {
    const Profile *profile;
    SiteTree *result;
    Map site_ids;
    Ids copies; /* by the profile's node, with the line of its definition */
    Ids depths;
    Ids pending;
} Builder;

static NodeId descend(Builder *builder, NodeId parent, NodeId original, uint32_t line) {
    Site site = {builder->profile->tree.nodes.items[original].function, line};
    uint64_t key = (uint64_t)site.function << 32 | line;
    uint32_t id = map_get(&builder->site_ids, key);
    if (id == NO_ID) {
        id = (uint32_t)builder->result->sites.count;
        if (!VEC_PUSH(&builder->result->sites, site) || !map_put(&builder->site_ids, key, id))
            return NO_ID;
    }
    return tree_child(&builder->result->tree, parent, id);
}

static uint32_t first_line(const Profile *profile, NodeId node) {
    return profile_function(profile, profile->tree.nodes.items[node].function).line;
}

static NodeId place_cell(Builder *builder, const Cell *cell, NodeId line_owner) {
    const Node *nodes = builder->profile->tree.nodes.items;
    if (line_owner == ROOT)
        return builder->copies.items[cell->node];
    size_t count = 0;
    for (NodeId at = cell->node; at != line_owner && count < DEEPEST; at = nodes[at].parent)
        builder->pending.items[count++] = at;
    NodeId node =
        descend(builder, builder->copies.items[nodes[line_owner].parent], line_owner, cell->line);
    while (count)
        node = descend(builder, node, builder->pending.items[--count], 0);
    return node;
}

static bool add_cells(Builder *builder, const NodeId *line_owners) {
    const CallTree *tree = &builder->profile->tree;
    SiteTree *result = builder->result;
    for (NodeId id = 1; id < tree->nodes.count; id++) {
        NodeId parent = tree->nodes.items[id].parent;
        builder->depths.items[id] = builder->depths.items[parent] + 1;
        builder->copies.items[id] = builder->copies.items[parent];
        if (builder->depths.items[id] <= DEEPEST)
            builder->copies.items[id] = descend(builder, builder->copies.items[parent], id,
                                                first_line(builder->profile, id));
    }
    for (size_t i = 0; i < tree->cells.count; i++) {
        const Cell *cell = &tree->cells.items[i];
        result->cell_nodes.items[i] = place_cell(builder, cell, line_owners[cell->node]);
        CellId id = tree_cell(&result->tree, result->cell_nodes.items[i], 0, 0);
        if (id == NO_ID)
            return false;
        for (size_t metric = 0; metric < MAX_METRICS; metric++)
            result->tree.cells.items[id].values[metric] += cell->values[metric];
    }
    return true;
}

Status sites_build(const Profile *profile, SiteTree *sites) {
    Builder builder = {profile, sites};
    size_t nodes = profile->tree.nodes.count;
    NodeId *line_owners = query_line_owners(profile);
    bool done = !tree_init(&sites->tree, MEMORY_HEAP) && line_owners &&
                VEC_EXTEND(&builder.copies, nodes) && VEC_EXTEND(&builder.depths, nodes) &&
                VEC_EXTEND(&builder.pending, DEEPEST) &&
                VEC_EXTEND(&sites->cell_nodes, profile->tree.cells.count) &&
                add_cells(&builder, line_owners);
    free(line_owners);
    map_free(&builder.site_ids);
    VEC_FREE(&builder.copies);
    VEC_FREE(&builder.depths);
    VEC_FREE(&builder.pending);
    return done ? query_outline_of_tree(&sites->tree, ANY_METRIC, &sites->outline) : ENOMEM;
}

void sites_free(SiteTree *sites) {
    VEC_FREE(&sites->sites);
    tree_free(&sites->tree);
    VEC_FREE(&sites->cell_nodes);
    VEC_FREE(&sites->outline);
}

int64_t sites_amount(const SiteTree *sites, NodeId node, size_t metric) {
    CellId id = map_get(&sites->tree.cell_ids, tree_cell_key(node, 0, 0));
    return id == NO_ID ? 0 : sites->tree.cells.items[id].values[metric];
}
