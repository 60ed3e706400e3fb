/* What the parts of a profile's HTML page share. They are written in the order given here. */
#pragma once

#include "core/format/html_page.h"
#include "core/profile/label_query.h"

/* The allowances add up to less than 9.2 MB, which leaves room for the frame chart and the viewer.
 * A page with labels takes the room for its cells from its functions and its nodes. */
enum {
    ROOM_FOR_FUNCTIONS = 1800 * KILOBYTE,
    ROOM_FOR_NODES = 2800 * KILOBYTE,
    ROOM_FOR_LINES = 700 * KILOBYTE,
    ROOM_FOR_SOURCES = 1200 * KILOBYTE,
    ROOM_FOR_SHARES = 1500 * KILOBYTE,
    ROOM_FOR_ACCOUNTS = 100 * KILOBYTE,
    ROOM_FOR_LABELS = 600 * KILOBYTE,
    ROOM_FOR_ZONES = 80 * KILOBYTE,
    ROOM_FOR_LABEL_SETS = 300 * KILOBYTE,
    ROOM_FOR_CELLS = (ROOM_FOR_FUNCTIONS + ROOM_FOR_NODES) / 5 * 2,
};

typedef struct {
    FunctionId function;
    uint32_t line;
    bool is_suspended;
    int64_t values[MAX_METRICS];
} LineCost;

typedef struct {
    HtmlPage *page;
    const Profile *profile;
    size_t metrics;
    bool has_labels;
    bool has_suspended;
    bool *suspended_nodes;
    TimeSplit split;
    Ids functions;       /* those on the page, by row */
    Ids function_rows;   /* by function: its row, or NO_ID */
    Ids node_rows;       /* by node: its row, or if it is folded that of the nearest caller */
    VEC(bool) folded;    /* by node */
    VEC(LineCost) lines; /* those on the page */
    Ids set_rows;        /* by set of labels: its row, from 1; 0 if it is not on the page */
    Pool zone_names;     /* those on the page, by row */
} ProfilePage;

extern const Viewer PROFILE_VIEWER;

/* How much a set of amounts matters: the sum of its shares of each metric. Running and suspended
 * time have shares of their own, so that neither crowds the other out. */
double html_weigh(const ProfilePage *writer, const int64_t *values, bool is_suspended);

/* A string that many rows share is written once, and after that referred to by number. */
void html_put_common(const ProfilePage *writer, Map *numbers, StringId string);

/* A cell's node, line, type and set of labels. */
void html_put_place(const ProfilePage *writer, const Cell *cell);
void html_put_zone_tally(HtmlPage *page, ZoneTally tally);

void html_put_tree(ProfilePage *writer);
void html_put_sources(ProfilePage *writer);
void html_put_labels(ProfilePage *writer);
void html_put_host_frames(ProfilePage *writer);
