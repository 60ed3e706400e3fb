/* The functions of the C API that make results from other results. */
#include "core/profile/derive.h"
#include "core/profile/comparison.h"
#include "core/profile/selection.h"
#include "core/vm/layout/lua_api.h"
#include "embed/errors.h"
#include "embed/result.h"
#include "embed/structs.h"
#include "lheap/analysis/owner_filter.h"

#include <errno.h>
#include <inttypes.h>

EXPORTED int lprof_merge(const lprof_Result *first, const lprof_Result *second,
                         lprof_Result **out) {
    if (result_clear(out) || result_check_alike(first, second, "merge"))
        return EINVAL;
    if (first->snapshot)
        return error_note_detail(EINVAL, "cannot merge heap snapshots");
    Profile *sum;
    Status status = profile_combine(first->profile, second->profile, false, &sum);
    return error_note(status ? status : result_new(sum, NULL, out), NULL);
}

/* `profiles` has room for them all. */
static Status read_runs(const lprof_Result *const *results[SIDES], const Profile **profiles,
                        Runs sides[SIDES]) {
    for (int side = BASE; side < SIDES; side++) {
        sides[side].items = profiles;
        for (size_t i = 0; i < sides[side].count; i++) {
            if (result_check_alike(results[NEW][0], results[side][i], "diff"))
                return EINVAL;
            *profiles++ = results[side][i]->profile;
        }
    }
    if (results[NEW][0]->snapshot)
        return error_note_detail(
            EINVAL, "cannot diff heap snapshots; write a report with the option 'base'");
    const char *objection = comparison_objection(sides);
    return objection ? error_note_detail(EINVAL, objection) : STATUS_OK;
}

EXPORTED int lprof_compare(const lprof_Result *const *base, size_t base_count,
                           const lprof_Result *const *newer, size_t newer_count, int edited,
                           lprof_Result **out) {
    if (result_clear(out))
        return EINVAL;
    if (!base || !newer || !is_run_count(base_count) || !is_run_count(newer_count))
        return error_note_detail(EINVAL, RUN_COUNT_OBJECTION);
    const Profile **profiles = calloc(base_count + newer_count, sizeof(const Profile *));
    Runs sides[SIDES] = {[BASE].count = base_count, [NEW].count = newer_count};
    Status status = profiles
                        ? read_runs((const lprof_Result *const *[]){[BASE] = base, [NEW] = newer},
                                    profiles, sides)
                        : error_note(ENOMEM, NULL);
    if (!status) {
        Profile *difference;
        status = profile_compare(sides, edited > 0, &difference);
        status = error_note(status ? status : result_new(difference, NULL, out), NULL);
    }
    free((void *)profiles);
    return status;
}

EXPORTED int lprof_diff(const lprof_Result *profile, const lprof_Result *base, lprof_Result **out) {
    return lprof_compare(&base, 1, &profile, 1, 0, out);
}

static Status filter_snapshot(Snapshot *whole, const lprof_Filter *filter, lprof_Result **out) {
    if (!filter->owner || filter->frame || filter->key || filter->zone || filter->suspended ||
        filter->focus || filter->ignore || filter->name)
        return error_note_detail(STATUS_BAD_OPTION, "a heap snapshot is filtered only by 'owner'");
    Snapshot *part;
    Status status = owner_filter_apply(whole, span_of(filter->owner), &part);
    return error_note(status ? status : result_new(NULL, part, out), NULL);
}

static Span span_or_none(const char *text) {
    return text ? span_of(text) : (Span){0};
}

static Texts one_or_none(const char *text) {
    return (Texts){text != NULL, {span_or_none(text)}};
}

static Selection selection_of(const lprof_Filter *filter) {
    Selection selection = {.owner = span_or_none(filter->owner),
                           .function = span_or_none(filter->name),
                           .focus = one_or_none(filter->focus),
                           .ignore = one_or_none(filter->ignore),
                           .zones = one_or_none(filter->zone),
                           .label_count = filter->key != NULL,
                           .labels = {{span_or_none(filter->key), span_or_none(filter->value)}}};
    if (filter->suspended)
        selection.suspension = filter->suspended > 0 ? ONLY_SUSPENDED : ONLY_RUNNING;
    return selection;
}

static Status filter_profile(const Profile *whole, const lprof_Filter *filter, lprof_Result **out) {
    const HostFrame *frame = profile_find_host_frame(whole, filter->frame);
    if (filter->frame && !(frame && frame->kept)) {
        bool exists = filter->frame > 0 && filter->frame <= whole->facts.host_frame_count;
        return error_note_format(ENOENT,
                                 exists ? "the stacks of frame %" PRId64 " were not kept"
                                        : "the profile has no frame %" PRId64,
                                 filter->frame);
    }
    Selection selection = selection_of(filter);
    selection.frame = frame;
    if (selection_is_whole(&selection))
        return error_note_detail(STATUS_BAD_OPTION,
                                 "option 'owner', 'frame', 'key', 'zone', 'suspended', 'focus', "
                                 "'ignore' or 'name' expected");
    Profile *part;
    Status status = profile_select(whole, &selection, &part);
    return error_note(status ? status : result_new(part, NULL, out), NULL);
}

EXPORTED int lprof_filter(const lprof_Result *result, const lprof_Filter *given,
                          lprof_Result **out) {
    lprof_Filter filter;
    if (result_clear(out) || result_check(result))
        return EINVAL;
    if (READ_STRUCT(given, &filter, name))
        return STATUS_BAD_OPTION;
    if (!filter.key != !filter.value)
        return error_note_detail(STATUS_BAD_OPTION, "a label needs both 'key' and 'value'");
    if ((filter.focus && !*filter.focus) || (filter.ignore && !*filter.ignore))
        return error_note_detail(STATUS_BAD_OPTION,
                                 "options 'focus' and 'ignore' must not be empty");
    if (filter.key && strcmp(filter.key, ZONE_KEY) == 0)
        return error_note_detail(STATUS_BAD_OPTION,
                                 "'" ZONE_KEY "' is no label; use the option 'zone'");
    return result->profile ? filter_profile(result->profile, &filter, out)
                           : filter_snapshot(result->snapshot, &filter, out);
}
