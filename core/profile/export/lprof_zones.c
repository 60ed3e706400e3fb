#include "core/profile/export/lprof_zones.h"

#include "core/profile/export/lprof_parts.h"
#include "core/profile/profile.h"

void profile_put_zones(const void *document, Sink *sink) {
    const Profile *profile = document;
    CONTAINER_PUT(sink, profile->zones.count);
    for (size_t i = 0; i < profile->zones.count; i++) {
        const Zone *zone = &profile->zones.items[i];
        CONTAINER_PUT(sink, (uint64_t)(zone->host_frame - (i ? zone[-1].host_frame : 0)),
                      zone->name);
        container_put_int(sink, zone->tally.count);
        container_put_int(sink, zone->tally.total);
        CONTAINER_PUT(sink, (uint64_t)zone->tally.longest);
    }
}

static int64_t get_amount(Reader *reader, const Profile *profile) {
    int64_t amount = reader_int(reader);
    reader_expect(reader,
                  amount < FACT_LIMIT && amount > (profile->facts.is_diff ? -FACT_LIMIT : -1));
    return amount;
}

void profile_get_zones(Reader *reader, void *result) {
    Profile *profile = result;
    reader_expect(reader, !profile->zones.count);
    VEC(int64_t) next_frames = {0}; /* by name: the first host frame that may still have it */
    reader_stored(reader, VEC_EXTEND(&next_frames, pool_count(&profile->strings)));
    Zone zone = {0};
    EACH_ITEM (reader, NO_ID) {
        zone.host_frame += (int64_t)reader_uint(
            reader, (uint64_t)(profile->facts.host_frame_count - zone.host_frame) + 1);
        zone.name = reader_id(reader, next_frames.count);
        zone.tally.count = get_amount(reader, profile);
        zone.tally.total = get_amount(reader, profile);
        zone.tally.longest = profile_get_fact(reader);
        reader_expect(reader, zone.host_frame >= next_frames.items[zone.name]);
        next_frames.items[zone.name] = zone.host_frame + 1;
        reader_stored(reader, VEC_PUSH(&profile->zones, zone));
    }
    VEC_FREE(&next_frames);
}
