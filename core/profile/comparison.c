#include "core/profile/comparison.h"

#include "core/base/units.h"
#include "core/profile/derive.h"
#include "core/profile/disturbance.h"
#include "core/profile/matching.h"
#include "core/profile/noise.h"
#include "core/profile/suspended.h"

#include <errno.h>
#include <stdio.h>

static Status add_runs(Runs runs, Profile **sum) {
    VEC(ProfilePart) parts = {0};
    if (!VEC_EXTEND(&parts, runs.count))
        return ENOMEM;
    for (size_t i = 0; i < runs.count; i++)
        parts.items[i].profile = runs.items[i];
    Status status = profile_of_parts(parts.items, parts.count, sum);
    VEC_FREE(&parts);
    return status;
}

/* Divides one metric by the number of runs. Rounding each cell alone would lose the many small
 * counts. So the cells are laid end to end, grouped by function, and their boundaries are rounded
 * instead. */
static void divide_cells(Profile *sum, size_t metric, int64_t divisor, int64_t *positions) {
    const CallTree *tree = &sum->tree;
    size_t functions = pool_count(&sum->functions);
    memset(positions, 0, (functions + 1) * sizeof *positions);
    for (size_t i = 0; i < tree->cells.count; i++)
        positions[tree->nodes.items[tree->cells.items[i].node].function + 1] +=
            tree->cells.items[i].values[metric];
    for (size_t id = 1; id <= functions; id++)
        positions[id] += positions[id - 1];
    for (size_t i = 0; i < tree->cells.count; i++) {
        int64_t *amount = &tree->cells.items[i].values[metric];
        int64_t *position = &positions[tree->nodes.items[tree->cells.items[i].node].function];
        int64_t start = units_round(*position, divisor);
        *position += *amount;
        *amount = units_round(*position, divisor) - start;
    }
}

static Status average(Runs runs, Profile **mean) {
    Profile *sum;
    Status status = add_runs(runs, &sum);
    if (status)
        return status;
    int64_t count = (int64_t)runs.count;
    int64_t *positions = malloc((pool_count(&sum->functions) + 1) * sizeof *positions);
    profile_fail(sum, positions ? STATUS_OK : ENOMEM);
    for (size_t metric = 0; positions && metric < MAX_METRICS; metric++)
        divide_cells(sum, metric, count, positions);
    free(positions);
    for (size_t i = 0; i < sum->zones.count; i++) {
        ZoneTally *tally = &sum->zones.items[i].tally;
        tally->count = units_round(tally->count, count);
        tally->total = units_round(tally->total, count);
    }
    sum->facts.duration = 0;
    for (size_t i = 0; i < runs.count; i++)
        sum->facts.duration += runs.items[i]->facts.duration / count;
    sum->facts.peak = sum->facts.peak ? runs.items[0]->facts.peak : PEAK_UNKNOWN;
    return profile_finish(sum, mean);
}

static Runs runs_of_side(const Comparison *comparison, int side) {
    const Profile *const *runs = (const Profile *const *)comparison->runs.items;
    return (Runs){runs + (side == NEW ? comparison->run_counts[BASE] : 0),
                  comparison->run_counts[side]};
}

static void find_margins(Comparison *comparison) {
    for (size_t metric = 0; metric < MAX_METRICS; metric++) {
        Spread spreads[SIDES] = {0};
        for (size_t i = 0; i < comparison->runs.count; i++)
            spread_add(&spreads[i < comparison->run_counts[BASE] ? BASE : NEW],
                       comparison->runs.items[i]->totals[metric]);
        comparison->margins[metric] = noise_margin(spreads, comparison->run_counts);
    }
}

/* Takes the comparison's runs, even if `status`, the outcome of making them, is a failure. */
static Status subtract_means(Comparison comparison, Status status, Profile **result) {
    Profile *means[SIDES] = {0};
    TimeSplit base = {0};
    for (int side = BASE; side < SIDES && !status; side++)
        status = average(runs_of_side(&comparison, side), &means[side]);
    if (!status)
        status = query_time_split(means[BASE], &base);
    if (!status)
        status = profile_combine(means[NEW], means[BASE], true, result);
    if (status || means[BASE]->facts.is_diff || means[NEW]->facts.is_diff) {
        profiles_release(&comparison.runs);
    } else {
        comparison.base = base.totals;
        find_margins(&comparison);
        (*result)->comparison = comparison;
    }
    profile_release(means[BASE]);
    profile_release(means[NEW]);
    return status;
}

