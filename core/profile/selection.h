/* Several filters at once. */
#pragma once

#include "core/profile/labels.h"

typedef enum { SUSPENDED_OR_NOT, ONLY_RUNNING, ONLY_SUSPENDED } Suspension;

enum { MOST_TEXTS = 16 };

/* A filter that may be repeated. A sample must pass for each text. */
typedef struct {
    size_t count;
    Span items[MOST_TEXTS];
} Texts;

/* Zeros select everything. Text with no `bytes` is absent, since it may well be empty. */
typedef struct {
    const HostFrame *frame; /* one whose stacks were kept */
    Span owner;
    Span function; /* on the stack; see function_search.h, as for the next two */
    Texts focus;
    Texts ignore;
    Texts zones;
    Suspension suspension;
    size_t label_count;
    LabelText labels[MOST_LABELS_IN_A_SET];
} Selection;

static inline bool selection_is_whole(const Selection *selection) {
    return !selection->frame && !selection->owner.bytes && !selection->function.bytes &&
           !selection->focus.count && !selection->ignore.count && !selection->zones.count &&
           !selection->suspension && !selection->label_count;
}

/* The part that passes every filter. The result is NULL if the selection is the whole. Labels and
 * zones may be spelled as reports show them. */
Status profile_select(const Profile *profile, const Selection *selection, Profile **result);
