#include "core/profile/export/lprof_diffs.h"

#include "core/profile/comparison.h"
#include "core/profile/export/lprof_parts.h"
#include "core/profile/line_digests.h"

void profile_put_digests(const void *document, Sink *sink) {
    const Profile *profile = document;
    container_put_pool(sink, &profile->digests);
    CONTAINER_PUT(sink, profile->source_digests.count);
    for (StringId source = 0; source < pool_count(&profile->strings); source++) {
        if (map_get(&profile->source_digests, source) != NO_ID)
            CONTAINER_PUT(sink, source, map_get(&profile->source_digests, source));
    }
}

void profile_get_digests(Reader *reader, void *result) {
    Profile *profile = result;
    reader_expect(reader, !pool_count(&profile->digests));
    reader_pool(reader, &profile->digests);
    EACH_ITEM (reader, NO_ID) {
        StringId source = reader_id(reader, pool_count(&profile->strings));
        StringId digests = reader_id(reader, pool_count(&profile->digests));
        reader_stored(reader, map_put(&profile->source_digests, source, digests));
    }
}

void profile_put_comparison(const void *document, Sink *sink) {
    const Profile *profile = document;
    const Comparison *comparison = &profile->comparison;
    CONTAINER_PUT(sink, comparison->run_counts[BASE], comparison->run_counts[NEW]);
    for (size_t metric = 0; metric < metrics_of(profile->facts.kind)->count; metric++)
        CONTAINER_PUT(sink, (uint64_t)comparison->base.running[metric],
                      (uint64_t)comparison->base.suspended[metric],
                      (uint64_t)comparison->margins[metric]);
}

void profile_get_comparison(Reader *reader, void *result) {
    Profile *profile = result;
    Comparison *comparison = &profile->comparison;
    for (int side = BASE; side < SIDES; side++)
        comparison->run_counts[side] = reader_id(reader, MOST_RUNS_A_SIDE + 1);
    reader_expect(reader, profile->facts.is_diff && comparison->run_counts[BASE] &&
                              comparison->run_counts[NEW]);
    for (size_t metric = 0; metric < metrics_of(profile->facts.kind)->count; metric++) {
        comparison->base.running[metric] = (int64_t)reader_uint(reader, FACT_LIMIT / 2 + 1);
        comparison->base.suspended[metric] = (int64_t)reader_uint(reader, FACT_LIMIT / 2 + 1);
        comparison->margins[metric] = profile_get_fact(reader);
    }
}
