#include "core/profile/selection.h"

#include "core/profile/comparison.h"
#include "core/profile/derive.h"
#include "core/profile/function_search.h"
#include "core/profile/label_spelling.h"
#include "core/profile/stack_filters.h"
#include "core/profile/suspended.h"

#include <errno.h>

/* A profile on its way through the filters. */
typedef struct {
    const Profile *current;
    Profile *owned; /* the same, once a filter has made it */
    Profile *next;
    Status status;
} Narrowing;

/* Takes the outcome of a filter whose result was `next`. */
static void advance(Narrowing *part, Status status) {
    profile_release(part->owned);
    part->status = status;
    part->current = part->owned = status ? NULL : part->next;
}

/* NULL if the recording itself has no samples. */
static const char *why_empty(const Profile *whole, const Selection *selection) {
    if (!whole->tree.cells.count)
        return whole->why_empty;
    if (selection->suspension == ONLY_SUSPENDED && !profile_has_suspended(whole))
        return "This profile has no suspended time. Record it with lprof run --suspended, or with "
               "clock = \"wall\" and suspended = true.\n";
    return "No sample passes the filter.\n";
}

static void narrow_to_stacks(Narrowing *part, bool *(*search)(const Profile *, Span), Span text,
                             bool with) {
    if (part->status)
        return;
    bool *chosen = search(part->current, text);
    advance(part, chosen ? profile_of_stacks(part->current, chosen, with, &part->next) : ENOMEM);
    free(chosen);
}

/* A saved diff has no runs, but does know how much of its base was suspended. */
static void keep_base(const Profile *whole, const Selection *selection, Profile *part) {
    Selection others = *selection;
    others.suspension = SUSPENDED_OR_NOT;
    if (!selection_is_whole(&others) || !profile_knows_base(whole))
        return;
    part->comparison = (Comparison){{1, 1}, whole->comparison.base};
    Charges *base = &part->comparison.base;
    memset(selection->suspension == ONLY_RUNNING ? base->suspended : base->running, 0,
           sizeof base->running);
}

static Status narrow(const Profile *profile, const void *context, Profile **result) {
    const Selection *selection = context;
    Narrowing part = {profile};
    if (selection->frame)
        advance(&part, profile_of_host_frame(profile, selection->frame, &part.next));
    if (!part.status && selection->owner.bytes)
        advance(&part, profile_of_owner(part.current, selection->owner, &part.next));
    if (selection->function.bytes)
        narrow_to_stacks(&part, functions_named, selection->function, true);
    for (size_t i = 0; i < selection->focus.count; i++)
        narrow_to_stacks(&part, functions_containing, selection->focus.items[i], true);
    for (size_t i = 0; i < selection->ignore.count; i++)
        narrow_to_stacks(&part, functions_containing, selection->ignore.items[i], false);
    for (size_t i = 0; !part.status && i < selection->zones.count; i++) {
        Span zone = zone_meant(profile, selection->zones.items[i]);
        advance(&part, profile_in_zone(part.current, zone, &part.next));
    }
    if (!part.status && selection->suspension)
        advance(&part, profile_of_suspension(part.current, selection->suspension == ONLY_SUSPENDED,
                                             &part.next));
    for (size_t i = 0; !part.status && i < selection->label_count; i++) {
        LabelText label = label_meant(profile, selection->labels[i]);
        advance(&part, profile_with_label(part.current, label, &part.next));
    }
    if (part.owned)
        keep_base(profile, selection, part.owned);
    *result = part.owned;
    return part.status;
}

Status profile_select(const Profile *profile, const Selection *selection, Profile **result) {
    *result = NULL;
    Status status = selection_is_whole(selection)
                        ? STATUS_OK
                        : profile_derive_through_runs(profile, narrow, selection, result);
    if (*result && !(*result)->tree.cells.count)
        (*result)->why_empty = why_empty(profile, selection);
    return status;
}
