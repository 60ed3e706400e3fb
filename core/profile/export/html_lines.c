/* The costly lines of an HTML page. The page filters them, so a line has a row for each owner that
 * it ran for, and another for where it was suspended. */
#include "core/profile/export/html.h"

#include <errno.h>

typedef struct {
    FunctionId function;
    uint32_t line;
    StringId owner;
    uint32_t is_suspended;
} PartKey;

typedef struct {
    PartKey key;
    uint32_t next; /* another part of the same line, or NO_ID */
    int64_t values[MAX_METRICS];
} Part;

typedef struct {
    Pool keys; /* the bytes of each part's key */
    VEC(Part) parts;
    Map firsts; /* by function and line: the first part */
    Weights ranking;
} LineParts;

static uint32_t find_part(LineParts *lines, PartKey key) {
    uint32_t id = pool_intern(&lines->keys, (Span){(const char *)&key, sizeof key});
    if (id == NO_ID || id < lines->parts.count)
        return id;
    if (!VEC_PUSH(&lines->parts, ((Part){key, NO_ID})))
        return NO_ID;
    uint64_t place = (uint64_t)key.function << 32 | key.line;
    uint32_t first = map_get(&lines->firsts, place);
    if (first == NO_ID) {
        bool added =
            map_put(&lines->firsts, place, id) && VEC_PUSH(&lines->ranking, ((Weighed){0, id}));
        return added ? id : NO_ID;
    }
    lines->parts.items[id].next = lines->parts.items[first].next;
    lines->parts.items[first].next = id;
    return id;
}

static Status gather_parts(const ProfilePage *writer, LineParts *lines) {
    const CallTree *tree = &writer->profile->tree;
    NodeId *hosts = query_line_owners(writer->profile);
    StringId *owners = query_node_owners(writer->profile);
    bool done = hosts && owners;
    for (size_t i = 0; done && i < tree->cells.count; i++) {
        const Cell *cell = &tree->cells.items[i];
        if (hosts[cell->node] == ROOT)
            continue;
        PartKey key = {tree->nodes.items[hosts[cell->node]].function, cell->line,
                       owners[cell->node], writer->suspended_nodes[cell->node]};
        uint32_t id = find_part(lines, key);
        done = id != NO_ID;
        for (size_t metric = 0; done && metric < MAX_METRICS; metric++)
            lines->parts.items[id].values[metric] += cell->values[metric];
    }
    free(hosts);
    free(owners);
    return done ? STATUS_OK : ENOMEM;
}

/* A line is ranked as a whole, so that its amount is exact if it is on the page at all. */
static void rank_lines(const ProfilePage *writer, LineParts *lines) {
    const Part *parts = lines->parts.items;
    size_t kept = 0;
    for (size_t i = 0; i < lines->ranking.count; i++) {
        Weighed line = lines->ranking.items[i];
        for (uint32_t id = line.id; id != NO_ID; id = parts[id].next)
            line.weight += html_weigh(writer, parts[id].values, parts[id].key.is_suspended);
        if (line.weight > 0)
            lines->ranking.items[kept++] = line;
    }
    lines->ranking.count = kept;
    page_rank(&lines->ranking);
}

/* Stops at `end` only if the line has thousands of owners. */
static void put_line(ProfilePage *writer, const Part *parts, uint32_t first, Map *owner_numbers,
                     size_t end) {
    HtmlPage *page = writer->page;
    LineCost whole = {parts[first].key.function, parts[first].key.line};
    for (uint32_t id = first; id != NO_ID && page_room(page, end); id = parts[id].next) {
        int64_t place[] = {writer->function_rows.items[whole.function], whole.line,
                           parts[id].key.is_suspended};
        page_numbers(page, place, COUNT_OF(place));
        html_put_common(writer, owner_numbers, parts[id].key.owner);
        page_numbers(page, parts[id].values, writer->metrics);
    }
    page_fail(page, VEC_PUSH(&writer->lines, whole) ? STATUS_OK : ENOMEM);
}

void html_put_lines(ProfilePage *writer) {
    enum { ROOM_FOR_LAST_LINE = 20 * KILOBYTE };
    HtmlPage *page = writer->page;
    LineParts lines = {0};
    Map owner_numbers = {0};
    if (page_fail(page, gather_parts(writer, &lines)))
        rank_lines(writer, &lines);
    size_t end = page_open_list(page, "lines", ROOM_FOR_LINES);
    for (size_t i = 0; i < lines.ranking.count && page_room(page, end) > ROOM_FOR_LAST_LINE; i++) {
        uint32_t first = lines.ranking.items[i].id;
        if (writer->function_rows.items[lines.parts.items[first].key.function] != NO_ID)
            put_line(writer, lines.parts.items, first, &owner_numbers, end);
    }
    page_close_list(page, lines.ranking.count - writer->lines.count);
    map_free(&owner_numbers);
    pool_free(&lines.keys);
    VEC_FREE(&lines.parts);
    map_free(&lines.firsts);
    VEC_FREE(&lines.ranking);
}
