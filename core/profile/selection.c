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

/* Frees `chosen`, which is NULL for lack of memory. */
static void narrow_to_stacks(Narrowing *part, bool *chosen, bool with) {
    advance(part, chosen ? profile_of_stacks(part->current, chosen, with, &part->next) : ENOMEM);
    free(chosen);
}

typedef struct {
    const Profile *whole;
    const Selection *selection;
} Request;

/* The filter by owner removes functions, so those of stacks come before it. */
static Status narrow(const Profile *profile, const void *context, Profile **result) {
    const Request *request = context;
    const Selection *selection = request->selection;
    Narrowing part = {profile};
    if (selection->frame)
        advance(&part, profile_of_host_frame(profile, selection->frame, &part.next));
    if (!part.status && selection->function.bytes)
        narrow_to_stacks(&part, functions_named(part.current, selection->function, request->whole),
                         true);
    for (size_t i = 0; !part.status && i < selection->focus.count; i++)
        narrow_to_stacks(&part, functions_containing(part.current, selection->focus.items[i]),
                         true);
    for (size_t i = 0; !part.status && i < selection->ignore.count; i++)
        narrow_to_stacks(&part, functions_containing(part.current, selection->ignore.items[i]),
                         false);
    if (!part.status && selection->owner.bytes)
        advance(&part, profile_of_owner(part.current, selection->owner, &part.next));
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
    *result = part.owned;
    return part.status;
}

static void add_words(ShortString *words, const char *filter, Span text) {
    short_string_add_member(words, ", ", span_of(filter));
    short_string_add_name(words, text);
}

static ShortString describe(ShortString words, const Selection *selection) {
    if (selection->frame) {
        ShortString index = units_decimal(selection->frame->index, 0);
        add_words(&words, "frame ", short_string_span(&index));
    }
    if (selection->function.bytes)
        add_words(&words, "function ", selection->function);
    for (size_t i = 0; i < selection->focus.count; i++)
        add_words(&words, "focus ", selection->focus.items[i]);
    for (size_t i = 0; i < selection->ignore.count; i++)
        add_words(&words, "ignore ", selection->ignore.items[i]);
    if (selection->owner.bytes)
        add_words(&words, "owner ", selection->owner);
    for (size_t i = 0; i < selection->zones.count; i++)
        add_words(&words, "zone ", selection->zones.items[i]);
    for (size_t i = 0; i < selection->label_count; i++) {
        add_words(&words, "label ", selection->labels[i].key);
        short_string_add(&words, span_of("="));
        short_string_add_name(&words, selection->labels[i].value);
    }
    if (selection->suspension)
        add_words(&words, selection->suspension == ONLY_RUNNING ? "running" : "suspended",
                  span_of(""));
    return words;
}

Status profile_select(const Profile *profile, const Selection *selection, Profile **result) {
    *result = NULL;
    Status status =
        selection_is_whole(selection)
            ? STATUS_OK
            : profile_derive_through_runs(profile, narrow, &(Request){profile, selection}, result);
    if (*result)
        (*result)->filters = describe(profile->filters, selection);
    if (*result && !(*result)->tree.cells.count)
        (*result)->why_empty = why_empty(profile, selection);
    return status;
}
