/* What the parts of a snapshot's HTML page share. All need every analysis.
 *
 * The tables come first, and each row "admits" the objects that it opens to. More objects and their
 * references then fill what is left of the page. Objects and their texts are written last, so each
 * is first written to a rehearsal, whose size counts as used. */
#pragma once

#include "core/format/html_page.h"
#include "lheap/export/report.h"

/* An object's row, in the order of viewer/heap/objects.js. A text is an index into `texts`, and
 * another object an index into `entries`, or -1. */
typedef enum {
    CELL_ID,
    CELL_TYPE,
    CELL_CLASS,
    CELL_NAME,
    CELL_BYTES,
    CELL_RETAINED,
    CELL_EXTERNAL,
    CELL_FLAGS,
    CELLS_OF_A_MENTION, /* an object that is only mentioned has no more */
    CELL_UNUSED = CELLS_OF_A_MENTION,
    CELL_SITE,
    CELL_CALLER, /* the line outside the site's library that led there */
    CELL_DOMINATOR,
    CELL_HOLDER,  /* the nearest admitted object on its best path */
    CELL_STEP,    /* the last step of that path */
    CELL_SKIPPED, /* how many objects lie between it and the holder */
    CELL_FIELDS_LEFT_OUT,
    CELL_BYTES_LEFT_OUT,
    CELL_RETAINERS_LEFT_OUT,
    CELL_COUNT,
} EntryCell;

typedef enum {
    IS_GARBAGE = 1,
    IS_STEPPED_OVER = 2, /* an upvalue that holds an object */
    SKIPS_UNLIKE_STEPS = 4,
} EntryFlag;

typedef struct {
    ObjectIndex object;
    bool is_admitted;
    int64_t cells[CELL_COUNT];
} PageEntry;

typedef struct {
    HtmlPage *page;
    Snapshot *snapshot;
    Bytes text; /* scratch space for a path or a name */
    HtmlPage rehearsal;
    Pool texts;
    VEC(PageEntry) entries;
    Ids entry_of;        /* by object: its index in `entries` plus one, or 0 */
    VEC(bool) is_passed; /* by object: it lies on the best path of an admitted one */
    size_t set_aside;    /* bytes, for the fields of the admitted objects */
} HeapPage;

extern const Viewer HEAP_VIEWER;

/* Where each part must end. The gaps allow for the row that crosses the line, and for the viewer.
 */
enum {
    END_OF_TABLES = 7500 * KILOBYTE,
    END_OF_OBJECTS = 9000 * KILOBYTE,
    END_OF_REFERENCES = 9600 * KILOBYTE,
};

enum { ROOM_FOR_A_TABLE = 700 * KILOBYTE, MOST_ROWS = 2000 };

/* The bytes that are written or promised. */
static inline size_t heap_html_used(const HeapPage *writer) {
    return page_allow(writer->page, page_allow(&writer->rehearsal, 0));
}

static inline bool heap_html_is_before(const HeapPage *writer, size_t end) {
    return heap_html_used(writer) < end && !writer->page->data.sink->status;
}

/* Where a table's allowance ends. It also pays for the objects that the rows admit. */
static inline size_t heap_html_allow(const HeapPage *writer, size_t allowance) {
    size_t end = heap_html_used(writer) + allowance;
    return end < END_OF_TABLES ? end : END_OF_TABLES;
}

static inline size_t heap_html_open_list(HeapPage *writer, const char *key, size_t allowance) {
    page_open_list(writer->page, key, 0);
    return heap_html_allow(writer, allowance);
}

/* Whether a list that may run to `end` takes another of its `count` rows. */
static inline bool has_room(const HeapPage *writer, size_t end, size_t shown, size_t count) {
    return shown < count && shown < MOST_ROWS && heap_html_is_before(writer, end);
}

/* Writes `writer->text`, whose building gave `status`, and empties it. */
void heap_html_put_built(HeapPage *writer, const char *key, Status status);

void heap_html_put_total(Data *data, const GroupTotal *total);

/* The fields `path` and, if it is known, `site`. */
void heap_html_put_origin(HeapPage *writer, ObjectIndex object, bool general, Site site);

/* The dominator tree, with like siblings merged and chains folded. */
void heap_html_put_tree(HeapPage *writer);

void heap_html_put_clusters(HeapPage *writer);

/* What a report of leaks adds to the page. */
void heap_html_put_growth(HeapPage *writer, const HeapReport *report);
