#include "core/profile/selection.h"

#include "core/profile/derive.h"
#include "core/profile/label_spelling.h"
#include "core/profile/suspended.h"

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

Status profile_select(const Profile *profile, const Selection *selection, Profile **result) {
    Narrowing part = {profile};
    bool suspended = selection->suspension == ONLY_SUSPENDED;
    if (selection->frame)
        advance(&part, profile_of_host_frame(profile, selection->frame, &part.next));
    if (!part.status && selection->owner.bytes)
        advance(&part, profile_of_owner(part.current, selection->owner, &part.next));
    if (!part.status && selection->zone.bytes)
        advance(&part,
                profile_in_zone(part.current, zone_meant(profile, selection->zone), &part.next));
    for (size_t i = 0; !part.status && i < selection->other_zone_count; i++) {
        Span zone = zone_meant(profile, selection->other_zones[i]);
        advance(&part, profile_in_zone(part.current, zone, &part.next));
    }
    if (!part.status && selection->suspension)
        advance(&part, profile_of_suspension(part.current, suspended, &part.next));
    for (size_t i = 0; !part.status && i < selection->label_count; i++) {
        LabelText label = label_meant(profile, selection->labels[i]);
        advance(&part, profile_with_label(part.current, label, &part.next));
    }
    if (part.owned && !part.owned->tree.cells.count)
        part.owned->why_empty = why_empty(profile, selection);
    *result = part.owned;
    return part.status;
}
