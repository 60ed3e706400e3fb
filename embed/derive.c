/* The functions of the C API that make results from other results. */
#include "core/profile/derive.h"
#include "core/profile/selection.h"
#include "core/vm/layout/lua_api.h"
#include "embed/errors.h"
#include "embed/result.h"
#include "embed/structs.h"
#include "lheap/analysis/owner_filter.h"

#include <errno.h>
#include <inttypes.h>

static Status combine(const lprof_Result *first, const lprof_Result *second, bool subtract,
                      lprof_Result **out) {
    if (result_clear(out) || result_check_alike(first, second, subtract ? "diff" : "merge"))
        return EINVAL;
    if (first->snapshot)
        return error_note_detail(
            EINVAL, subtract ? "cannot diff heap snapshots; write a report with the option 'base'"
                             : "cannot merge heap snapshots");
    Profile *profile;
    Status status = profile_combine(first->profile, second->profile, subtract, &profile);
    return error_note(status ? status : result_new(profile, NULL, out), NULL);
}

EXPORTED int lprof_merge(const lprof_Result *first, const lprof_Result *second,
                         lprof_Result **out) {
    return combine(first, second, false, out);
}

EXPORTED int lprof_diff(const lprof_Result *profile, const lprof_Result *base, lprof_Result **out) {
    return combine(profile, base, true, out);
}

static Status filter_snapshot(Snapshot *whole, const lprof_Filter *filter, lprof_Result **out) {
    if (!filter->owner || filter->frame || filter->key || filter->zone || filter->suspended)
        return error_note_detail(STATUS_BAD_OPTION, "a heap snapshot is filtered only by 'owner'");
    Snapshot *part;
    Status status = owner_filter_apply(whole, span_of(filter->owner), &part);
    return error_note(status ? status : result_new(NULL, part, out), NULL);
}

static Span span_or_none(const char *text) {
    return text ? span_of(text) : (Span){0};
}

static Selection selection_of(const lprof_Filter *filter) {
    Selection selection = {.owner = span_or_none(filter->owner),
                           .zone = span_or_none(filter->zone),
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
                                 "option 'owner', 'frame', 'key', 'zone' or 'suspended' expected");
    Profile *part;
    Status status = profile_select(whole, &selection, &part);
    return error_note(status ? status : result_new(part, NULL, out), NULL);
}

EXPORTED int lprof_filter(const lprof_Result *result, const lprof_Filter *given,
                          lprof_Result **out) {
    lprof_Filter filter;
    if (result_clear(out) || result_check(result))
        return EINVAL;
    if (READ_STRUCT(given, &filter, suspended))
        return STATUS_BAD_OPTION;
    if (!filter.key != !filter.value)
        return error_note_detail(STATUS_BAD_OPTION, "a label needs both 'key' and 'value'");
    if (filter.key && strcmp(filter.key, ZONE_KEY) == 0)
        return error_note_detail(STATUS_BAD_OPTION,
                                 "'" ZONE_KEY "' is no label; use the option 'zone'");
    return result->profile ? filter_profile(result->profile, &filter, out)
                           : filter_snapshot(result->snapshot, &filter, out);
}
