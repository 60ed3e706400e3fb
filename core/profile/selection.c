#include "core/profile/selection.h"

#include "core/profile/derive.h"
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

Status profile_select(const Profile *profile, const Selection *selection, Profile **result) {
    Narrowing part = {profile};
    bool suspended = selection->suspension == ONLY_SUSPENDED;
    if (selection->frame)
        advance(&part, profile_of_host_frame(profile, selection->frame, &part.next));
    if (!part.status && selection->owner.bytes)
        advance(&part, profile_of_owner(part.current, selection->owner, &part.next));
    if (!part.status && selection->zone.bytes)
        advance(&part, profile_in_zone(part.current, selection->zone, &part.next));
    if (!part.status && selection->suspension)
        advance(&part, profile_of_suspension(part.current, suspended, &part.next));
    for (size_t i = 0; !part.status && i < selection->label_count; i++)
        advance(&part, profile_with_label(part.current, selection->labels[i], &part.next));
    *result = part.owned;
    return part.status;
}
