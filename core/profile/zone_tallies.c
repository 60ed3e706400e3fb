#include "core/profile/zone_tallies.h"

#include "core/base/units.h"

#include <errno.h>

/* `places` has the index of each name's zone. NULL for lack of memory. */
static ZoneTally *find_or_add(Profile *profile, Map *places, StringId name) {
    uint32_t place = map_get(places, name);
    if (place == NO_ID) {
        place = (uint32_t)profile->zones.count;
        if (!map_put(places, name, place) || !VEC_PUSH(&profile->zones, (Zone){name}))
            return NULL;
    }
    return &profile->zones.items[place].tally;
}

static Status add_tally(ZoneTally *sum, ZoneTally more, int sign) {
    sum->count += sign * more.count;
    sum->total += sign * more.total;
    sum->longest = sign > 0 ? larger(sum->longest, more.longest) : sum->longest;
    bool fits = llabs(sum->count) < FACT_LIMIT && llabs(sum->total) < FACT_LIMIT;
    return fits ? STATUS_OK : STATUS_TOO_LARGE;
}

void profile_add_zone_tallies(Profile *profile, const Profile *other, int64_t host_frame,
                              int sign) {
    Map places = {0};
    for (uint32_t i = 0; i < profile->zones.count && !profile->status; i++)
        profile_fail(profile,
                     map_put(&places, profile->zones.items[i].name, i) ? STATUS_OK : ENOMEM);
    for (size_t i = 0; i < other->zones.count && !profile->status; i++) {
        const Zone *zone = &other->zones.items[i];
        if (zone->host_frame != host_frame)
            continue;
        StringId name = profile_add_string(profile, profile_string(other, zone->name));
        ZoneTally *sum = find_or_add(profile, &places, name);
        profile_fail(profile, sum ? add_tally(sum, zone->tally, sign) : ENOMEM);
    }
    map_free(&places);
}
