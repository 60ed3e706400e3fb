/* The queries that divide a profile by label and by zone. They fill vectors as those of query.h
 * do, and the rows' text belongs to the profile. */
#pragma once

#include "core/profile/labels.h"
#include "core/profile/query.h"
#include "core/profile/suspended.h"

bool profile_has_label_key(const Profile *profile, Span key);

/* By the id of a set of labels, the amounts of its cells. The caller frees it. */
Charges *query_label_sets(const Profile *profile);

typedef struct {
    Span key;
    Span name;      /* the value, or NO_LABEL_NAME for the samples that lack the key */
    Label label;    /* the same as ids; that row's value is NO_ID */
    uint32_t group; /* one for each key, in the order of their first use */
    double rank;
    Charges charges;
} LabelRow;

typedef VEC(LabelRow) LabelRows;

/* A row for each value of `key`, or with NULL of every key in turn. Zones are no label here. With
 * ANY_METRIC, no row is left out. */
Status query_labels(const Profile *profile, size_t metric, const Span *key, LabelRows *rows);

/* By group, and within one by falling rank. */
void label_rows_sort(LabelRows *rows);

typedef struct {
    Span name;
    bool is_counted; /* a filtered profile has no tallies */
    ZoneTally tally;
    Charges charges; /* of the samples inside it, at any depth */
} ZoneRow;

typedef VEC(ZoneRow) ZoneRows;

/* The zones that have a tally for the whole profile, or a sample. The longest total comes first. */
Status query_zones(const Profile *profile, ZoneRows *rows);

/* For reports, since in a diff what shrank matters as much as what grew. */
void zone_rows_sort_by_size(ZoneRows *rows);

/* For people and for pprof, where an empty key, value or name would be invisible. */
static inline Span label_text_shown(Span text) {
    return text.size ? text : span_of("(empty)");
}
