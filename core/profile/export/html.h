/* What the parts of a profile's HTML page share. They are written in the order given here. */
#pragma once

#include "core/format/html_page.h"
#include "core/profile/query.h"

/* The allowances add up to less than 9 MB, which leaves room for the frame chart and the viewer. */
enum {
    ROOM_FOR_FUNCTIONS = 1800 * KILOBYTE,
    ROOM_FOR_NODES = 2800 * KILOBYTE,
    ROOM_FOR_LINES = 700 * KILOBYTE,
    ROOM_FOR_SOURCES = 1200 * KILOBYTE,
    ROOM_FOR_SHARES = 1500 * KILOBYTE,
    ROOM_FOR_ACCOUNTS = 100 * KILOBYTE,
};

typedef struct {
    FunctionId function;
    uint32_t line;
    int64_t values[MAX_METRICS];
} LineCost;

typedef struct {
    HtmlPage *page;
    const Profile *profile;
    size_t metrics;
    Ids functions;       /* those on the page, by row */
    Ids function_rows;   /* by function: its row, or NO_ID */
    Ids node_rows;       /* by node: its row, or if it is folded that of the nearest caller */
    VEC(bool) folded;    /* by node */
    VEC(LineCost) lines; /* those on the page */
} ProfilePage;

/* How much a set of amounts matters: the sum of its shares of each metric. */
double html_weigh(const Profile *profile, const int64_t *values);

void html_put_tree(ProfilePage *writer);
void html_put_sources(ProfilePage *writer);
void html_put_host_frames(ProfilePage *writer);
