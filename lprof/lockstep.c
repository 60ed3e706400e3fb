#include "lprof/lockstep.h"

#include "core/base/hash.h"
#include "core/base/units.h"
#include "core/os/clock.h"

#include <math.h>

/* The periods onto which ticks are folded. The first holds a whole number of frames at 25 or 50 Hz,
 * the second at any multiple of 5 Hz, and the third of frames that last 8, 12, 16, 24 or 32 ms. */
static const int64_t FOLD_MILLISECONDS[LOCKSTEP_FOLDS] = {40, 200, 96};

/* At this many samples all counts are halved, so that old behaviour fades. */
enum { MOST_SAMPLES = 1 << 14 };

static int64_t places_in(size_t fold, int64_t kernel_tick) {
    int64_t period = FOLD_MILLISECONDS[fold] * NS_PER_MILLISECOND;
    return smaller(larger(units_round(period, kernel_tick), 1), LOCKSTEP_PLACES);
}

static void fade(Lockstep *lockstep) {
    for (size_t fold = 0; fold < LOCKSTEP_FOLDS; fold++) {
        for (size_t place = 0; place < LOCKSTEP_PLACES; place++) {
            for (size_t group = 0; group < LOCKSTEP_GROUPS; group++)
                lockstep->counts[fold][place][group] /= 2;
        }
    }
    lockstep->samples /= 2;
}

void lockstep_note(Lockstep *lockstep, uint64_t landing) {
    int64_t kernel_tick = clock_kernel_tick();
    int64_t number = clock_of_last_kernel_tick() / kernel_tick;
    size_t group = hash_word(0, landing) % LOCKSTEP_GROUPS;
    for (size_t fold = 0; fold < LOCKSTEP_FOLDS; fold++)
        lockstep->counts[fold][number % places_in(fold, kernel_tick)][group]++;
    if (++lockstep->samples == MOST_SAMPLES)
        fade(lockstep);
}

/* Pairs of samples of one group that share a place, and how many chance would give. */
typedef struct {
    double found;
    double expected;
} Pairs;

static Pairs count_pairs(const Lockstep *lockstep, size_t fold, int64_t places, size_t group) {
    double samples = 0;
    Pairs pairs = {0};
    for (int64_t place = 0; place < places; place++) {
        double count = lockstep->counts[fold][place][group];
        samples += count;
        pairs.found += count * (count - 1) / 2;
    }
    pairs.expected = samples * (samples - 1) / 2 / (double)places;
    return pairs;
}

static bool exceeds(Pairs pairs, double factor) {
    enum { STANDARD_DEVIATIONS = 4, FEWEST_PAIRS = 4 };
    return pairs.found > factor * pairs.expected +
                             (double)STANDARD_DEVIATIONS * sqrt(pairs.expected) +
                             (double)FEWEST_PAIRS;
}

/* Lockstep distorts a loop that never sleeps only if its period is just a few ticks. Such a loop
 * may also match a round period briefly by chance, so the test for it needs more evidence. */
bool lockstep_is_likely(const Lockstep *lockstep, bool sleeps) {
    enum { FEW_PLACES = 12, MANY_SAMPLES = 200 };
    for (size_t fold = 0; lockstep->samples && fold < LOCKSTEP_FOLDS; fold++) {
        int64_t places = places_in(fold, clock_kernel_tick());
        bool coarse = fold == 0 && places <= FEW_PLACES && lockstep->samples >= MANY_SAMPLES;
        Pairs all = {0};
        for (size_t group = 0; group < LOCKSTEP_GROUPS; group++) {
            Pairs pairs = count_pairs(lockstep, fold, places, group);
            all = (Pairs){all.found + pairs.found, all.expected + pairs.expected};
            if (coarse && exceeds(pairs, 2))
                return true;
        }
        if (sleeps && exceeds(all, 1.2))
            return true;
    }
    return false;
}
