#include "core/profile/noise.h"

#include <errno.h>
#include <math.h>

void spread_add(Spread *spread, int64_t amount) {
    double distance = (double)amount - spread->mean;
    spread->mean += distance / ++spread->count;
    spread->squares += distance * ((double)amount - spread->mean);
}

/* The 97.5% point of Student's distribution. Past the table, a series is right to three digits. */
static double student(uint32_t freedom) {
    static const double POINTS[] = {0,     12.706, 4.303, 3.182, 2.776, 2.571,
                                    2.447, 2.365,  2.306, 2.262, 2.228};
    double inverse = 1.0 / freedom;
    return freedom < COUNT_OF(POINTS)
               ? POINTS[freedom]
               : 1.96 + inverse * (2.372 + inverse * (2.823 + inverse * 2.556));
}

int64_t noise_margin(const Spread spreads[SIDES], const uint32_t run_counts[SIDES]) {
    uint32_t freedom = run_counts[BASE] + run_counts[NEW] - SIDES;
    if (!freedom)
        return 0;
    double squares = 0;
    for (int side = BASE; side < SIDES; side++) {
        const Spread *seen = &spreads[side];
        double zeros = run_counts[side] - seen->count;
        squares += seen->squares + seen->mean * seen->mean * seen->count * zeros / run_counts[side];
    }
    double error = sqrt(squares / freedom * (1.0 / run_counts[BASE] + 1.0 / run_counts[NEW]));
    return (int64_t)ceil(fmin(student(freedom) * error, (double)(FACT_LIMIT >> 1)));
}

void noise_add(Noise *noise, uint64_t key, int64_t amount) {
    uint32_t place = map_get(&noise->places, key);
    if (place == NO_ID) {
        place = (uint32_t)noise->spreads.count;
        if (!VEC_EXTEND(&noise->spreads, SIDES) || !map_put(&noise->places, key, place)) {
            noise->status = ENOMEM;
            return;
        }
    }
    spread_add(&noise->spreads.items[place + (uint32_t)noise->side], amount);
}

Status noise_measure(const Profile *profile, AmountLister list, const void *context, Noise *noise) {
    const Comparison *comparison = &profile->comparison;
    *noise = (Noise){comparison->runs.count > SIDES ? comparison : NULL};
    Status status = STATUS_OK;
    for (size_t i = 0; noise->comparison && i < comparison->runs.count && !status; i++) {
        noise->side = i < comparison->run_counts[BASE] ? BASE : NEW;
        status = list(comparison->runs.items[i], context, noise);
    }
    return status ? status : noise->status;
}

void noise_free(Noise *noise) {
    map_free(&noise->places);
    VEC_FREE(&noise->spreads);
}

int64_t noise_margin_of(const Noise *noise, uint64_t key) {
    uint32_t place = map_get(&noise->places, key);
    return place == NO_ID
               ? 0
               : noise_margin(&noise->spreads.items[place], noise->comparison->run_counts);
}
