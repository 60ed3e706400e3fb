/* What the parts of a profile's HTML page share. They are written in the order given here. */
#pragma once

#include "core/format/html_page.h"
#include "core/profile/label_query.h"

/* The viewer, and the last row of the last list, add less than 0.4 MB to the record. */
enum { ROOM_FOR_RECORD = 9500 * KILOBYTE };

/* These parts always get their allowance. With the warnings and the heap's sizes, that is 3.3 MB.
 */
enum {
    ROOM_FOR_A_BREAKDOWN = 100 * KILOBYTE, /* for types, and again for owners */
    ROOM_FOR_LINES = 750 * KILOBYTE,
    ROOM_FOR_SOURCES = 1200 * KILOBYTE,
    ROOM_FOR_LABELS = 600 * KILOBYTE,
    ROOM_FOR_ZONES = 80 * KILOBYTE,
    ROOM_FOR_LABEL_SETS = 300 * KILOBYTE,
};

/* These parts get as much as they ask for here only if all fit. Otherwise they share the rest of
 * the record in proportion; see html_take_room. */
enum {
    ROOM_FOR_FUNCTIONS = 1800 * KILOBYTE,
    ROOM_FOR_NODES = 2800 * KILOBYTE,
    ROOM_FOR_CELLS = 1800 * KILOBYTE,
    ROOM_FOR_BARS = 2800 * KILOBYTE,
    ROOM_FOR_SHARES = 1500 * KILOBYTE,
    ROOM_FOR_TIMELINE = 3000 * KILOBYTE,
};

typedef struct {
    FunctionId function;
    uint32_t line;
} LineCost;

typedef struct {
    HtmlPage *page;
    const Profile *profile;
    size_t metrics;
    bool has_labels;
    bool has_suspended;
    bool *suspended_nodes;
    TimeSplit split;
    size_t reserved;     /* the fixed allowances of the parts that are still to come */
    size_t wished;       /* and their wishes */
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

/* The allowance of the next part: its wish, or where all wishes do not fit, its share of the room.
 * What a part does not use goes to those after it. */
size_t html_take_room(ProfilePage *writer, size_t wish);

size_t html_bars_wish(const Profile *profile);
size_t html_timeline_wish(const Profile *profile);

/* A cell's node, line, type and set of labels. */
enum { PLACE_SIZE = 4 };

typedef struct {
    int64_t numbers[PLACE_SIZE];
} CellPlace;

CellPlace html_place(const ProfilePage *writer, const Cell *cell);
void html_put_place(const ProfilePage *writer, const Cell *cell);
void html_put_zone_tally(HtmlPage *page, ZoneTally tally);

void html_put_tree(ProfilePage *writer);
void html_put_lines(ProfilePage *writer);
void html_put_comparison(ProfilePage *writer);
void html_put_sources(ProfilePage *writer);
void html_put_labels(ProfilePage *writer);
void html_put_host_frames(ProfilePage *writer);
void html_put_timeline(ProfilePage *writer);
