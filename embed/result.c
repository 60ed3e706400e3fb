#include "embed/result.h"

#include "core/profile/export/writers.h"
#include "core/profile/suspended.h"
#include "core/vm/layout/lua_api.h"
#include "embed/errors.h"
#include "embed/structs.h"
#include "embed/values.h"
#include "lheap/export/report.h"

#include <errno.h>

static bool copy_texts(lprof_Result *result, Span title, const Warnings *warnings) {
    size_t count = pool_count(warnings);
    char *text = VEC_EXTEND(&result->texts, title.size + warnings->bytes.count + count + 1);
    if (!text || !VEC_EXTEND(&result->warnings, count + 1))
        return false;
    text = span_to_text(text, title);
    for (StringId id = 0; id < count; id++) {
        result->warnings.items[id] = text;
        text = span_to_text(text, pool_get(warnings, id));
    }
    return true;
}

Status result_new(Profile *profile, Snapshot *snapshot, lprof_Result **out) {
    lprof_Result *result = *out = malloc(sizeof *result);
    if (!result) {
        profile_release(profile);
        snapshot_release(snapshot);
        return ENOMEM;
    }
    *result = (lprof_Result){profile, snapshot};
    bool copied = false;
    if (profile)
        copied = copy_texts(result, profile_string(profile, profile->title), &profile->warnings);
    else if (snapshot)
        copied = copy_texts(result, pool_get(&snapshot->graph.captions, snapshot->graph.title),
                            &snapshot->graph.warnings);
    if (copied)
        return STATUS_OK;
    lprof_free(result);
    *out = NULL;
    return ENOMEM;
}

Status result_clear(lprof_Result **out) {
    if (!out)
        return error_note_detail(EINVAL, "the place for the result is NULL");
    *out = NULL;
    return STATUS_OK;
}

Status result_check(const lprof_Result *result) {
    return result ? STATUS_OK : error_note_detail(EINVAL, "the result is NULL");
}

static const char *kind_name(const lprof_Result *result) {
    return result->profile ? PROFILE_KIND_NAMES[result->profile->facts.kind] : "heap";
}

Status result_check_alike(const lprof_Result *first, const lprof_Result *second, const char *verb) {
    if (result_check(first) || result_check(second))
        return EINVAL;
    if (strcmp(kind_name(first), kind_name(second)) == 0)
        return STATUS_OK;
    if (first->snapshot || second->snapshot)
        return error_note_format(EINVAL, "cannot %s a profile and a heap snapshot", verb);
    return error_note_format(EINVAL, "cannot %s profiles of different kinds (%s and %s)", verb,
                             kind_name(first), kind_name(second));
}

EXPORTED int lprof_load(const char *path, lprof_Result **out) {
    if (result_clear(out))
        return EINVAL;
    if (!path)
        return error_note_detail(EINVAL, "the path is NULL");
    Profile *profile = NULL;
    Snapshot *snapshot = NULL;
    Status status = profile_load(path, &profile);
    if (status == STATUS_NOT_A_PROFILE)
        status = snapshot_load(path, &snapshot);
    return error_note(status ? status : result_new(profile, snapshot, out), path);
}

static Status describe_profile(const Profile *profile, lprof_Info *info) {
    info->duration = to_seconds(profile->facts.duration);
    info->samples = profile_samples(profile);
    info->dropped = profile->facts.dropped;
    info->frames = profile->facts.host_frame_count;
    info->base = to_amount(profile->facts.kind, charges_sum(&profile->comparison.base, 0));
    info->margin = to_amount(profile->facts.kind, profile->comparison.margins[0]);
    if (profile->facts.kind != PROFILE_ALLOC) {
        info->time = to_seconds(profile->totals[METRIC_TIME]);
        TimeSplit split = {0};
        Status status = query_time_split(profile, &split);
        info->suspended = to_seconds(split.totals.suspended[METRIC_TIME]);
        return status;
    }
    info->bytes = profile->totals[METRIC_BYTES];
    info->count = profile->totals[METRIC_COUNT];
    info->live_bytes = profile->totals[METRIC_LIVE_BYTES];
    info->live_count = profile->totals[METRIC_LIVE_COUNT];
    info->peak_bytes = profile->totals[METRIC_PEAK_BYTES];
    return STATUS_OK;
}

EXPORTED int lprof_info(const lprof_Result *result, lprof_Info *wanted) {
    if (result_check(result))
        return EINVAL;
    lprof_Info info = {.kind = kind_name(result),
                       .title = result->texts.items,
                       .warnings = result->warnings.items};
    Status status = result->profile ? describe_profile(result->profile, &info) : STATUS_OK;
    if (result->snapshot) {
        info.bytes = (int64_t)result->snapshot->graph.bytes;
        info.count = (int64_t)graph_count_objects(&result->snapshot->graph);
        info.bytes_before = (int64_t)result->snapshot->graph.bytes_before;
        info.rss = (int64_t)result->snapshot->graph.rss;
    }
    return status ? error_note(status, NULL) : WRITE_STRUCT(wanted, &info, rss);
}

EXPORTED void lprof_free(lprof_Result *result) {
    if (!result)
        return;
    profile_release(result->profile);
    snapshot_release(result->snapshot);
    VEC_FREE(&result->texts);
    VEC_FREE(&result->warnings);
    free(result);
}
