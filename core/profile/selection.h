/* Several filters at once. */
#pragma once

#include "core/profile/labels.h"

typedef enum { SUSPENDED_OR_NOT, ONLY_RUNNING, ONLY_SUSPENDED } Suspension;

enum { MOST_OTHER_ZONES = 15 };

/* Zeros select everything. Text with no `bytes` is absent, since it may well be empty. */
typedef struct {
    const HostFrame *frame; /* one whose stacks were kept */
    Span owner;
    Span zone;
    size_t other_zone_count; /* only beside `zone`; a sample must be inside these too */
    Span other_zones[MOST_OTHER_ZONES];
    Suspension suspension;
    size_t label_count;
    LabelText labels[MOST_LABELS_IN_A_SET];
} Selection;

static inline bool selection_is_whole(const Selection *selection) {
    return !selection->frame && !selection->owner.bytes && !selection->zone.bytes &&
           !selection->suspension && !selection->label_count;
}

/* The part that passes every filter. The result is NULL if the selection is the whole. Labels and
 * zones may be spelled as reports show them. */
Status profile_select(const Profile *profile, const Selection *selection, Profile **result);
