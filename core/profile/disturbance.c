#include "core/profile/disturbance.h"

#include "core/profile/noise.h"

#include <errno.h>
#include <math.h>

/* A run is disturbed if it is above its side's median by DEVIATIONS standard deviations of the
 * faster halves, and by LEAST_PART of that median. With lower limits, unchanged code would fail a
 * gate more than once in twenty. */
static const double DEVIATIONS = 8;
static const double LEAST_PART = 0.05;

/* A side with fewer runs is not judged, since they say too little about its spread. */
enum { FEWEST_RUNS = 5 };

static int64_t time_of(const Profile *run) {
    return run->totals[METRIC_TIME];
}

static int compare_times(const void *left, const void *right) {
    return descending(time_of(*(const Profile *const *)right),
                      time_of(*(const Profile *const *)left));
}

/* Returns the median, or 0 if the side is not judged. `scratch` has room for its runs. */
static int64_t measure_faster_half(Runs runs, RunList *scratch, Spread *spread) {
    if (runs.count < FEWEST_RUNS || runs.items[0]->facts.kind == PROFILE_ALLOC)
        return 0;
    for (size_t i = 0; i < runs.count; i++)
        scratch->items[i] = runs.items[i];
    VEC_SORT(scratch, compare_times);
    for (size_t i = 0; i <= runs.count / 2; i++)
        spread_add(spread, time_of(scratch->items[i]));
    return time_of(scratch->items[runs.count / 2]);
}

Status runs_undisturbed(const Runs sides[SIDES], RunList kept[SIDES]) {
    int64_t medians[SIDES];
    double squares = 0;
    double freedom = 0;
    for (int side = BASE; side < SIDES; side++) {
        Spread spread = {0};
        if (!VEC_EXTEND(&kept[side], sides[side].count))
            return ENOMEM;
        medians[side] = measure_faster_half(sides[side], &kept[side], &spread);
        squares += spread.squares;
        freedom += fmax(spread.count - 1, 0);
    }
    double deviation = sqrt(squares / fmax(freedom, 1));
    for (int side = BASE; side < SIDES; side++) {
        double reach = fmax(DEVIATIONS * deviation, LEAST_PART * (double)medians[side]);
        kept[side].count = 0;
        for (size_t i = 0; i < sides[side].count; i++) {
            if (!medians[side] || (double)(time_of(sides[side].items[i]) - medians[side]) <= reach)
                kept[side].items[kept[side].count++] = sides[side].items[i];
        }
    }
    return STATUS_OK;
}