/* Matches the sum of the base's runs against that of the new ones, so that a line moves to the same
 * place in every run. */
static Status match_base(const Runs sides[SIDES], Profile **copies) {
    Profile *sums[SIDES] = {0};
    Status status = STATUS_OK;
    for (int side = BASE; side < SIDES && !status; side++)
        status = add_runs(sides[side], &sums[side]);
    Matching matching = {sums[BASE], sums[NEW]};
    if (!status)
        status = matching_find(&matching);
    for (size_t i = 0; i < sides[BASE].count && !status; i++)
        status = matching_apply(&matching, sides[BASE].items[i], &copies[i]);
    matching_free(&matching);
    profile_release(sums[BASE]);
    profile_release(sums[NEW]);
    return status;
}

const char *comparison_objection(const Runs sides[SIDES]) {
    bool has_several = sides[BASE].count + sides[NEW].count > SIDES;
    for (int side = BASE; side < SIDES; side++) {
        for (size_t i = 0; has_several && i < sides[side].count; i++) {
            if (sides[side].items[i]->facts.is_diff)
                return "a profile that is itself a difference cannot be one of several runs";
        }
    }
    return NULL;
}

/* The copies are the diff's own, since another thread may use the originals. */
static Status compare_copies(const Runs sides[SIDES], bool edited, const char *warning,
                             Profile **result) {
    Comparison comparison = {{(uint32_t)sides[BASE].count, (uint32_t)sides[NEW].count}};
    Profile **copies = VEC_EXTEND(&comparison.runs, sides[BASE].count + sides[NEW].count);
    Status status = !copies ? ENOMEM : edited ? match_base(sides, copies) : STATUS_OK;
    for (size_t i = edited ? sides[BASE].count : 0; i < comparison.runs.count && !status; i++) {
        const Profile *run =
            i < sides[BASE].count ? sides[BASE].items[i] : sides[NEW].items[i - sides[BASE].count];
        status = profile_copy_amounts(run, &copies[i]);
    }
    /* The warning is put in a run, since a filtered diff is made again from the runs. */
    if (!status && *warning)
        status = warnings_add(&copies[0]->warnings, warning);
    return subtract_means(comparison, status, result);
}

Status profile_compare(const Runs sides[SIDES], bool edited, Profile **result) {
    RunList kept[SIDES] = {0};
    char warning[SHORT_STRING_ROOM] = "";
    Status status = runs_undisturbed(sides, kept);
    size_t of_base = sides[BASE].count - kept[BASE].count;
    size_t of_new = sides[NEW].count - kept[NEW].count;
    if (of_base || of_new)
        (void)snprintf(warning, sizeof warning,
                       "Runs that were far slower than the others of their side are left out as "
                       "disturbed: %zu of the base, and %zu of the new. If the program itself is "
                       "sometimes that slow, compare such a run on its own.",
                       of_base, of_new);
    if (!status)
        status = compare_copies(
            (Runs[]){{kept[BASE].items, kept[BASE].count}, {kept[NEW].items, kept[NEW].count}},
            edited, warning, result);
    VEC_FREE(&kept[BASE]);
    VEC_FREE(&kept[NEW]);
    return status;
}

Status profile_derive_through_runs(const Profile *profile, Derivation derive, const void *context,
                                   Profile **result) {
    const Comparison *whole = &profile->comparison;
    if (!whole->runs.count)
        return derive(profile, context, result);
    Comparison part = {{whole->run_counts[BASE], whole->run_counts[NEW]}};
    Status status = VEC_EXTEND(&part.runs, whole->runs.count) ? STATUS_OK : ENOMEM;
    for (size_t i = 0; i < part.runs.count && !status; i++)
        status = derive(whole->runs.items[i], context, &part.runs.items[i]);
    return subtract_means(part, status, result);
}
