/* Profiles made from other profiles. None has a timeline or host frames of its own, and only the
 * sum of a single part has the heap's sizes. Sums keep those as tracks. A filter has no tallies of
 * zones, which are not split by label or by owner, and it holds only its own samples' labels. */
#pragma once

#include "core/profile/labels.h"

/* For building: adds another profile's function. */
FunctionId profile_copy_function(Profile *profile, const Profile *other, FunctionId id);

/* The same for those that a tree uses, which has the other's nodes and any cells. Gives the ids by
 * node, for profile_add_tree and for the caller to free; NULL for lack of memory. The nodes that
 * `hidden` marks, if it is given, are left out. */
FunctionId *profile_copy_functions(Profile *profile, const Profile *other, const CallTree *tree,
                                   const bool *hidden);

/* The same amounts, without their order. */
Status profile_copy_amounts(const Profile *profile, Profile **result);

/* first + second, or first - second. They must be of one kind. The peak of a sum is the higher of
 * the two. A difference keeps the first's longest pass through each zone. */
Status profile_combine(const Profile *first, const Profile *second, bool subtract,
                       Profile **result);

/* One of the profiles of a run, and the labels that its samples are to get. */
typedef struct {
    const Profile *profile;
    const LabelText *labels;
    size_t label_count;
} ProfilePart;

/* The sum of one or more profiles of one kind, which may have been recorded side by side. Their
 * peaks are added too, so that each label keeps its own. */
Status profile_of_parts(const ProfilePart *parts, size_t count, Profile **result);

/* The amounts of the samples that have the label. NO_LABEL_NAME also selects those that lack the
 * key. */
Status profile_with_label(const Profile *profile, LabelText label, Profile **result);

/* The amounts of the samples that were inside the zone, at any depth. */
Status profile_in_zone(const Profile *profile, Span name, Profile **result);

/* The amounts of suspended coroutines, or all the others. Those lose the warning of a sum or a
 * difference that only one of its profiles had suspended time. */
Status profile_of_suspension(const Profile *profile, bool suspended, Profile **result);

/* The amounts and the zones of a host frame whose stacks were kept. */
Status profile_of_host_frame(const Profile *profile, const HostFrame *frame, Profile **result);

/* One owner's amounts. Other owners' functions are removed from the stacks, so the result does not
 * hold their names. */
Status profile_of_owner(const Profile *profile, Span owner, Profile **result);

/* Begins an empty profile with the title and the warnings of `origin`. NULL for lack of memory. */
Profile *profile_derive(ProfileFacts facts, const Profile *origin);
